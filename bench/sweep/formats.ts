// Each file format out and in, and each shape of a result.

import type { Engine } from '../engines.ts';
import type { Case } from '../suites.ts';
import { once } from '../writes.ts';
import type { Transfer } from './transfers.ts';

const ALL_COLUMNS = `count(*), max(event_id), count(user_id), max(happened)::VARCHAR, min(kind), sum(campaign),
  max(url), sum(latency), sum(spend)`;

/** Writes the events, and reads all of that file's columns, and then one. Each engine reads its own file. */
function format(name: string, options: string, reader: string): Case[] {
  const view = `copy_${name.replace('.', '_')}`;
  const writer = async (engine: Engine) => {
    // Native DuckDB writes to this path. For the wasm engines it names a file in memory.
    const file = `target/bench-copy-${engine.name}.${name}`;
    const write = () =>
      engine.transfer('copy', `COPY (SELECT * FROM events) TO '${file}' (${options})`, file);
    await write();
    await engine.query(`CREATE OR REPLACE VIEW ${view} AS SELECT * FROM ${reader}('${file}')`);
    return write;
  };
  const written = once(writer);
  const read = (label: string, columns: string): Case => {
    const sql = `SELECT ${columns} FROM ${view}`;
    return {
      name: `${label}-${name}`,
      sql,
      work: (engine) => written(engine).then(() => () => engine.query(sql)),
    };
  };
  const all = read('read', ALL_COLUMNS);
  const cases = [{ ...all, name: `write-${name}`, work: written }, all, read('pick', 'avg(latency)')];
  return cases.map((item) => ({ ...item, tables: ['events'] }));
}

export const CSV_CASES = [
  ...format('csv', 'FORMAT csv, HEADER', 'read_csv_auto'),
  ...format('csv.gz', 'FORMAT csv, HEADER, COMPRESSION gzip', 'read_csv_auto'),
];

export const PARQUET_CASES = [
  ...format('parquet', 'FORMAT parquet', 'read_parquet'),
  ...format('zstd', 'FORMAT parquet, COMPRESSION zstd', 'read_parquet'),
];

export const JSON_FILE_CASES = [
  ...format('jsonl', 'FORMAT json', 'read_json'),
  ...format('json', 'FORMAT json, ARRAY true', 'read_json'),
];

/** More row objects than this would not fit a JavaScript heap. */
const MAX_ROWS = 500_000;
const CHECKED_ROWS = 1000;

function result(shape: Transfer, table: string): Case {
  const rows = (limit: number) => `SELECT * FROM ${table} WHERE id < ${limit}`;
  return {
    name: `${shape}-${table}`,
    sql: `${rows(CHECKED_ROWS)} ORDER BY id`,
    work: (engine) => Promise.resolve(() => engine.transfer(shape, rows(MAX_ROWS), '')),
  };
}

export const RESULT_CASES: Case[] = [
  ...(['objects', 'arrays', 'columns', 'arrow'] as const).flatMap((shape) =>
    ['numbers', 'notes', 'lists'].map((table) => result(shape, table)),
  ),
  {
    name: 'arrow-insert',
    sql: 'SELECT count(*), sum(id), max(title) FROM inserted',
    tables: ['notes'],
    async work(engine) {
      await engine.query('DROP TABLE IF EXISTS inserted');
      return () => engine.transfer('insert', `SELECT * FROM notes WHERE id < ${MAX_ROWS}`, 'inserted');
    },
  },
];
