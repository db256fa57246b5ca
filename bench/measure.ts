// Times one case on several engines. The engines take turns, so a slow spell of the machine hits them all.

import { type Answer, isFloat, rowDifference } from '../tests/support/answer.ts';
import type { Engine } from './engines.ts';
import type { Case } from './suites.ts';

export interface Timing {
  /** The engine's first run of this case, in milliseconds. */
  first: number;
  /** The median of the runs after that. */
  warm: number;
}

/** An engine that fails or answers wrongly gets no time, only the reason. */
export type Outcome = Timing | { fault: string };

export async function time(engine: Engine, item: Case): Promise<number> {
  const work = (await item.work?.(engine)) ?? (() => engine.query(item.sql));
  const clock = engine.clock ?? (() => performance.now());
  const start = clock();
  await work();
  return clock() - start;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((left, right) => left - right);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs the case once, which must come before the check if it is to be a first run, and checks the answer. */
async function firstRun(engine: Engine, item: Case, expected: Answer): Promise<number | { fault: string }> {
  try {
    const first = await time(engine, item);
    const rows = await engine.rows(item.sql, expected.types.length);
    const comparison = { approximate: expected.types.map(isFloat), ordered: true };
    const wrong = rowDifference(expected.rows, rows, comparison);
    return wrong ? { fault: `wrong answer: ${wrong}` } : first;
  } catch (thrown) {
    return { fault: (thrown as Error).message };
  }
}

/** The outcome for each engine, in their order. */
export async function measure(engines: Engine[], item: Case, expected: Answer, repeats: number) {
  const entries = [];
  for (const engine of engines) {
    entries.push({ engine, first: await firstRun(engine, item, expected), times: [] as number[] });
  }
  const right = entries.filter(({ first }) => typeof first === 'number');
  for (let round = 0; round < repeats; round++) {
    for (let turn = 0; turn < right.length; turn++) {
      // Each round starts with another engine, so none always runs on the same one's leftovers.
      const { engine, times } = right[(round + turn) % right.length];
      times.push(await time(engine, item));
    }
  }
  return entries.map(({ first, times }): Outcome => {
    return typeof first === 'number' ? { first, warm: median(times) } : first;
  });
}
