// Which scenarios run, and how large. `npm run long` sets these variables.

import { BUILDS } from '../support/dunlin.ts';
import { suite } from './suite.ts';

export const isFull = process.env.LIMITS_SIZE === 'full';

export const timeout = isFull ? 1_800_000 : 180_000;

/**
 * Patterns for `group: name`. `npm test` leaves out what the API suite has in small, and in a browser also what does
 * not depend on the host.
 */
const IN_NPM_TEST = {
  node: '^(?!.*(generated SQL|eight busy threads))',
  chromium: 'a sort|a join spills|cannot fit|leaving a stream',
};

/** Each build's name and its threads. */
export function builds(host: keyof typeof IN_NPM_TEST): [string, number][] {
  const pattern = new RegExp(process.env.LIMITS_ON ?? '');
  return Object.entries(BUILDS).filter(([build]) => pattern.test(`${host}-${build}`));
}

/** Each scenario as its group and its name. */
export function selected(host: keyof typeof IN_NPM_TEST): (readonly [string, string])[] {
  const pattern = new RegExp(process.env.LIMITS_ONLY ?? IN_NPM_TEST[host]);
  return Object.entries(suite)
    .flatMap(([group, scenarios]) => Object.keys(scenarios).map((name) => [group, name] as const))
    .filter(([group, name]) => pattern.test(`${group}: ${name}`));
}
