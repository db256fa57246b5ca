// A worker becomes the coordinator or a pool thread, by the first message it gets.

import { initSync } from 'dunlin:engine';
import { messageOf } from '../errors.ts';
import type { Call, ToWorker } from '../protocol.ts';
import { Coordinator } from './coordinator.ts';
import type { Host } from './host.ts';
import { joinPool } from './pool.ts';

export function serve(host: Host): void {
  let coordinator: Coordinator | undefined;
  let memory: WebAssembly.Memory | undefined;

  // The engine catches its panics, so what gets here is a trap, such as a stack overflow.
  const crash = (thrown: unknown) => {
    const message = `the engine stopped and the database is closed: ${messageOf(thrown)}`;
    host.post({ kind: 'crashed', error: { code: 'INTERNAL', message } });
  };

  function start({ id, module, settings }: Call & { kind: 'start' }) {
    try {
      const instance = initSync({ module, memory });
      coordinator = new Coordinator(host, instance.memory, settings, crash);
      host.post({ kind: 'done', id });
    } catch (thrown) {
      host.post({
        kind: 'failed',
        id,
        error: { code: 'INTERNAL', message: `could not start the engine: ${messageOf(thrown)}` },
      });
    }
  }

  host.listen((message: ToWorker) => {
    try {
      if (message.kind === 'share') memory = message.memory;
      else if (message.kind === 'start') start(message);
      else if (message.kind === 'join') joinPool(host, message);
      else coordinator?.receive(message);
    } catch (thrown) {
      crash(thrown);
    }
  });
}
