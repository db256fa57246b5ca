// The workbench as an engine. Its clock runs from the key that starts a query to the frame that shows the whole answer.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, join } from 'node:path';
import type { Browser } from 'playwright-core';
import { root } from '../../scripts/shell.ts';
import { asText, literal } from '../../tests/support/answer.ts';
import { DuckDbSession } from '../../tests/support/duckdb.ts';
import { Driver } from '../../tests/www/driver.ts';
import type { Engine } from '../engines.ts';

const TIMED_RUN = `window.timedRun = new Promise((done) => addEventListener('keydown', ({ timeStamp }) => {
  const panels = document.querySelector('#panels');
  new MutationObserver(() => {
    if (panels.ariaBusy === 'false') requestAnimationFrame(() => done(performance.now() - timeStamp));
  }).observe(panels, { attributes: true });
}, { capture: true, once: true })); 0`;

function refuse(): never {
  throw new Error('The workbench only runs queries.');
}

export async function openWorkbench(browser: Browser): Promise<Engine> {
  const command = [join(root, 'pkg', 'cli.cjs'), 'ui', '--port=0'];
  const server = spawn(process.execPath, command, { stdio: ['ignore', 'pipe', 'inherit'] });
  process.on('exit', () => server.kill());
  const [url] = /http\S+/.exec(String(await once(server.stdout, 'data'))) ?? [''];
  const user = await Driver.open(await browser.newContext(), url);
  const { page } = user;
  const unopened: string[] = [];
  let elapsed = 0;

  async function query(sql: string): Promise<void> {
    for (const path of unopened.splice(0)) {
      await page.setInputFiles('#file-input', path);
      await user.card(basename(path)).waitFor({ state: 'attached' });
      await user.settled();
    }
    await user.type(sql);
    await page.keyboard.down('Control');
    await page.evaluate(TIMED_RUN);
    await page.keyboard.press('Enter');
    await page.keyboard.up('Control');
    const milliseconds = await page.evaluate<number>('window.timedRun');
    elapsed += milliseconds;
    const [error] = await user.texts('#panels .error');
    if (error) throw new Error(error);
  }

  await query('SET file_cache = false');
  return {
    name: 'workbench',
    isPeer: false,
    clock: () => elapsed,
    file(path) {
      unopened.push(path);
      return basename(path);
    },
    query,
    objects: refuse,
    program: refuse,
    prepare: refuse,
    transfer: refuse,
    async rows(sql, width) {
      const path = join(root, 'target', 'bench-download.parquet');
      await query(asText(sql, width));
      await user.download('Parquet', path);
      const reader = await DuckDbSession.open();
      return (await reader.answer(`FROM ${literal(path)}`).finally(() => reader.close())).rows;
    },
    async close() {
      await page.context().close();
      server.kill();
    },
  };
}
