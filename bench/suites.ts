// What is measured. Every engine gets the same files and the same query text.

import { literal } from '../tests/support/answer.ts';
import { DuckDbSession } from '../tests/support/duckdb.ts';
import { TABLES as TPCDS_TABLES, tpcdsFile, tpcdsQueries } from '../tests/tpcds/data.ts';
import { type Format, TABLES, tpchFiles, tpchQueries } from '../tests/tpch/data.ts';
import { DIALECT_CASES } from './dialect.ts';
import type { Engine } from './engines.ts';
import { EVENT_CASES, EVENT_TABLES, EVENTS_VERSION, eventsFile } from './events.ts';
import { FUNCTION_CASES } from './functions.ts';
import { STARTUP_CASES } from './startup.ts';
import { CHANGE_CASES } from './sweep/changes.ts';
import { commandCases } from './sweep/command.ts';
import { CSV_CASES, JSON_FILE_CASES, PARQUET_CASES, RESULT_CASES } from './sweep/formats.ts';
import { OPERATOR_CASES } from './sweep/operators.ts';
import { CAST_CASES, JSON_CASES, SCALAR_CASES } from './sweep/scalars.ts';
import { WINDOW_CASES } from './windows.ts';
import { writeCases } from './writes.ts';

export interface Case {
  name: string;
  /** The query whose answer is checked. It is also what is timed, unless there is `work`. */
  sql: string;
  /** What it reads, where `sql` does not say. */
  tables?: string[];
  /** Untimed, before each run. It returns what to time. */
  work?: (engine: Engine) => Promise<() => Promise<unknown>>;
}

export interface Suite {
  title: string;
  /** The DuckDB-Wasm to compare with. Versions after 1.28 must download their Parquet reader, and all their JSON. */
  peer: 'wasm-1.28' | 'wasm-1.33' | 'native';
  data: DataSet;
  cases(scale: number): Case[];
  /** Makes a table of the data set readable under its name. */
  load(engine: Engine, table: string, file: (format: Format) => Promise<string>): Promise<void>;
}

interface DataSet {
  name: string;
  tables: readonly string[];
  file(table: string, format: Format, scale: number): Promise<string>;
}

const TPCH: DataSet = {
  name: 'tpch',
  tables: TABLES,
  file: (table, format, scale) => Promise.resolve(tpchFiles(format, scale)[table]),
};

const TPCDS: DataSet = { name: 'tpcds', tables: TPCDS_TABLES, file: tpcdsFile };

const EVENTS: DataSet = { name: `events-${EVENTS_VERSION}`, tables: EVENT_TABLES, file: eventsFile };

/** Sets up those of the suite's tables that the cases name. */
export async function load(suite: Suite, cases: Case[], scale: number, engine: Engine): Promise<void> {
  for (const table of suite.data.tables) {
    const word = new RegExp(`\\b${table}\\b`, 'i');
    if (!cases.some(({ sql, tables }) => tables?.includes(table) ?? word.test(sql))) continue;
    await suite.load(engine, table, (format) => suite.data.file(table, format, scale));
  }
}

/** `read_csv` with the types that DuckDB finds in `model`, so that nothing is left to detect. */
async function declaredCsv(name: string, model: string): Promise<string> {
  const duckdb = await DuckDbSession.open();
  const { rows } = await duckdb.answer(`DESCRIBE FROM ${literal(model)}`);
  await duckdb.close();
  // Dunlin reads a list from CSV as text, which is then cast.
  const lists = rows.filter(([, type]) => type?.endsWith('[]'));
  const columns = rows.map((row) => `'${row[0]}': '${lists.includes(row) ? 'VARCHAR' : row[1]}'`).join(', ');
  const reader = `read_csv(${literal(name)}, header = true, auto_detect = false, columns = {${columns}})`;
  const casts = lists.map(([column, type]) => `${column}::${type} AS ${column}`).join(', ');
  return casts ? `(SELECT * REPLACE (${casts}) FROM ${reader})` : reader;
}

function viewOver(format: Format): Suite['load'] {
  return async (engine, table, file) => {
    const path = await file(format);
    const name = engine.file(path, 'fastest');
    // DuckDB would detect the types again for each query, where Dunlin remembers them.
    const source = format === 'csv' && engine.isPeer ? await declaredCsv(name, path) : literal(name);
    await engine.query(`CREATE VIEW ${table} AS SELECT * FROM ${source}`);
  };
}

