// npm run bench: Dunlin's wasm build beside its peers. docs/performance.md tells how each is set up.

import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { buildPackage } from '../scripts/package.ts';
import { openChromium } from './browser/chromium.ts';
import { compareCold } from './cold.ts';
import { BASELINE, type Engine, openEngine } from './engines.ts';
import { EVENTS_PER_SCALE } from './events.ts';
import { expectedAnswers } from './expected.ts';
import { measure, time } from './measure.ts';
import { compareMemory, compareRewritten } from './memory.ts';
import { profile } from './profile.ts';
import { compareReplicas } from './replica.ts';
import { Report } from './report.ts';
import { type Case, load, type Suite, SUITES, SWEEP } from './suites.ts';
import { Summary } from './sweep/summary.ts';

/** These start processes of their own. */
const PROCESS_SUITES = ['cold', 'memory', 'replica'];
const ALL_SUITES = [...Object.keys(SUITES), ...PROCESS_SUITES];

const BROWSER_SUITES = Object.keys(SUITES).filter((name) => !['startup', 'command', 'json'].includes(name));

const USAGE = `npm run bench -- [options]

  --suites=A,B   ${ALL_SUITES.join(', ')}
                 (default: all, or parquet with --queries or --sql)
  --engines=A,B  dunlin, dunlin-N, wasm-1.28, wasm-1.33, native, native-N, where N is a number of threads
                 (default: dunlin, dunlin-2, the suite's DuckDB-Wasm and native)
  --queries=A,B  names from the first column; 6 stands for q06 (default: all)
  --sql=TEXT     a query of your own over the suite's tables; order its rows
  --scale=N      the TPC scale factor, and 3 million events for each (default: 1)
  --rows=A,B     the sweep, at each of these numbers of rows: its worst ratios, and what grows too fast
                 (default suites: ${Object.keys(SWEEP).join(', ')};
                 default engines: dunlin and the suite's peer)
  --repeats=N    warm runs of each query (default: 5)
  --profile      also profile the warm runs of dunlin, on a quick build, which has function names
  --browser      run in Chromium, where wasm-1.33-N, DuckDB-Wasm's threaded bundle, takes the place of native,
                 and workbench is an engine too
  --no-build     use pkg/ as it is`;

const { values: options } = parseArgs({
  options: {
    suites: { type: 'string' },
    engines: { type: 'string' },
    queries: { type: 'string' },
    sql: { type: 'string' },
    scale: { type: 'string', default: '1' },
    rows: { type: 'string' },
    repeats: { type: 'string', default: '5' },
    profile: { type: 'boolean', default: false },
    browser: { type: 'boolean', default: false },
    'no-build': { type: 'boolean', default: false },
    help: { type: 'boolean', default: false },
  },
});

function refuse(reason: string): never {
  console.error(`${reason}\n\n${USAGE}`);
  process.exit(2);
}

const scale = Number(options.scale);
const repeats = Number(options.repeats);
const sizes = options.rows?.split(',').map(Number);
const summary = new Summary();
const everySuite = (options.browser ? BROWSER_SUITES : ALL_SUITES).filter((name) => !sizes || name in SWEEP);
const chosen =
  options.suites?.split(',') ?? ((options.queries || options.sql) && !sizes ? ['parquet'] : everySuite);
const suiteNames = chosen.filter((name) => !PROCESS_SUITES.includes(name));
const wanted = options.queries
  ?.split(',')
  .map((name) => name.replace(/^\d+$/, (n) => `q${n.padStart(2, '0')}`));

function chosenCases(suite: Suite, scale: number): Case[] {
  if (options.sql) return [{ name: 'sql', sql: options.sql }];
  return suite.cases(scale).filter(({ name }) => wanted?.includes(name) ?? true);
}

