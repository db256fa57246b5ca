// TPC-H over Parquet: within a small memory limit, and at ten times the scale.

import assert from 'node:assert/strict';
import { open } from 'dunlin';
import { inMib, memoryOf, MIB } from '../../tests/limits/scenario.ts';
import { difference } from '../../tests/support/answer.ts';
import { DunlinSession } from '../../tests/support/dunlin.ts';
import { tpchFiles, views } from '../../tests/tpch/data.ts';
import { expectedAnswers } from '../../tests/tpch/expected.ts';
import type { Size } from './main.ts';

const MAX_SLOWDOWN_AT_TEN_TIMES = 13;

const sum = (times: number[]) => times.reduce((total, time) => total + time);

/** Checks the 22 answers against DuckDB's, and gives the time of the last of `passes` and the memory taken. */
async function runAll(scale: number, threads: number, passes: number, memoryLimit?: number) {
  const files = tpchFiles('parquet', scale);
  const queries = await expectedAnswers(files);
  const session = new DunlinSession(await open({ threads, memoryLimit }));
  // The file cache would hold all of the smaller scale and only some of the larger.
  await session.run(`SET file_cache = ${memoryLimit !== undefined}; ${views(files)}`);
  const times: number[] = [];
  const processorTimes: number[] = [];
  for (let pass = 0; pass < passes; pass++) {
    for (const [index, { name, sql, answer }] of queries.entries()) {
      const [start, usage] = [performance.now(), process.cpuUsage()];
      const given = await session.answer(sql);
      const { user, system } = process.cpuUsage(usage);
      times[index] = Math.round(performance.now() - start);
      processorTimes[index] = Math.round((user + system) / 1000);
      assert.equal(difference(answer, given, true), undefined, name);
    }
  }
  const { wasm } = await memoryOf(session.database);
  await session.close();
  console.log(`scale ${scale}, ${threads} threads, ${inMib(wasm)} of wasm memory
  elapsed: ${sum(times)} ms (${times.join(' ')})
  processor: ${sum(processorTimes)} ms (${processorTimes.join(' ')})`);
  return { total: sum(times), wasm };
}

export async function withinLimit(size: Size): Promise<void> {
  const [scale, memoryLimit] = size === 'full' ? [1, 256 * MIB] : [0.1, 64 * MIB];
  for (const threads of [1, 2, 8]) {
    const { wasm } = await runAll(scale, threads, 1, memoryLimit);
    if (size === 'full') assert.ok(wasm < 1.5 * memoryLimit);
  }
}

export async function scaling(size: Size): Promise<void> {
  const [smaller, larger] = size === 'full' ? [1, 10] : [0.01, 0.1];
  const slowdown = 1 / ((await runAll(smaller, 2, 2)).total / (await runAll(larger, 2, 2)).total);
  console.log(`ten times the data took ${slowdown.toFixed(1)} times as long`);
  assert.ok(slowdown <= MAX_SLOWDOWN_AT_TEN_TIMES);
}
