// Each statement that changes a table. Every run starts from a new copy of `numbers`, which is not timed.

import type { Case } from '../suites.ts';

const COLUMNS = 'whole INTEGER, amount DECIMAL(12, 2), moment TIMESTAMP';
const ROWS = 'SELECT big, whole, amount, moment FROM numbers';
const EMPTY = [`CREATE TABLE changed (big BIGINT, ${COLUMNS})`];
const KEYED = [`CREATE TABLE changed (big BIGINT PRIMARY KEY, ${COLUMNS})`];
const FULL = [`CREATE TABLE changed AS ${ROWS}`];
const HALF_KEYED = [...KEYED, `INSERT INTO changed ${ROWS} WHERE flag`];
const VALUES = Array.from({ length: 1000 }, (_, n) => `(${n}, ${n % 7}, ${n}.25, '2024-01-01 10:00:00')`);

const STATEMENTS: Record<string, [setUp: string[], timed: string]> = {
  'create-as': [[], FULL[0]],
  insert: [EMPTY, `INSERT INTO changed ${ROWS}`],
  'insert-keyed': [KEYED, `INSERT INTO changed ${ROWS}`],
  'insert-values': [EMPTY, `INSERT INTO changed VALUES ${VALUES.join(', ')}`],
  'insert-ignore': [HALF_KEYED, `INSERT OR IGNORE INTO changed ${ROWS}`],
  upsert: [HALF_KEYED, `INSERT INTO changed ${ROWS} ON CONFLICT DO UPDATE SET whole = excluded.whole + 1`],
  'update-all': [FULL, 'UPDATE changed SET amount = amount + 1'],
  'update-few': [FULL, 'UPDATE changed SET amount = amount + 1 WHERE whole % 100 = 0'],
  'update-from': [FULL, 'UPDATE changed SET whole = id FROM numbers n WHERE n.big = changed.big AND flag'],
  'delete-half': [FULL, 'DELETE FROM changed WHERE whole % 2 = 0'],
  'delete-using': [FULL, 'DELETE FROM changed USING numbers n WHERE n.big = changed.big AND flag'],
  truncate: [FULL, 'TRUNCATE changed'],
  'alter-type': [FULL, 'ALTER TABLE changed ALTER whole TYPE BIGINT'],
  'add-column': [FULL, "ALTER TABLE changed ADD COLUMN note VARCHAR DEFAULT 'none'"],
};

export const CHANGE_CASES: Case[] = Object.entries(STATEMENTS).map(([name, [setUp, timed]]) => ({
  name,
  sql: `SELECT '${name}', count(*), sum(big), sum(whole), sum(amount), max(moment) FROM changed`,
  tables: ['numbers'],
  async work(engine) {
    for (const sql of ['DROP TABLE IF EXISTS changed', ...setUp]) await engine.query(sql);
    return () => engine.query(timed);
  },
}));
