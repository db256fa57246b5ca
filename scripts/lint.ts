// npm run lint: formatting, lints and types. It needs nothing that a build makes.

import { spawnSync } from 'node:child_process';
import { root, run } from './shell.ts';
import { WASM_TARGET, wasmToolchain } from './toolchain.ts';
import { cargoEnvironment } from './wasm.ts';

const search = ['grep', '--no-index', '--exclude-standard', '-nIE', '^(<{7}|>{7}) '];
const markers = spawnSync('git', search, { cwd: root, encoding: 'utf8' });
// It is 1 where nothing matches.
if (markers.status !== 1)
  throw new Error(`The check for merge markers failed:\n${markers.stdout}${markers.stderr}`);

run('cargo', ['fmt', '--all', '--check']);
run('npx', ['tsc']);
run('npx', ['eslint', '--max-warnings=0']);
run('cargo', ['clippy', '--workspace', '--all-targets', '--', '-Dwarnings']);

// The threaded build compiles all of the wasm-only code. Release mode reuses its build scripts and macros.
const wasmOnly = ['--package=dunlin', '--lib', '--test=browser', '--release', `--target=${WASM_TARGET}`];
run('cargo', ['clippy', ...wasmOnly, '--', '-Dwarnings'], cargoEnvironment('threads', wasmToolchain()));
