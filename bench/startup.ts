// What lies around a query: starting a process, the round trip of a tiny query, and making row objects.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { root } from '../scripts/shell.ts';
import type { Engine } from './engines.ts';
import type { Case } from './suites.ts';
import { once } from './writes.ts';

const FIRST_QUERY = 'SELECT sum(i)::INTEGER FROM range(10) t(i)';
const TINY_QUERIES = 1000;
const ROWS = 200_000;

export const scriptArguments = (engine: Engine, sql: string) => [
  '--input-type=module',
  '--eval',
  engine.program(sql),
];

/** What a new Node process prints, up to a line that ends in a digit. It is then ended, so that it slows no other run. */
export async function firstOutput(args: string[]): Promise<string> {
  const child = spawn(process.execPath, args, { cwd: root, stdio: ['ignore', 'pipe', 'inherit'] });
  let output = '';
  for await (const chunk of child.stdout) if (/\d\n$/.test((output += String(chunk)))) break;
  child.kill('SIGKILL');
  return output;
}

async function firstResult(engine: Engine): Promise<void> {
  assert.equal(await firstOutput(scriptArguments(engine, FIRST_QUERY)), '45\n');
}

/** Runs each query after the last has answered. With a `step`, no text comes twice, so no parse can be reused. */
function tinyQueries(name: string, step: number): Case {
  const text = (n: number) => `SELECT ${n} + 1 AS n, 'a' AS text`;
  let next = 0;
  const run = async (engine: Engine) => {
    for (let count = 0; count < TINY_QUERIES; count++, next += step)
      assert.equal(((await engine.objects(text(next)))[0] as { n: number }).n, next + 1);
  };
  return {
    name: `${name}-${TINY_QUERIES}`,
    sql: text(0),
    work: (engine) => Promise.resolve(() => run(engine)),
  };
}

const rowObjects = once(async (engine) => {
  await engine.query(`CREATE TABLE first_orders AS SELECT * FROM orders LIMIT ${ROWS}`);
  return () => engine.objects('SELECT * FROM first_orders');
});

export const STARTUP_CASES: Case[] = [
  { name: 'process', sql: FIRST_QUERY, work: (engine) => Promise.resolve(() => firstResult(engine)) },
  tinyQueries('tiny-same', 0),
  tinyQueries('tiny-new', 1),
  {
    name: 'row-objects',
    sql: 'SELECT * FROM first_orders ORDER BY o_orderkey',
    tables: ['orders'],
    work: rowObjects,
  },
];
