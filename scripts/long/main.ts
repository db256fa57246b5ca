// npm run long [-- STEP...] [--small]: the runs that are too long for `npm test`, against pkg/ as it is.

import { parseArgs } from 'node:util';
import { run } from '../shell.ts';
import { chromium } from '../toolchain.ts';
import { fuzz } from './fuzz.ts';
import { largeFiles } from './large-files.ts';
import { scaling, withinLimit } from './tpch.ts';

export type Size = 'small' | 'full';
type Step = (size: Size) => void | Promise<void>;

/** Some files of tests/limits, one at a time, and of their scenarios those that match `only`. */
function limits(files: string[], only = ''): Step {
  return (size) => {
    const env = { ...process.env, CHROMIUM: chromium().browser, LIMITS_SIZE: size, LIMITS_ONLY: only };
    const paths = files.map((file) => `tests/limits/${file}.test.ts`);
    run(
      process.execPath,
      ['--import=tsx', '--test', '--test-concurrency=1', '--test-reporter=spec', ...paths],
      env,
    );
  };
}

const HOSTS = ['node', 'chromium'];

const STEPS: Record<string, Step> = {
  'tpch-limit': withinLimit,
  'tpch-scale': scaling,
  spilling: limits(HOSTS, '^spilling'),
  abort: limits(HOSTS, 'an abort'),
  endurance: limits([...HOSTS, 'process'], '^endurance: (?!an abort)'),
  size: limits(HOSTS, '^size'),
  damage: limits(['damage', 'extremes']),
  'large-files': largeFiles,
  fuzz,
};

const { values, positionals } = parseArgs({
  options: { small: { type: 'boolean' } },
  allowPositionals: true,
});
const names = positionals.length > 0 ? positionals : Object.keys(STEPS);
const unknown = names.find((name) => !Object.hasOwn(STEPS, name));
if (unknown)
  throw new Error(`There is no step "${unknown}". The steps are ${Object.keys(STEPS).join(', ')}.`);

const failed = [];
for (const name of names) {
  console.log(`== ${name}`);
  const start = performance.now();
  try {
    await STEPS[name](values.small ? 'small' : 'full');
  } catch (error) {
    console.error(error);
    failed.push(name);
  }
  console.log(`== ${name} took ${Math.round((performance.now() - start) / 1000)} s`);
}
if (failed.length > 0) {
  console.error(`Failed: ${failed.join(', ')}`);
  process.exitCode = 1;
}
