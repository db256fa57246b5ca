import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { build } from 'esbuild';
import { chromium as playwright } from 'playwright-core';
import { root } from '../../scripts/shell.ts';
import { chromium } from '../../scripts/toolchain.ts';
import { TestServer } from '../api/server.ts';
import { shuffled, until } from './scenario.ts';
import { builds, isFull, selected, timeout } from './selection.ts';

const bundle = await build({
  absWorkingDir: root,
  entryPoints: ['tests/limits/page.ts'],
  bundle: true,
  format: 'esm',
  write: false,
  alias: { dunlin: '/pkg/browser.js' },
  external: ['/pkg/*'],
});
const server = new TestServer(root, bundle.outputFiles[0].text);
const origin = await server.listen();
// With a profile, as in a private window the origin's file system is in memory, and small.
const browser = await playwright.launchPersistentContext('', { executablePath: chromium().browser });
after(() => browser.close().then(() => server.close()));

async function openPage() {
  const page = await browser.newPage();
  await page.goto(`${origin}/?isolated`);
  return page;
}

// A small run leaves the build without threads to Node: what differs in a browser is the same for both.
for (const [name, threads] of builds('chromium').filter(([, threads]) => isFull || threads > 1)) {
  describe(`limits in Chromium, ${name}`, () => {
    for (const [group, name] of selected('chromium')) {
      test(name, { timeout }, async (context) => {
        const page = await openPage();
        context.after(() => page.close());
        const args = [group, name, { threads, isFull }] as const;
        for (const note of await page.evaluate((args) => runNamedScenario(...args), args))
          context.diagnostic(note);
      });
    }
  });
}

test(
  "a closed page's temporary file is removed by the next database, and an open page's is not",
  { timeout },
  async () => {
    const spill = async () => {
      const page = await openPage();
      const stream = await page.evaluateHandle(
        async ([url, sql]) => {
          const db = await ((await import(url)) as typeof import('dunlin')).open({ threads: 1 });
          await db.exec('SET force_spill = true');
          const stream = db.stream(sql);
          return { stream, rows: (await stream.next()).value?.rowCount ?? 0 };
        },
        ['/pkg/browser.js', `FROM ${shuffled(300_000)} ORDER BY text`],
      );
      return { page, stream };
    };
    const [lost, kept] = [await spill(), await spill()];
    const fileCount = () =>
      kept.page.evaluate(async () => {
        const folder = await (await navigator.storage.getDirectory()).getDirectoryHandle('.dunlin-temporary');
        const names = [];
        for await (const name of (folder as unknown as { keys(): AsyncIterable<string> }).keys())
          names.push(name);
        return names.length;
      });
    const openAnother = () =>
      kept.page.evaluate(async (url) => {
        const db = await ((await import(url)) as typeof import('dunlin')).open({ threads: 1 });
        await new Promise((resolve) => setTimeout(resolve, 200));
        await db.close();
      }, '/pkg/browser.js');

    assert.equal(await fileCount(), 2);
    await lost.page.close();
    await until('one file is left', () => openAnother().then(async () => (await fileCount()) === 1));
    const rows = await kept.stream.evaluate(async ({ stream, rows }) => {
      for await (const batch of stream) rows += batch.rowCount;
      return rows;
    });
    assert.equal(rows, 300_000);
    await until('no file is left', async () => (await fileCount()) === 0);
  },
);
