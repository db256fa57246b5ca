// Loading a table, reading and changing single rows, and scanning a table that has been much changed.
// Each case starts from tables of its own, copied from the view `orders`.

import type { Engine } from './engines.ts';
import type { Case } from './suites.ts';

const STATEMENTS = 1000;
/** Each row is updated this many times, a third of the table in a statement. */
const REWRITES = 10;

const COLUMNS = `o_orderkey BIGINT PRIMARY KEY, o_custkey BIGINT, o_orderstatus VARCHAR, o_totalprice DECIMAL(15,2),
  o_orderdate DATE, o_orderpriority VARCHAR, o_clerk VARCHAR, o_shippriority INTEGER, o_comment VARCHAR`;

/** Sets each engine up only once, however often the case runs. */
export function once(setUp: (engine: Engine) => Promise<() => Promise<unknown>>): typeof setUp {
  const ready = new WeakMap<Engine, () => Promise<unknown>>();
  return async (engine) => {
    const work = ready.get(engine) ?? (await setUp(engine));
    ready.set(engine, work);
    return work;
  };
}

export async function createKeyed(engine: Engine, table: string): Promise<void> {
  await engine.query(`CREATE TABLE ${table} (${COLUMNS})`);
  await engine.query(`INSERT INTO ${table} SELECT * FROM orders`);
}

/** Runs a prepared statement for keys from all over the table, each after the last has answered. */
function byKey(table: string, sql: string, scale: number): Case['work'] {
  // TPC-H has 1.5 million orders per scale, in runs of 8 keys out of every 32.
  const runs = Math.floor((1_500_000 * scale) / 8);
  const keys = Array.from(
    { length: STATEMENTS },
    (_, index) => ((index * 7919) % runs) * 32 + 1 + (index % 7),
  );
  return once(async (engine) => {
    await createKeyed(engine, table);
    const statement = await engine.prepare(sql);
    return async () => {
      for (const key of keys) await statement(key);
    };
  });
}

export async function rewrite(engine: Engine, table: string, times = REWRITES): Promise<void> {
  for (let step = 0; step < times * 3; step++) {
    await engine.query(
      `UPDATE ${table} SET o_totalprice = o_totalprice + 1 WHERE o_orderkey % 3 = ${step % 3}`,
    );
  }
}

function scan(table: string, rewrites: number): Case {
  const sql = `SELECT o_orderstatus, count(*), sum(o_totalprice), max(o_orderdate) FROM ${table} GROUP BY 1 ORDER BY 1`;
  const work = once(async (engine) => {
    await createKeyed(engine, table);
    await rewrite(engine, table, rewrites);
    return () => engine.query(sql);
  });
  return { name: `scan-${table}`, sql, work };
}

export function writeCases(scale: number): Case[] {
  const cases: Case[] = [
    {
      name: 'load-csv',
      sql: 'SELECT count(*), sum(o_custkey), max(o_orderdate), sum(length(o_comment)) FROM loaded',
      async work(engine) {
        await engine.query('DROP TABLE IF EXISTS loaded');
        return () => engine.query('CREATE TABLE loaded AS SELECT * FROM orders');
      },
    },
    {
      name: `select-${STATEMENTS}`,
      sql: 'SELECT * FROM fetched WHERE o_orderkey = 33',
      work: byKey('fetched', 'SELECT * FROM fetched WHERE o_orderkey = ?', scale),
    },
    {
      name: `update-${STATEMENTS}`,
      sql: 'SELECT count(*), sum(o_totalprice) FROM updated',
      work: byKey(
        'updated',
        'UPDATE updated SET o_totalprice = o_totalprice + 1 WHERE o_orderkey = ?',
        scale,
      ),
    },
    scan('fresh', 0),
    scan('rewritten', REWRITES),
  ];
  return cases.map((item) => ({ ...item, tables: ['orders'] }));
}
