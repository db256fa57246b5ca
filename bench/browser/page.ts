// The script of a page that holds one engine. Its clock is read here, so the trip from Node is not counted.

import { type Cell, asText } from '../../tests/support/answer.ts';
import { DunlinSession } from '../../tests/support/dunlin.ts';
import { dunlinTransfers, peerTransfers, type Transfer, type Transfers } from '../sweep/transfers.ts';

/** The addresses of one of DuckDB-Wasm's bundles. */
export interface Bundle {
  api: string;
  module: string;
  worker: string;
  threadWorker?: string;
}

interface PageEngine {
  register(file: File, way: 'fastest' | 'in place'): Promise<void>;
  query(sql: string): Promise<unknown>;
  prepare(sql: string): Promise<(parameters: number[]) => Promise<unknown>>;
  rows(sql: string, width: number): Promise<Cell[][]>;
  transfers: Transfers;
  threads: number;
}

async function dunlin(threads: number): Promise<PageEngine> {
  const session = await DunlinSession.open(threads);
  const { database } = session;
  return {
    threads: database.threads,
    transfers: dunlinTransfers(database),
    register: (file) => database.register(file.name, file),
    query: (sql) => database.query(sql),
    prepare(sql) {
      const statement = database.prepare(sql);
      return Promise.resolve((parameters) => statement.query(parameters));
    },
    rows: async (sql) => (await session.answer(sql)).rows,
  };
}

async function duckDbWasm(bundle: Bundle, threads: number): Promise<PageEngine> {
  // Both versions have this part of the API.
  const api = (await import(bundle.api)) as typeof import('duckdb-wasm-1.33');
  const database = new api.AsyncDuckDB(new api.VoidLogger(), new Worker(bundle.worker));
  await database.instantiate(bundle.module, bundle.threadWorker);
  await database.open({ maximumThreads: threads });
  const connection = await database.connect();
  const rows = async (sql: string, width: number) => {
    const table = await connection.query(asText(sql, width));
    return (table.toArray() as { toArray(): Cell[] }[]).map((row) => row.toArray());
  };
  const [[granted]] = await rows("SELECT current_setting('threads')", 1);
  return {
    threads: Number(granted),
    transfers: peerTransfers(database, connection),
    async register(file, way) {
      if (way === 'fastest')
        await database.registerFileBuffer(file.name, new Uint8Array(await file.arrayBuffer()));
      else
        await database.registerFileHandle(file.name, file, api.DuckDBDataProtocol.BROWSER_FILEREADER, true);
    },
    query: (sql) => connection.query(sql),
    async prepare(sql) {
      const statement = await connection.prepare(sql);
      return (parameters) => statement.query(...parameters);
    },
    rows,
  };
}

let engine: PageEngine;
const prepared: Awaited<ReturnType<PageEngine['prepare']>>[] = [];

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** `query`, `transfer` and `execute` give the milliseconds that they took. */
const bench = {
  /** Opens Dunlin unless there is a bundle, and gives the number of threads that the engine says it has. */
  async open(threads: number, bundle?: Bundle): Promise<number> {
    engine = await (bundle ? duckDbWasm(bundle, threads) : dunlin(threads));
    return engine.threads;
  },
  /** Registers what is in the page's file input. */
  async register(way: 'fastest' | 'in place'): Promise<void> {
    for (const file of document.querySelector('input')?.files ?? []) await engine.register(file, way);
  },
  query: (sql: string) => timed(() => engine.query(sql)),
  transfer: (kind: Transfer, sql: string, target: string) => timed(() => engine.transfers[kind](sql, target)),
  prepare: async (sql: string) => prepared.push(await engine.prepare(sql)) - 1,
  execute: (statement: number, parameters: number[]) => timed(() => prepared[statement](parameters)),
  rows: (sql: string, width: number) => engine.rows(sql, width),
};

declare global {
  interface Window {
    bench: typeof bench;
  }
}

window.bench = bench;
