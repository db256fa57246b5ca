// The last step of a full build, which makes the module compress well.
//
// gzip finds a repeat only within the last 32 KB, and wasm-bindgen sorts functions by their size. Putting each
// function after those that it most resembles takes a tenth off the compressed code.

import { appendFileSync, readFileSync } from 'node:fs';
import { runBeside } from './shell.ts';

const CODE_SECTION = 10;
/** How far back a function's likes still count. It leaves part of gzip's window to the function itself. */
const WINDOW_BYTES = 28_000;
/** A phrase that more functions share is in any window, and so says nothing about where one belongs. */
const MOST_SHARERS = 1000;

/** Binaryen may use whatever it is allowed, so this is no more than the compiler uses. */
const FEATURES = [
  'bulk-memory',
  'exception-handling',
  'multivalue',
  'mutable-globals',
  'nontrapping-float-to-int',
  'reference-types',
  'sign-ext',
  'simd',
  'threads',
];

/** Rewrites a module that has no names. Binaryen's optimizing passes take minutes and save nothing after gzip. */
export async function compact(file: string): Promise<void> {
  const features = FEATURES.map((feature) => `--enable-${feature}`);
  const runPass = (pass: string) =>
    runBeside('npx', ['wasm-opt', ...features, `--${pass}`, file, '-o', file]);
  await runPass('reorder-locals');
  const bytes = readFileSync(file);
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(bytes));
  const imported = imports.filter(({ kind }) => kind === 'function').length;
  appendFileSync(file, ranksAsNames(orderByLikeness(functionBodies(bytes)), imported));
  await runPass('reorder-functions-by-name');
}

function functionBodies(bytes: Buffer): Buffer[] {
  let at = 8;
  const number = () => {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      value |= (bytes[at] & 0x7f) << shift;
      if (bytes[at++] < 0x80) return value;
    }
  };
  const sized = () => {
    const length = number();
    return bytes.subarray(at, (at += length));
  };
  while (bytes[at++] !== CODE_SECTION) sized();
  number();
  return Array.from({ length: number() }, sized);
}

/** Hashes of half of all runs of six bytes: the same half in every function. */
function phrasesOf(body: Buffer): number[] {
  const phrases = new Set<number>();
  for (let at = 0; at + 6 <= body.length; at++) {
    const hash =
      Math.imul(body.readInt32LE(at), 0x9e3779b1) ^ Math.imul(body.readInt32LE(at + 2), 0x85ebca6b);
    if (hash >= 0) phrases.add(hash);
  }
  return [...phrases];
}

interface Phrase {
  /** The functions that hold it, and how many of them are in the window. */
  sharers: number[];
  inWindow: number;
}

/** Each step takes the function that has the largest share of its phrases in the window. Rare ones count more. */
function orderByLikeness(bodies: Buffer[]): number[] {
  const known = new Map<number, Phrase>();
  const phrases = bodies.map((body, index) =>
    phrasesOf(body).map((hash) => {
      const phrase = known.get(hash) ?? { sharers: [], inWindow: 0 };
      known.set(hash, phrase);
      phrase.sharers.push(index);
      return phrase;
    }),
  );

  const shares = Float64Array.from(phrases, (own) => 1 / (own.length + 8));
  const scores = new Float64Array(bodies.length);
  let windowBytes = 0;
  const moveWindow = (index: number, change: 1 | -1) => {
    windowBytes += change * bodies[index].length;
    for (const phrase of phrases[index]) {
      phrase.inWindow += change;
      const hasEnteredOrLeft = phrase.inWindow === Math.max(change, 0);
      if (!hasEnteredOrLeft || phrase.sharers.length > MOST_SHARERS) continue;
      const weight = change / phrase.sharers.length ** 0.4;
      for (const sharer of phrase.sharers) scores[sharer] += weight * shares[sharer];
    }
  };

  const order: number[] = [];
  for (let oldest = 0; order.length < bodies.length;) {
    let best = 0;
    for (let index = 1; index < scores.length; index++) if (scores[index] > scores[best]) best = index;
    scores[best] = -Infinity;
    order.push(best);
    moveWindow(best, 1);
    while (windowBytes > WINDOW_BYTES && oldest < order.length - 1) moveWindow(order[oldest++], -1);
  }
  return order;
}

/** Binaryen can sort functions only by name, so this name section calls each by its rank. */
function ranksAsNames(order: number[], imported: number): Buffer {
  const number = (value: number): number[] =>
    value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...number(value >>> 7)];
  const sized = (content: number[]) => number(content.length).concat(content);
  const text = (content: string) => sized([...Buffer.from(content)]);
  const names: number[][] = [];
  for (const [rank, index] of order.entries())
    names[index] = number(imported + index).concat(text(String(rank).padStart(6, '0')));
  const functionNames = [1].concat(sized(number(names.length).concat(names.flat())));
  return Buffer.from([0].concat(sized(text('name').concat(functionNames))));
}
