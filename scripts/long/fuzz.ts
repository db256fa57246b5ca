// Runs each cargo-fuzz target for a while. A finding stops its target, and its input is left in fuzz/artifacts.

import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { scriptPaths } from '../../tests/sqllogic/script.ts';
import { corpusFolder } from '../../tests/support/corpus.ts';
import { attempt, root, run } from '../shell.ts';
import { withCargoFuzz } from '../toolchain.ts';
import type { Size } from './main.ts';

const SECONDS: Record<Size, number> = { small: 60, full: 600 };
/** Larger inputs mostly repeat what smaller ones reach, and slow every run. */
const MAX_INPUT_BYTES = 20 << 10;

function filesUnder(folders: string[], names: RegExp): Buffer[] {
  return folders.filter(existsSync).flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((name) => names.test(name))
      .map((name) => readFileSync(join(folder, name))),
  );
}

const dataFolders = (format: string) => [join(root, 'tests/data', format), join(corpusFolder, format)];

const SEEDS: Record<string, () => (Buffer | string)[]> = {
  arrow: () => filesUnder(dataFolders('arrow'), /\.(arrows|feather)$/),
  // A log that is cut short is read up to its last whole transaction.
  binlog: () =>
    filesUnder(dataFolders('binlog'), /\.\d{6}$/).map((file) => file.subarray(0, MAX_INPUT_BYTES)),
  csv: () => filesUnder(dataFolders('csv'), /\.[ct]sv$/).map((file) => file.subarray(0, 1000)),
  json: () => [
    '{"a": 1, "b": [1.5, null], "c": {"d": "x\\u00e9"}}\n{"a": "2024-02-29", "c": {"e": true}}\n',
    '[{"at": "2024-02-29T12:00:00Z", "n": -1e3}, {"at": null, "n": [[], [{}]]}]',
    '{\n  "id": "550e8400-e29b-41d4-a716-446655440000",\n  "big": 18446744073709551616\n}',
  ],
  parquet: () => filesUnder(dataFolders('parquet'), /\.parquet$/),
  sql: () =>
    scriptPaths().flatMap((path) =>
      Array.from(
        readFileSync(path, 'utf8').matchAll(/^(?:query|statement).*\n((?:(?!----).+\n)+)/gm),
        ([, sql]) => sql,
      ),
    ),
};

/** `FUZZ_TARGETS` narrows the targets to a comma-separated list. */
export function fuzz(size: Size): void {
  const env = withCargoFuzz();
  // The libraries are those that the package is built with.
  copyFileSync(join(root, 'Cargo.lock'), join(root, 'fuzz/Cargo.lock'));
  // Safe Rust checks its own memory, and a sanitizer would need a nightly compiler.
  const options = ['--sanitizer=none', '--codegen-units=16'];
  run('cargo', ['fuzz', 'build', ...options], env);
  const all = readdirSync(join(root, 'fuzz/fuzz_targets')).map((file) => basename(file, '.rs'));
  const failed = (process.env.FUZZ_TARGETS?.split(',') ?? all).filter((target) => {
    const corpus = join(root, 'fuzz/corpus', target);
    mkdirSync(corpus, { recursive: true });
    for (const seed of (SEEDS[target]?.() ?? []).filter((seed) => seed.length <= MAX_INPUT_BYTES))
      writeFileSync(join(corpus, createHash('sha1').update(seed).digest('hex')), seed);
    const limits = [
      `-max_total_time=${SECONDS[size]}`,
      `-max_len=${MAX_INPUT_BYTES}`,
      '-timeout=60',
      '-rss_limit_mb=4096',
    ];
    return !attempt(
      'cargo',
      ['fuzz', 'run', ...options, target, '--', ...limits, '-verbosity=0', '-print_final_stats=1'],
      env,
    );
  });
  if (failed.length > 0) throw new Error(`Findings in ${failed.join(', ')}.`);
}
