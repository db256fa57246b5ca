// The engines that are compared, each behind its own public API.

import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { type Answer, asText, type Cell } from '../tests/support/answer.ts';
import { DuckDbSession, OFFLINE } from '../tests/support/duckdb.ts';
import {
  dunlinTransfers,
  type PeerConnection,
  type PeerDatabase,
  peerTransfers,
  type Transfer,
} from './sweep/transfers.ts';

export interface Engine {
  name: string;
  isPeer: boolean;
  /** For an engine in a browser: the milliseconds that its statements have taken, as timed in its page. */
  clock?: () => number;
  /**
   * Makes a file readable, and returns the name by which SQL reads it. The fastest way for DuckDB-Wasm is a
   * copy in its own memory. The others always read from the file system.
   */
  file(path: string, way: 'fastest' | 'in place'): string;
  /** Runs one statement until its whole result is in the caller's hands. This is what is timed. */
  query(sql: string): Promise<unknown>;
  /** The rows of a query as plain objects, by the way that the engine offers. */
  objects(sql: string): Promise<object[]>;
  transfer(kind: Transfer, sql: string, target: string): Promise<unknown>;
  /** An ES module that starts this engine, and prints the one value of a query. */
  program(sql: string): string;
  prepare(sql: string): Promise<(...parameters: number[]) => Promise<unknown>>;
  /** The rows of a query of `width` columns, as text. */
  rows(sql: string, width: number): Promise<Cell[][]>;
  close(): Promise<void>;
}

export const BASELINE = 'dunlin';

async function dunlin(name: string, threads: number): Promise<Engine> {
  // Not imported at the top, because the package may not have been built by then.
  const { DunlinSession } = await import('../tests/support/dunlin.ts');
  const session = await DunlinSession.open(threads);
  const { database } = session;
  if (database.threads !== threads) throw new Error(`${name} got ${database.threads} threads.`);
  await session.run('SET file_cache = false');
  return {
    name,
    isPeer: false,
    file: (path) => path,
    query: (sql) => database.query(sql),
    objects: async (sql) => (await database.query(sql)).rows,
    transfer: (kind, sql, target) => dunlinTransfers(database)[kind](sql, target),
    program: (sql) => `import { open } from 'dunlin';
      const db = await open({ threads: ${threads} });
      console.log(String((await db.query(${JSON.stringify(sql)})).arrays()[0][0]));`,
    prepare(sql) {
      const statement = database.prepare(sql);
      return Promise.resolve((...parameters) => statement.query(parameters));
    },
    rows: async (sql) => (await session.answer(sql)).rows,
    close: () => session.close(),
  };
}

type Judge = Engine & { answer(sql: string): Promise<Answer> };

async function native(name: string, threads: number): Promise<Judge> {
  const session = await DuckDbSession.open(threads);
  await session.run('SET parquet_metadata_cache = true');
  return {
    name,
    isPeer: true,
    file: (path) => path,
    query: (sql) => session.connection.runAndReadAll(sql),
    objects: async (sql) => (await session.connection.runAndReadAll(sql)).getRowObjectsJS(),
    // It has no Arrow, so it only gives these cases their answers.
    transfer: (kind, sql, target) =>
      session.run(kind === 'insert' ? `CREATE TABLE ${target} AS ${sql}` : sql),
    program: (sql) => `import { DuckDBInstance } from '@duckdb/node-api';
      const connection = await (await DuckDBInstance.create(':memory:', { threads: '${threads}' })).connect();
      console.log(String((await connection.runAndReadAll(${JSON.stringify(sql)})).getRows()[0][0]));`,
    async prepare(sql) {
      const statement = await session.connection.prepare(sql);
      return (...parameters) => {
        statement.bind(parameters);
        return statement.runAndReadAll();
      };
    },
    answer: (sql) => session.answer(sql),
    rows: async (sql) => (await session.answer(sql)).rows,
    close: () => session.close(),
  };
}

export const openJudge = () => native('judge', 1);

/** The part of DuckDB-Wasm's blocking API that both versions share. */
interface BlockingApi {
  NODE_RUNTIME: unknown;
  DuckDBDataProtocol: { NODE_FS: number };
  VoidLogger: new () => unknown;
  createDuckDB(bundles: object, logger: unknown, runtime: unknown): Promise<BlockingDatabase>;
}

interface BlockingDatabase extends PeerDatabase {
  instantiate(): Promise<unknown>;
  registerFileBuffer(name: string, bytes: Uint8Array): void;
  registerFileURL(name: string, url: string, protocol: number, direct: boolean): void;
  connect(): {
    query(sql: string): { toArray(): { toArray(): Cell[]; toJSON(): object }[] };
    prepare(sql: string): { query(...parameters: number[]): unknown };
  } & PeerConnection;
  reset(): void;
}

/** It runs on the caller's thread, so unlike Dunlin it pays for no messages. */
async function duckDbWasm(name: string, module: string): Promise<Engine> {
  const require = createRequire(import.meta.url);
  const entry = require.resolve(`duckdb-${name}/dist/duckdb-node-blocking.cjs`);
  const api = require(entry) as BlockingApi;
  const bundle = { mainModule: join(dirname(entry), module) };
  const bundles = { mvp: bundle, eh: bundle, base: bundle };
  const database = await api.createDuckDB(bundles, new api.VoidLogger(), api.NODE_RUNTIME);
  await database.instantiate();
  const connection = database.connect();
  connection.query(`${OFFLINE} SET enable_object_cache = true`);
  return {
    name,
    isPeer: true,
    file(path, way) {
      if (way === 'fastest') database.registerFileBuffer(basename(path), readFileSync(path));
      else database.registerFileURL(basename(path), path, api.DuckDBDataProtocol.NODE_FS, true);
      return basename(path);
    },
    query: (sql) => Promise.resolve(connection.query(sql)),
    objects: (sql) =>
      Promise.resolve(
        connection
          .query(sql)
          .toArray()
          .map((row) => row.toJSON()),
      ),
    transfer: (kind, sql, target) => peerTransfers(database, connection)[kind](sql, target),
    program: (sql) => `import { createRequire } from 'node:module';
      const api = createRequire(import.meta.url)(${JSON.stringify(entry)});
      const database = await api.createDuckDB(${JSON.stringify(bundles)}, new api.VoidLogger(), api.NODE_RUNTIME);
      await database.instantiate();
      console.log(String(database.connect().query(${JSON.stringify(sql)}).getChildAt(0).get(0)));`,
    prepare(sql) {
      const statement = connection.prepare(sql);
      return Promise.resolve((...parameters) => Promise.resolve(statement.query(...parameters)));
    },
    rows(sql, width) {
      const table = connection.query(asText(sql, width));
      return Promise.resolve(table.toArray().map((row) => row.toArray()));
    },
    close: () => Promise.resolve(database.reset()),
  };
}

/** `dunlin` is the build without threads; `dunlin-N` and `native-N` have N threads. */
export function openEngine(name: string): Promise<Engine> {
  if (name === 'wasm-1.28') return duckDbWasm(name, 'duckdb-eh.wasm');
  if (name === 'wasm-1.33') return duckDbWasm(name, 'duckdb-base.wasm');
  const [, kind, threads = '1'] = /^(dunlin|native)(?:-([1-9]\d*))?$/.exec(name) ?? [];
  if (kind) return (kind === 'dunlin' ? dunlin : native)(name, Number(threads));
  throw new Error(
    `There is no engine "${name}". Try dunlin, dunlin-2, wasm-1.28, wasm-1.33, native or native-2.`,
  );
}
