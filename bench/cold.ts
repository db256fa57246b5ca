// The first run of a query in a new process, before V8 has optimized anything for it.

import { fileURLToPath } from 'node:url';
import { output } from '../scripts/shell.ts';
import { BASELINE, type Engine, openEngine } from './engines.ts';
import { expectedAnswers } from './expected.ts';
import { measure, median, type Outcome } from './measure.ts';
import { Report } from './report.ts';
import { load, SUITES } from './suites.ts';

const thisFile = fileURLToPath(import.meta.url);
const suite = SUITES.parquet;

function answers(scale: number) {
  const prepare = (engine: Engine) => load(suite, suite.cases(scale), scale, engine);
  return expectedAnswers(`parquet-${suite.data.name}-${scale}`, suite.cases(scale), prepare);
}

function inNewProcess(engine: string, query: number, scale: number): Outcome {
  const printed = output(process.execPath, ['--import=tsx', thisFile, engine, String(query), String(scale)]);
  return printed ? (JSON.parse(printed) as Outcome) : { fault: 'its process failed' };
}

/** Tells whether every engine gave every answer. */
export async function compareCold(scale: number, repeats: number, names = [BASELINE, suite.peer]) {
  await answers(scale);
  console.log(
    `\n${suite.title}, scale ${scale}: milliseconds of a first run, median of ${repeats} processes\n`,
  );
  const report = new Report(names.map((name) => ({ name, isPeer: !name.startsWith(BASELINE) })));
  for (const [query, { name }] of suite.cases(scale).entries()) {
    const rounds = Array.from({ length: repeats }, () => names.map((it) => inNewProcess(it, query, scale)));
    const outcomes = names.map((_, engine): Outcome => {
      const runs = rounds.map((round) => round[engine]);
      const times = runs.flatMap((run) => ('first' in run ? run.first : []));
      return runs.find((run) => 'fault' in run) ?? { first: times[0], warm: median(times) };
    });
    report.add(name, outcomes);
  }
  return report.finish();
}

if (process.argv[1] === thisFile) {
  const [query, scale] = process.argv.slice(3).map(Number);
  const [item, expected] = [suite.cases(scale)[query], (await answers(scale))[query]];
  const engine = await openEngine(process.argv[2]);
  await load(suite, [item], scale, engine);
  const [outcome] = await measure([engine], item, expected, 0);
  console.log(JSON.stringify(outcome));
  await engine.close();
}
