// Compiles the engine to wasm. Both builds use SIMD-128 and unwind on a panic; `threads` adds shared memory.
//
// The libraries are compiled once per build, to both object code and bitcode. The full module and the
// quick one both link those, and differ only in the flags of the last step.

import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { compact } from './compact.ts';
import { type Environment, output, root, run, runBeside } from './shell.ts';
import { WASM_TARGET } from './toolchain.ts';

export const VARIANTS = ['threads', 'single'] as const;
export type Variant = (typeof VARIANTS)[number];

/** Room for the deepest expression that the parser admits. js/worker gives pool threads the same. */
const STACK_BYTES = 4 << 20;

const llvm = (...settings: string[]) => settings.map((setting) => `-Cllvm-args=-${setting}`);

/**
 * The most that a function without `#[inline]` may cost and still be inlined, where LLVM's own limit is 250.
 * The crates that write text row by row need enough for `Vec::extend_from_slice`.
 */
const INLINE_THRESHOLDS = { vector: 130, expr: 130, formats: 130, exec: 60, storage: 60, binlog: 80 };

/**
 * Libraries' bitcode is not yet vectorized, and only level 3 vectorizes it at the link. Functions from crates that
 * are built for size stay marked so, and those of the root crate, which this step compiles, are marked by force.
 *
 * Each crate has inlined what it needs, so the link is to add little.
 */
const LINK_TIME_FLAGS = [
  '-Clto=fat',
  '-Copt-level=3',
  '-Zinline-mir=no',
  ...llvm('force-attribute=optsize', 'inline-threshold=15', 'inlinehint-threshold=100'),
];

const SHARED_MEMORY_LINK_ARGS = [
  '--shared-memory',
  '--import-memory',
  `--max-memory=${2 ** 32}`,
  ...['__heap_base', '__wasm_init_tls', '__tls_size', '__tls_align', '__tls_base'].map(
    (name) => `--export=${name}`,
  ),
];

function targetFolder(variant: Variant): string {
  return resolve(root, process.env.CARGO_TARGET_DIR ?? 'target', `wasm-${variant}`);
}

/** The module as the linker wrote it, with its function names. */
export function linkedModule(variant: Variant): string {
  return join(targetFolder(variant), WASM_TARGET, 'release', 'dunlin.wasm');
}

/** The environment in which any cargo command for the wasm target shares this variant's libraries. */
export function cargoEnvironment(variant: Variant, toolchain: Environment): Environment {
  const features = ['simd128', 'bulk-memory', ...(variant === 'threads' ? ['atomics'] : [])];
  const cargoHome = process.env.CARGO_HOME ?? join(homedir(), '.cargo');
  const sysroot = output('rustc', ['--print', 'sysroot'], toolchain);
  if (!sysroot) throw new Error('rustc does not run.');
  const flags = [
    `-Ctarget-feature=${features.map((feature) => `+${feature}`).join(',')}`,
    '-Cpanic=unwind',
    // Node 20 does not know the newer exception instructions.
    '-Cllvm-args=-wasm-use-legacy-eh',
    '-Cembed-bitcode=yes',
    // Spares every drop its own clean-up code. So no `Drop` may panic.
    '-Zpanic-in-drop=abort',
    // Only a panic's message reaches the user, and never its file and line.
    '-Zlocation-detail=none',
    // A few messages name source files; these keep the builder's folders out of them.
    `--remap-path-prefix=${cargoHome}=cargo`,
    ...registryFolders(cargoHome).map((folder) => `--remap-path-prefix=${folder}=crates`),
    `--remap-path-prefix=${join(sysroot, 'lib', 'rustlib', 'src')}=std`,
  ];
  return {
    ...toolchain,
    RUSTC_BOOTSTRAP: '1',
    CARGO_TARGET_DIR: targetFolder(variant),
    CARGO_ENCODED_RUSTFLAGS: flags.join('\x1f'),
    CARGO_UNSTABLE_BUILD_STD: 'std,panic_unwind',
    // Compares contents, not times, so switching branches or sharing the folder rebuilds only what differs.
    CARGO_UNSTABLE_CHECKSUM_FRESHNESS: 'true',
    CARGO_UNSTABLE_PROFILE_RUSTFLAGS: 'true',
    CC_wasm32_unknown_unknown: 'clang',
    AR_wasm32_unknown_unknown: 'llvm-ar',
    CFLAGS_wasm32_unknown_unknown: features.map((feature) => `-m${feature}`).join(' '),
  };
}

/** Cargo unpacks crates under a folder that is named after the registry's host. */
function registryFolders(cargoHome: string): string[] {
  const sources = join(cargoHome, 'registry', 'src');
  return existsSync(sources) ? readdirSync(sources).map((name) => join(sources, name)) : [];
}

/**
 * Builds one variant, and returns the folder with its `engine.js` and `engine_bg.wasm`. A `quick` build is
 * incremental, skips link-time optimization and keeps function names for profilers.
 */
export async function buildWasm(variant: Variant, toolchain: Environment, quick: boolean): Promise<string> {
  run('cargo', ['fetch', '--quiet'], toolchain);
  const linkArgs = [`-zstack-size=${STACK_BYTES}`, ...(variant === 'threads' ? SHARED_MEMORY_LINK_ARGS : [])];
  const cargoArgs = ['rustc', '--package=dunlin', '--lib', '--crate-type=cdylib', '--release'];
  const lastStep = [...linkArgs.map((arg) => `-Clink-arg=${arg}`), ...(quick ? [] : LINK_TIME_FLAGS)];
  await runBeside(
    'cargo',
    [
      ...cargoArgs,
      `--target=${WASM_TARGET}`,
      ...inliningConfig(),
      ...(quick ? incrementalConfig() : []),
      '--',
      ...lastStep,
    ],
    cargoEnvironment(variant, toolchain),
  );

  const folder = join(targetFolder(variant), 'bindgen');
  const args = [
    '--target=web',
    '--out-name=engine',
    '--omit-default-module-path',
    '--remove-producers-section',
  ];
  if (!quick) args.push('--remove-name-section');
  const stampFile = join(folder, 'stamp');
  const stamp = createHash('sha256')
    .update(readFileSync(linkedModule(variant)))
    .update(args.join())
    .digest('hex');
  if (!existsSync(stampFile) || readFileSync(stampFile, 'utf8') !== stamp) {
    run('wasm-bindgen', [...args, `--out-dir=${folder}`, linkedModule(variant)], toolchain);
    if (!quick) await compact(join(folder, 'engine_bg.wasm'));
    writeFileSync(stampFile, stamp);
  }
  return folder;
}

function inliningConfig(): string[] {
  return Object.entries(INLINE_THRESHOLDS).map(([name, threshold]) => {
    const flags = JSON.stringify(llvm(`inline-threshold=${threshold}`));
    return `--config=profile.release.package.dunlin-${name}.rustflags=${flags}`;
  });
}

/** Makes our own crates incremental, in many small units, and leaves the libraries as they are. */
function incrementalConfig(): string[] {
  const crates = ['dunlin', ...readdirSync(join(root, 'crates')).map((name) => `dunlin-${name}`)];
  return crates.flatMap((name) =>
    ['incremental=true', 'codegen-units=64'].map(
      (setting) => `--config=profile.release.package.${name}.${setting}`,
    ),
  );
}
