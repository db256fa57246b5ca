// Starts rayon's threads on either host. wasm-bindgen-rayon's own helper works only in browsers, so the
// bundler gives it the `startWorkers` below instead.

import * as bindings from 'dunlin:engine';
import type { PoolInvitation } from '../protocol.ts';
import type { Host } from './host.ts';

/** As much as scripts/wasm.ts gives the coordinator, since any thread may run any task. */
const STACK_BYTES = 4 << 20;

interface PoolBuilder {
  numThreads(): number;
  receiver(): number;
  build(): void;
}

let recruit: (workers: number, invitation: PoolInvitation) => Promise<void>;

/** Called by the engine, from within `initThreadPool`. */
export async function startWorkers(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  builder: PoolBuilder,
): Promise<void> {
  await recruit(builder.numThreads(), { kind: 'join', module, memory, receiver: builder.receiver() });
  builder.build();
  // The threads may not have read their channel yet, and it is freed with the builder.
  builders.push(builder);
}

const builders: PoolBuilder[] = [];

/** `invite` must resolve once that many workers have joined. */
export function startPool(workers: number, invite: typeof recruit): Promise<void> {
  recruit = invite;
  return bindings.initThreadPool(workers);
}

/** Makes this worker a pool thread. It never comes back to its event loop. */
export function joinPool(host: Host, { module, memory, receiver }: PoolInvitation): void {
  bindings.initSync({ module, memory, thread_stack_size: STACK_BYTES });
  host.post({ kind: 'joined' });
  bindings.wbg_rayon_start_worker(receiver);
}
