// A worker's entry in Node.

import { availableParallelism } from 'node:os';
import { type MessagePort, parentPort, receiveMessageOnPort } from 'node:worker_threads';
import { openLockedFile } from '../io/locked-file.ts';
import { TemporaryFolder } from '../io/temporary-folder.ts';
import { nodeFileSystem, readLocalFile } from '../io/paths.ts';
import type { ToWorker } from '../protocol.ts';
import { serve } from './serve.ts';

/** How long the thread watches for another message after an answer. On one core it would only delay the caller. */
const LINGER_MS = availableParallelism() > 1 ? 0.15 : 0;
/** After this long the event loop gets a turn, however fast the messages come. */
const MAX_LINGER_MS = 4;

const port = parentPort as MessagePort;

Object.assign(globalThis, { readLocalFile });

/** When a statement was last answered in full. */
let answeredAt = -Infinity;

/** A caller often asks again at once, and to sleep and wake in between costs as much as a small query. */
function receiveAndLinger(receive: (message: ToWorker) => void, first: ToWorker): void {
  const end = performance.now() + MAX_LINGER_MS;
  receive(first);
  while (performance.now() < Math.min(end, answeredAt + LINGER_MS)) {
    const next = receiveMessageOnPort(port);
    if (!next) continue;
    answeredAt = -Infinity;
    receive(next.message as ToWorker);
  }
}

serve({
  post(message, transfer) {
    port.postMessage(message, transfer);
    if (message.kind === 'rows' && message.isLast) answeredAt = performance.now();
  },
  listen: (receive) => port.on('message', (message: ToWorker) => receiveAndLinger(receive, message)),
  // A MessageChannel would starve the parent's messages here.
  defer: setImmediate,
  openDatabaseFile: openLockedFile,
  temporary: new TemporaryFolder(),
  fileSystem: nodeFileSystem,
});
