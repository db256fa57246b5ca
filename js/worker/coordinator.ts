// The coordinator's loop. It gives the engine short turns, and between them its event loop runs, so that
// I/O completes, aborts arrive and a small query overtakes a big one. With nothing to do it uses no CPU:
// a message, a finished read or a pool thread's signal starts the next turn.

import { Engine, signalAddress } from 'dunlin:engine';
import { toData } from '../errors.ts';
import type { Settings, ToCoordinator } from '../protocol.ts';
import type { Host } from './host.ts';
import { startPool } from './pool.ts';
import { Requests } from './requests.ts';
import { Statements } from './statements.ts';

/** Longer turns waste less on the event loop, and make aborts and small queries wait longer. */
const TURN_MS = 4;

export class Coordinator {
  private readonly engine: Engine;
  private readonly requests: Requests;
  private readonly statements: Statements;
  private isTurnDue = false;
  private isWaitingForSignal = false;
  private pool: 'unstarted' | 'starting' | 'running' = 'unstarted';
  private onPoolStarted?: () => void;

  constructor(
    private readonly host: Host,
    private readonly memory: WebAssembly.Memory,
    private readonly settings: Settings,
    private readonly crash: (thrown: unknown) => void,
  ) {
    this.engine = new Engine(
      settings.threads,
      settings.cores,
      settings.memoryLimit,
      crypto.getRandomValues(new BigUint64Array(1))[0],
    );
    this.requests = new Requests(host, this.engine, memory, settings.allow, (call) => this.later(call));
    this.statements = new Statements(host, this.engine);
  }

  receive(message: Exclude<ToCoordinator, { kind: 'share' | 'start' }>): void {
    switch (message.kind) {
      case 'statement':
        this.statements.start(message);
        break;
      case 'pull':
        this.statements.pull(message.id);
        break;
      case 'cancel':
        this.statements.cancel(message.id);
        break;
      case 'disconnect':
        this.statements.close(message.connection);
        this.engine.disconnect(message.connection);
        this.host.post({ kind: 'done', id: message.id });
        break;
      case 'connect':
        return this.engine.connect(message.connection, message.parent);
      case 'register':
        try {
          this.requests.register(message.name, message.source);
        } catch (thrown) {
          return this.host.post({ kind: 'failed', id: message.id, error: toData(thrown, 'IO') });
        }
        return this.host.post({ kind: 'done', id: message.id });
      case 'sourceReply':
        return this.requests.receive(message);
      case 'poolStarted':
        return this.onPoolStarted?.();
    }
    // An idle engine answers in the event that brought the message. A busy one lets other messages in first.
    if (!this.isTurnDue) this.turn();
  }

  private turn(): void {
    const start = performance.now();
    let hasMore = true;
    for (let elapsed = 0; hasMore && elapsed < TURN_MS; elapsed = performance.now() - start) {
      this.engine.run(TURN_MS - elapsed);
      this.requests.serve();
      this.statements.poll();
      hasMore = this.engine.isSignalled();
    }
    if (this.pool === 'unstarted' && this.engine.wantsPool()) this.startPool().catch(this.crash);
    if (hasMore) this.scheduleTurn();
    else if (this.pool === 'running') this.waitForSignal();
  }

  private scheduleTurn(): void {
    if (this.isTurnDue) return;
    this.isTurnDue = true;
    this.host.defer(this.deferredTurn);
  }

  private readonly deferredTurn = () => {
    this.isTurnDue = false;
    try {
      this.turn();
    } catch (thrown) {
      this.crash(thrown);
    }
  };

  private later(call: () => void): void {
    try {
      call();
      this.scheduleTurn();
    } catch (thrown) {
      this.crash(thrown);
    }
  }

  private waitForSignal(): void {
    if (this.isWaitingForSignal) return;
    this.isWaitingForSignal = true;
    const { value } = Atomics.waitAsync(new Int32Array(this.memory.buffer, signalAddress(), 1), 0, 0);
    void Promise.resolve(value).then(() => {
      this.isWaitingForSignal = false;
      this.scheduleTurn();
    });
  }

  /** The coordinator is one of the threads, and until the pool runs, the only one. */
  private async startPool(): Promise<void> {
    this.pool = 'starting';
    await startPool(this.settings.threads - 1, (workers, invitation) => {
      this.host.post({ kind: 'startPool', workers, invitation });
      return new Promise((resolve) => (this.onPoolStarted = resolve));
    });
    this.pool = 'running';
    this.engine.employPool();
    this.scheduleTurn();
  }
}