/** Tells whether every engine gave every answer. */
async function runSuite(name: string, scale: number): Promise<boolean> {
  const suite = SUITES[name];
  const cases = chosenCases(suite, scale);
  if (cases.length === 0) return true;
  const prepare = (engine: Engine) => load(suite, cases, scale, engine);
  const answers = await expectedAnswers(`${name}-${suite.data.name}-${scale}`, cases, prepare);

  const threadedPeers = suite.peer === 'wasm-1.33' ? ['wasm-1.33-2'] : [];
  const everyEngine = new Set([BASELINE, 'dunlin-2', suite.peer, ...(chromium ? threadedPeers : ['native'])]);
  const usual = options.profile ? [BASELINE] : sizes ? [BASELINE, suite.peer] : [...everyEngine];
  const engines = await Promise.all(
    (options.engines?.split(',') ?? usual).map(chromium?.openEngine ?? openEngine),
  );
  for (const engine of engines) await prepare(engine);

  const rows = Math.round(scale * EVENTS_PER_SCALE);
  const size = sizes ? `${rows} rows` : `scale ${scale}`;
  console.log(`\n${suite.title}, ${size}: milliseconds, median of ${repeats} warm runs (first run)\n`);
  const report = new Report(engines);
  for (const [index, item] of cases.entries()) {
    const outcomes = await measure(engines, item, answers[index], repeats);
    report.add(item.name, outcomes);
    summary.add(`${name}/${item.name}`, rows, engines, outcomes);
  }
  const passed = report.finish();
  if (options.profile && passed) {
    const [engine] = engines;
    await profile(`${name}-${options.queries ?? 'all'}`, async () => {
      for (const item of cases) for (let run = 0; run < repeats; run++) await time(engine, item);
    });
  }
  for (const engine of engines) await engine.close();
  return passed;
}

if (options.help) {
  console.log(USAGE);
  process.exit();
}
if (!(scale > 0)) refuse('--scale takes a positive number.');
if (sizes?.some((rows) => !Number.isInteger(rows) || rows < 1))
  refuse('--rows takes positive whole numbers.');
if (sizes && chosen.some((name) => SUITES[name]?.data !== SUITES.events.data))
  refuse('--rows takes only suites over the events.');
if (!Number.isInteger(repeats) || repeats < 1) refuse('--repeats takes a positive whole number.');
if (options.profile && (options.engines ?? BASELINE) !== BASELINE) {
  refuse(`--profile works on ${BASELINE} alone: the threads of a pool never answer the profiler.`);
}
if (options.browser && (options.profile || chosen.some((name) => !BROWSER_SUITES.includes(name)))) {
  refuse(`--browser takes no --profile, and only the suites ${BROWSER_SUITES.join(', ')}.`);
}
for (const name of suiteNames) if (!Object.hasOwn(SUITES, name)) refuse(`There is no suite "${name}".`);
for (const name of wanted ?? []) {
  const isKnown = suiteNames.some((suite) =>
    chosenCases(SUITES[suite], scale).some((item) => item.name === name),
  );
  if (!isKnown) refuse(`The chosen suites have no query "${name}".`);
}

if (!options['no-build']) await buildPackage(options.profile ? { variants: ['single'], quick: true } : {});
const chromium = options.browser ? await openChromium() : undefined;
console.log(`${chromium?.title ?? `Node ${process.versions.node}`}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const each of sizes?.map((rows) => rows / EVENTS_PER_SCALE) ?? [scale]) {
  for (const name of suiteNames) if (!(await runSuite(name, each))) process.exitCode = 1;
}
if (sizes) summary.print();
await chromium?.close();
if (chosen.includes('cold') && !(await compareCold(scale, repeats, options.engines?.split(','))))
  process.exitCode = 1;
if (chosen.includes('memory')) {
  const engines = options.engines?.split(',') ?? [BASELINE, SUITES.tables.peer];
  compareMemory(engines, scale);
  if (engines.includes(BASELINE)) await compareRewritten(scale);
}
if (chosen.includes('replica')) await compareReplicas(scale, repeats);
