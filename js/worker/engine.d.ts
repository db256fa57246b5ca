// The exports of src/wasm. At bundling time this name stands for one build's wasm-bindgen output.

declare module 'dunlin:engine' {
  type ErrorData = import('../errors.ts').ErrorData;
  type Work = import('../protocol.ts').Work;

  /** Bytes `offset` to `offset + length` of a file, and where in wasm memory they go or come from. */
  export interface Transfer {
    offset: number;
    length: number;
    address: number;
  }

  export type DatabaseRequest =
    | { operation: 'openDatabase'; path: string }
    | { operation: 'readDatabase' | 'writeDatabase'; transfer: Transfer }
    | { operation: 'truncateDatabase'; size: number }
    | { operation: 'syncDatabase' | 'closeDatabase' };

  export type ExportRequest = { operation: 'export'; id: number; name: string } & (
    { step: 'create' | 'commit' | 'abort' | 'release' } | { step: 'write'; transfer: Transfer }
  );

  export type TemporaryRequest =
    { operation: 'readTemporary' | 'writeTemporary'; transfer: Transfer } | { operation: 'removeTemporary' };

  export type HostRequest = { ticket: number } & (
    | { operation: 'stat' | 'list'; name: string }
    | ExportRequest
    | { operation: 'read'; name: string; version: string; transfer: Transfer }
    | DatabaseRequest
    | TemporaryRequest
  );

  /** What a statement has produced since it was last polled. */
  export interface Chunk {
    /** Present once, with `schemaLength` bytes of Arrow schema at the start of `bytes`. */
    fields?: string;
    schemaLength: number;
    bytes: Uint8Array<ArrayBuffer>;
    rowCount: number;
    rowsAffected?: number;
    isDone: boolean;
    tookEffect: boolean;
  }

  export class Engine {
    constructor(threads: number, cores: number, memoryLimit: number, randomSeed: bigint);
    /** With a parent, the connection is for a transaction, and shares the parent's settings and tables. */
    connect(connection: number, parent?: number): void;
    disconnect(connection: number): void;
    /** These two throw an `ErrorData`. */
    start(id: number, connection: number, work: Work, isStream: boolean): void;
    poll(id: number): Chunk | undefined;
    progress(id: number): number;
    /** False if it is too late, because the statement is committing: then poll it to its end. */
    cancel(id: number): boolean;
    /** Forgets a statement, which cancels it if it is not done. */
    finish(id: number): void;
    /** Clears the signal and runs tasks, for at most about this long. */
    run(milliseconds: number): void;
    /** Whether there is something to do at once: tasks to run, requests to take or output to poll. */
    isSignalled(): boolean;
    takeRequests(): HostRequest[];
    /** `size` and `version` answer the requests that ask for them. A list is a `version` of names, each ended by NUL. */
    completeRequest(ticket: number, size?: number, version?: string, local?: string): void;
    failRequest(ticket: number, code: ErrorData['code'], message: string): void;
    /** Whether a statement has been large enough to use more threads. */
    wantsPool(): boolean;
    /** Only in the build with threads: puts every pool thread to work. */
    employPool(): void;
  }

  /** The address of a word that is not zero while the coordinator has something to do. */
  export function signalAddress(): number;

  /** Its asynchronous twin looks at `Request`, for which Node loads all of `fetch`. */
  export function initSync(options: {
    module: WebAssembly.Module;
    memory?: WebAssembly.Memory;
    thread_stack_size?: number;
  }): { memory: WebAssembly.Memory };

  /** From wasm-bindgen-rayon, only in the build with threads. */
  export function initThreadPool(workers: number): Promise<void>;
  export function wbg_rayon_start_worker(receiver: number): void;
}
