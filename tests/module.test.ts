// Checks on the built wasm modules themselves.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { output, root } from '../scripts/shell.ts';
import { wasmToolchain } from '../scripts/toolchain.ts';
import { linkedModule, VARIANTS } from '../scripts/wasm.ts';

/** Just above today's size, to catch growth. The goal is 2.8 MB, a third of DuckDB-Wasm. */
const MOST_GZIPPED_BYTES = 3_200_000;

/** Decimals are stored as integers of the same widths, and share their kernels. */
const LANES = ['i8x16', 'i16x8', 'i32x4', 'i64x2', 'f64x2'];
const onEveryLane = (operation: string) => LANES.map((lanes) => `${lanes}.${operation}`);

/** Patterns for the instructions that each function under `dunlin_expr::kernel` must hold. */
const REQUIRED: Record<string, string[]> = {
  'arithmetic::add': onEveryLane('add'),
  'arithmetic::subtract': onEveryLane('sub'),
  'arithmetic::multiply': ['i16x8.mul', 'i32x4.mul', 'f64x2.mul'],
  'arithmetic::multiply_extending': ['i64x2.extmul.*'],
  'arithmetic::divide': ['f64x2.div'],
  'arithmetic::abs': onEveryLane('abs'),
  // A plain loop, which stands for all that the compiler is to vectorize.
  'boolean::rows_holding': ['v128.store'],
  'compare::equal': onEveryLane('(eq|ne)'),
  'compare::less': onEveryLane('[lg][te](_s)?'),
};

/** The code of each kernel, after its name. The linker's module has the shipped one's functions, with names. */
function disassemble(module: string): string[] {
  const toolchain = wasmToolchain();
  const objdump = (...options: string[]) =>
    output('llvm-objdump', ['--demangle', ...options, module], toolchain);
  const kernels = objdump('--syms')?.match(/(?<=[0-9a-f] )dunlin_expr::kernel::[^,\n]*$/gm) ?? [];
  const listing = objdump('--no-show-raw-insn', `--disassemble-symbols=${kernels.join()}`);
  assert.ok(listing, 'llvm-objdump failed');
  return listing.split(/^[0-9a-f]+ </m);
}

for (const variant of VARIANTS) {
  test(`the kernels of the ${variant} build use v128 instructions`, () => {
    const functions = disassemble(linkedModule(variant));
    const missing = Object.entries(REQUIRED).flatMap(([kernel, patterns]) => {
      const code = functions
        .filter((code) => new RegExp(`^dunlin_expr::kernel::${kernel}\\b`).test(code))
        .join('');
      return patterns
        .filter((pattern) => !new RegExp(`\\b${pattern}\\b`).test(code))
        .map((pattern) => `${pattern} in ${kernel}`);
    });
    assert.deepEqual(missing, []);
  });

  test(`the ${variant} build is at most ${MOST_GZIPPED_BYTES / 1e6} MB gzipped`, (context) => {
    const { length } = gzipSync(readFileSync(join(root, 'pkg', `dunlin-${variant}.wasm`)));
    context.diagnostic(`${length} bytes`);
    assert.ok(length <= MOST_GZIPPED_BYTES, `it is ${length} bytes`);
  });

  test(`the ${variant} build names no folder of the machine that built it`, () => {
    const module = readFileSync(join(root, 'pkg', `dunlin-${variant}.wasm`));
    for (const folder of [root, `${homedir()}/.`, 'registry/src'])
      assert.ok(!module.includes(folder), folder);
  });
}
