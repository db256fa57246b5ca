// Drives Firefox and WebKit through the W3C WebDriver protocol. Playwright drives only its own builds of them.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../scripts/shell.ts';
import { firefox, webkit } from '../../scripts/toolchain.ts';
import { freePort } from './port.ts';

const START_TIMEOUT_MS = 60_000;

export interface Page {
  goto(url: string): Promise<unknown>;
  /** Awaits a JavaScript expression in the page. Its value must be JSON. */
  evaluate<T>(expression: string): Promise<T>;
  close(): Promise<void>;
}

async function command<T>(method: string, url: string, body?: object): Promise<T> {
  const response = await fetch(url, {
    method,
    headers: { 'content-type': 'application/json' },
    body: body && JSON.stringify(body),
  });
  const { value } = (await response.json()) as { value: T };
  if (!response.ok) throw new Error(`WebDriver: ${JSON.stringify(value)}`);
  return value;
}

async function startSession(
  program: string,
  capabilities: object,
  env: Environment,
  display?: ChildProcess,
): Promise<Page> {
  const port = await freePort();
  // A group of its own, so that a browser which hangs ends with its driver.
  const driver = spawn(program, [`--port=${port}`], { env, stdio: 'ignore', detached: true });
  const stop = () => {
    process.off('exit', stop);
    display?.kill();
    if (driver.pid && driver.exitCode === null) process.kill(-driver.pid, 'SIGKILL');
  };
  process.on('exit', stop);

  const origin = `http://127.0.0.1:${port}`;
  let session: string;
  try {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!(await fetch(`${origin}/status`).catch(() => Date.now() > deadline))) await sleep(50);
    const alwaysMatch = { ...capabilities, timeouts: { script: 120_000 } };
    const { sessionId } = await command<{ sessionId: string }>('POST', `${origin}/session`, {
      capabilities: { alwaysMatch },
    });
    session = `${origin}/session/${sessionId}`;
  } catch (error) {
    stop();
    throw error;
  }
  return {
    async goto(url) {
      await command('POST', `${session}/url`, { url });
      // WebKit's driver may answer before the page has loaded.
      const script = `return location.href === arguments[0] && document.readyState === 'complete'`;
      while (!(await command('POST', `${session}/execute/sync`, { script, args: [url] }))) await sleep(50);
    },
    async evaluate<T>(expression: string) {
      const script = `(async () => ${expression})().then(
        (value) => ({ value }),
        (thrown) => ({ failure: thrown + '\\n' + thrown?.stack }),
      ).then(arguments[0]);`;
      const outcome = await command<{ value: T; failure?: string }>('POST', `${session}/execute/async`, {
        script,
        args: [],
      });
      if (outcome.failure) throw new Error(outcome.failure);
      return outcome.value;
    },
    close: () => command<void>('DELETE', session).finally(stop),
  };
}

export function openFirefox(): Promise<Page> {
  const { browser, driver } = firefox();
  return startSession(
    driver,
    { 'moz:firefoxOptions': { binary: browser, args: ['-headless'] } },
    process.env,
  );
}

/** WebKitGTK passes shared memory to workers only when it is told to. Safari always does. */
export async function openWebKit({ sharesMemory }: { sharesMemory: boolean }): Promise<Page> {
  const { driver, display } = webkit();
  const server = spawn(display, ['-displayfd', '1', '-nolisten', 'tcp'], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const [number] = (await once(server.stdout, 'data')) as [Buffer];
  const env = {
    ...process.env,
    DISPLAY: `:${number.toString().trim()}`,
    ...(sharesMemory && { JSC_useSharedArrayBuffer: '1' }),
  };
  return startSession(driver, {}, env, server);
}
