// The engines of `npm run bench -- --browser`. Each has a cross-origin isolated page of its own in one Chromium.

import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import type { Page } from 'playwright-core';
import { root } from '../../scripts/shell.ts';
import { launchChromium } from '../../tests/support/browser.ts';
import { OFFLINE } from '../../tests/support/duckdb.ts';
import { serve } from '../../www/site.ts';
import type { Engine } from '../engines.ts';
import type { Bundle } from './page.ts';
import { openWorkbench } from './workbench.ts';

const PAGE = `<!doctype html>
<script type="importmap">{ "imports": { "dunlin": "./pkg/browser.js" } }</script>
<script type="module" src="page.js"></script>
<input type="file">`;

/**
 * DuckDB-Wasm's name for the bundle that a page gets by default. Only 1.33 has a threaded bundle that works: the
 * threads of 1.28's fail as they start.
 */
const BUNDLES: Record<string, string> = { 'wasm-1.28': 'eh', 'wasm-1.33': 'base' };

async function writeSite(folder: string): Promise<void> {
  writeFileSync(join(folder, 'index.html'), PAGE);
  cpSync(join(root, 'pkg'), join(folder, 'pkg'), { recursive: true, dereference: true });
  const options = { absWorkingDir: root, outdir: folder, bundle: true, format: 'esm' } as const;
  await build({ ...options, entryPoints: ['bench/browser/page.ts'], external: ['dunlin'] });
  for (const peer of Object.keys(BUNDLES)) {
    const dist = join(root, 'node_modules', `duckdb-${peer}`, 'dist');
    symlinkSync(dist, join(folder, peer));
    await build({ ...options, entryPoints: { [`${peer}-api`]: join(dist, 'duckdb-browser.mjs') } });
  }
}

function bundleOf(site: string, peer: string, threads: number): Bundle {
  const name = threads > 1 ? 'threads' : BUNDLES[peer];
  return {
    api: `${site}${peer}-api.js`,
    module: `${site}${peer}/duckdb-${name}.wasm`,
    worker: `${site}${peer}/duckdb-browser-${name}.worker.js`,
    threadWorker: threads > 1 ? `${site}${peer}/duckdb-browser-${name}.pthread.worker.js` : undefined,
  };
}

function nodeOnly(): never {
  throw new Error('A suite that starts processes runs in Node alone.');
}

function engineOn(page: Page, name: string, isPeer: boolean): Engine {
  let elapsed = 0;
  const unregistered: [path: string, way: 'fastest' | 'in place'][] = [];
  return {
    name,
    isPeer,
    clock: () => elapsed,
    objects: nodeOnly,
    program: nodeOnly,
    file(path, way) {
      unregistered.push([path, way]);
      return basename(path);
    },
    async query(sql) {
      for (const [path, way] of unregistered.splice(0)) {
        await page.setInputFiles('input', path);
        await page.evaluate((way) => window.bench.register(way), way);
      }
      const milliseconds = await page.evaluate((sql) => window.bench.query(sql), sql);
      elapsed += milliseconds;
    },
    async transfer(...call) {
      const milliseconds = await page.evaluate((call) => window.bench.transfer(...call), call);
      elapsed += milliseconds;
    },
    async prepare(sql) {
      const statement = await page.evaluate((sql) => window.bench.prepare(sql), sql);
      return async (...parameters) => {
        const call = [statement, parameters] as [number, number[]];
        const milliseconds = await page.evaluate((call) => window.bench.execute(...call), call);
        elapsed += milliseconds;
      };
    },
    rows: (sql, width) => page.evaluate(({ sql, width }) => window.bench.rows(sql, width), { sql, width }),
    close: () => page.close(),
  };
}

export async function openChromium() {
  const folder = mkdtempSync(join(tmpdir(), 'dunlin-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  await writeSite(folder);
  const server = await serve(folder);
  const browser = await launchChromium();

  /** `dunlin`, `wasm-1.28` and `wasm-1.33` have no threads. `dunlin-N` and `wasm-1.33-N` have N. */
  async function openEngine(name: string): Promise<Engine> {
    if (name === 'workbench') return openWorkbench(browser);
    const [, kind, count = '1'] = /^(dunlin|wasm-1\.28|wasm-1\.33)(?:-([1-9]\d*))?$/.exec(name) ?? [];
    if (!kind || (kind === 'wasm-1.28' && count !== '1'))
      throw new Error(
        `Chromium has no engine "${name}". Try dunlin, dunlin-2, workbench, wasm-1.33 or wasm-1.33-2.`,
      );
    const threads = Number(count);
    const bundle = kind === 'dunlin' ? undefined : bundleOf(server.url, kind, threads);
    const page = await browser.newPage();
    page.on('pageerror', (error) => console.error(`${name}: ${error.message}`));
    await page.goto(server.url);
    const granted = await page.evaluate(({ threads, bundle }) => window.bench.open(threads, bundle), {
      threads,
      bundle,
    });
    if (granted !== threads) throw new Error(`${name} got ${granted} threads.`);
    const engine = engineOn(page, name, bundle !== undefined);
    await engine.query(bundle ? `${OFFLINE} SET enable_object_cache = true` : 'SET file_cache = false');
    return engine;
  }

  return {
    title: `Chromium ${browser.version()}`,
    openEngine,
    async close() {
      await browser.close();
      server.close();
    },
  };
}
