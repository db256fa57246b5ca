// Watching for the next message after an answer, in Node. A caller often asks again at once, and to sleep and
// wake in between costs as much as a small query.

import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import type { FromWorker, Port, ToWorker } from '../protocol.ts';

const WATCH_MS = 0.1;
/** After this long the event loop gets a turn, however fast the messages come. */
const TURN_MS = 4;
/** A watch in vain may have kept the caller from the core, so more and more are then left out, up to this many. */
const MAX_SKIPPED = 63;

export function lingeringPort(port: MessagePort): Port<ToWorker, FromWorker> {
  let hasAnswered = false;
  let penalty = 0;
  let toSkip = 0;

  function watch(): ToWorker | undefined {
    for (const end = performance.now() + WATCH_MS; performance.now() < end;) {
      const next = receiveMessageOnPort(port);
      if (!next) continue;
      penalty >>= 1;
      toSkip = 0;
      return next.message as ToWorker;
    }
    toSkip = penalty = Math.min(2 * penalty + 1, MAX_SKIPPED);
  }

  return {
    post(message, transfer) {
      port.postMessage(message, transfer);
      hasAnswered ||= message.kind === 'rows' && message.isLast;
    },
    listen(receive) {
      port.on('message', (message?: ToWorker) => {
        for (const end = performance.now() + TURN_MS; message;) {
          hasAnswered = false;
          receive(message);
          message = hasAnswered && performance.now() < end && toSkip-- <= 0 ? watch() : undefined;
        }
      });
    },
  };
}