/** Fills a table from CSV, with the exact types of its Parquet form, in the file's order and with no key. */
const tableFromCsv: Suite['load'] = async (engine, table, file) => {
  const source = await declaredCsv(engine.file(await file('csv'), 'in place'), await file('parquet'));
  await engine.query(`CREATE TABLE ${table} AS SELECT * FROM ${source}`);
};

const ORDERS_AGGREGATES: Case[] = [
  { name: 'totals', sql: 'SELECT count(*), sum(o_totalprice), max(o_orderdate) FROM orders' },
  {
    name: 'by-status',
    sql: `SELECT o_orderstatus, o_orderpriority, count(*), avg(o_totalprice) FROM orders
          GROUP BY o_orderstatus, o_orderpriority ORDER BY 1, 2`,
  },
  {
    name: 'top-customers',
    sql: `SELECT o_custkey, count(*) AS placed, sum(o_totalprice) FROM orders
          GROUP BY o_custkey ORDER BY placed DESC, o_custkey LIMIT 10`,
  },
  {
    name: 'search',
    sql: `SELECT count(*), min(o_clerk) FROM orders
          WHERE o_comment LIKE '%special%' AND o_orderdate >= DATE '1995-01-01'`,
  },
];

const tpch = { data: TPCH, cases: tpchQueries };
const events = { data: EVENTS, cases: () => EVENT_CASES };

function sweep(title: string, cases: Case[], peer: Suite['peer'] = 'wasm-1.33'): Suite {
  return { title, peer, data: EVENTS, cases: () => cases, load: tableFromCsv };
}

/** Between them, these time each feature, and `--rows` runs them. */
export const SWEEP: Record<string, Suite> = {
  functions: sweep('Functions, casts and rarer operators over events', FUNCTION_CASES),
  dialect: sweep('Lists and reshaping over events', DIALECT_CASES),
  windows: sweep('Windows and quantiles over events', WINDOW_CASES),
  casts: sweep('Casts', CAST_CASES),
  scalars: sweep('Functions of numbers, dates, texts and lists', SCALAR_CASES),
  operators: sweep('Joins, aggregates and window frames', OPERATOR_CASES),
  changes: sweep('Statements that change a table', CHANGE_CASES),
  results: sweep('Results as JavaScript values', RESULT_CASES),
  'copy-csv': sweep('Writing and reading CSV', CSV_CASES),
  'copy-parquet': sweep('Writing and reading Parquet', PARQUET_CASES, 'wasm-1.28'),
  json: sweep('JSON functions and files', [...JSON_CASES, ...JSON_FILE_CASES], 'native'),
  command: { ...sweep('The command over a CSV file', []), cases: commandCases, load: viewOver('csv') },
};

export const SUITES: Record<string, Suite> = {
  parquet: { title: 'TPC-H on Parquet', peer: 'wasm-1.28', ...tpch, load: viewOver('parquet') },
  csv: { title: 'TPC-H on CSV', peer: 'wasm-1.33', ...tpch, load: viewOver('csv') },
  orders: {
    title: 'Aggregates over orders.csv',
    peer: 'wasm-1.33',
    data: TPCH,
    cases: () => ORDERS_AGGREGATES,
    load: viewOver('csv'),
  },
  'events-parquet': { title: 'Events on Parquet', peer: 'wasm-1.28', ...events, load: viewOver('parquet') },
  tables: { title: 'TPC-H in tables', peer: 'wasm-1.33', ...tpch, load: tableFromCsv },
  events: { title: 'Events in tables', peer: 'wasm-1.33', ...events, load: tableFromCsv },
  tpcds: {
    title: 'TPC-DS in tables',
    peer: 'wasm-1.33',
    data: TPCDS,
    cases: tpcdsQueries,
    load: tableFromCsv,
  },
  startup: {
    title: 'Starting, tiny queries and row objects',
    peer: 'wasm-1.33',
    data: TPCH,
    cases: () => STARTUP_CASES,
    load: viewOver('csv'),
  },
  writes: {
    title: 'Loading and changing orders',
    peer: 'wasm-1.33',
    data: TPCH,
    cases: writeCases,
    load: viewOver('csv'),
  },
  ...SWEEP,
};
