// The `dunlin` command, from its start to its answer. DuckDB-Wasm has none, so it gets the shortest script that does the same.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { root } from '../../scripts/shell.ts';
import { literal } from '../../tests/support/answer.ts';
import { eventsFile } from '../events.ts';
import { firstOutput, scriptArguments } from '../startup.ts';
import type { Case } from '../suites.ts';
import { once } from '../writes.ts';

/** Each has one whole number for an answer. */
const QUERIES = {
  'command-count': 'SELECT count(*) FROM events',
  'command-group': 'SELECT max(n) FROM (SELECT count(DISTINCT user_id) AS n FROM events GROUP BY kind) t',
  'command-top': 'SELECT event_id FROM events ORDER BY latency DESC, event_id LIMIT 1',
};

export const commandCases = (scale: number): Case[] =>
  Object.entries(QUERIES).map(([name, sql]) => ({
    name,
    sql,
    work: once(async (engine) => {
      const text = sql.replace('events', literal(await eventsFile('events', 'csv', scale)));
      const command = [join(root, 'pkg', 'cli.cjs'), `--threads=${engine.name.split('-')[1] ?? 1}`, text];
      const [[answer]] = await engine.rows(sql, 1);
      return async () => {
        const output = await firstOutput(engine.isPeer ? scriptArguments(engine, text) : command);
        assert.equal(output.trim().split('\n').at(-1), answer);
      };
    }),
  }));
