// Every message between the caller's thread and the workers. A small query is one message each way.

import type { ErrorData } from './errors.ts';
import type { ExportCall } from './io/exports.ts';
import type { FileState } from './io/source.ts';

/** The package's types must compile without the DOM library, which is the one that declares `WebAssembly`. */
type Wasm<Name extends string> = typeof globalThis extends {
  WebAssembly: Record<Name, { prototype: infer T }>;
}
  ? T
  : object;
export type WasmModule = Wasm<'Module'>;
type WasmMemory = Wasm<'Memory'>;

/** How a SQL type lies in an Arrow record batch. It mirrors `Layout` in src/wasm/output.rs. */
export interface SqlType {
  kind:
    | 'null'
    | 'boolean'
    | `int${8 | 16 | 32 | 64 | 128}`
    | `uint${8 | 16 | 32 | 64}`
    | `float${32 | 64}`
    | 'decimal'
    | 'text'
    | 'blob'
    | 'date'
    | 'time'
    | 'timestamp'
    | 'timestampTz'
    | 'interval'
    | 'list'
    | 'struct'
    | 'map';
  /** Digits after the point, of a decimal or of a time's seconds. */
  scale: number;
  /** A struct's members, or the one element of a list or map. */
  members: FieldData[];
}

export interface FieldData {
  name: string;
  type: string;
  layout: SqlType;
}

export interface ResultData {
  /** A `FieldData[]` as JSON. */
  fields: string;
  /** Arrow IPC messages: the schema, then record batches. */
  chunks: Uint8Array<ArrayBuffer>[];
  rowCount: number;
  rowsAffected?: number;
}

/** A value going in. It mirrors `Input` in src/wasm/input.rs. */
export type Input =
  | 'null'
  | { boolean: boolean }
  | { integer: bigint }
  | { bigint: bigint }
  | { double: number }
  | { decimal: [unscaled: bigint, scale: number] }
  | { text: string }
  | { blob: Uint8Array }
  | { instant: number }
  | { list: Input[] }
  | { struct: [string, Input][] }
  | { map: [Input, Input][] };

export type SourceData =
  | { kind: 'blob'; blob: Blob }
  /** A file that is growing may be read up to the size that it had. */
  | { kind: 'path'; path: string; isGrowing?: boolean }
  | { kind: 'url'; url: string; headers: [string, string][] }
  /** Bytes and a custom `fetch` cannot be posted, so the caller's thread reads them for the worker. */
  | { kind: 'caller' }
  /** A target for COPY TO, which the caller's thread writes. */
  | { kind: 'stream' };

export interface Settings {
  threads: number;
  /** With more threads than this, one that spins takes a core from one that works. */
  cores: number;
  memoryLimit: number;
  allow?: string[];
}

/** A column going in. It mirrors `Column` in src/wasm/table.rs. `validity` has a byte for each row. */
export type ColumnInput =
  /** The bytes of a typed array. A `boolean` is a byte, and a `timestamp` is milliseconds as a double. */
  | { numbers: { kind: SqlType['kind']; bytes: Uint8Array; validity?: Uint8Array } }
  /** All values joined, and the length of each in UTF-16 units, as the bytes of a `Uint32Array`. */
  | { texts: { joined: string; lengths: Uint8Array; validity?: Uint8Array } }
  | { values: Input[] };

export type TableInput =
  { arrow: [stream: Uint8Array, sqlTypes: string[]] } | { columns: [name: string, ColumnInput][] };

export type SqlWork = [sql: string, parameters: [name: string, Input][]];

/** This and the next mirror src/wasm/replica.rs. */
export interface ReplayOptions {
  workers?: number;
  mode: string;
  until?: { position: [file: string | undefined, offset: number] } | { gtid: string } | { time: number };
  include?: readonly string[];
  exclude?: readonly string[];
}

export type ReplayInput =
  | { script: string }
  | { files: [registered: string, name: string | undefined][] }
  | { bytes: Uint8Array }
  | 'end';

/** It mirrors `Work` in src/wasm/work.rs. A script keeps no rows. */
export type Work =
  | { query: SqlWork }
  | { script: SqlWork }
  | { insert: [table: string, TableInput] }
  | { attach: string }
  | { replay: [id: number, ReplayOptions] }
  | { feed: [id: number, ReplayInput] }
  | 'detachReplica'
  | 'detach';

export interface Statement {
  kind: 'statement';
  id: number;
  connection: number;
  work: Work;
  /** A stream gives one batch now, and one for each `pull`. */
  isStream: boolean;
  reportProgress: boolean;
}

export type SourceCall =
  | ExportCall
  | { name: string; operation: 'stat' }
  | { name: string; operation: 'read'; version: string; offset: number; length: number };

/** The messages that get one `Reply` with the same `id`. */
export type Call =
  | { kind: 'start'; id: number; module: WasmModule; settings: Settings }
  | Statement
  | { kind: 'pull'; id: number }
  | { kind: 'register'; id: number; name: string; source: SourceData | null }
  | { kind: 'disconnect'; id: number; connection: number };

export type ToCoordinator =
  | Call
  /** Comes before `start`, in the build with threads. */
  | { kind: 'share'; memory: WasmMemory }
  | { kind: 'cancel'; id: number }
  | { kind: 'connect'; connection: number; parent?: number }
  | { kind: 'poolStarted' }
  | { kind: 'sourceReply'; ticket: number; value?: FileState | Uint8Array; error?: ErrorData };

export type Reply =
  | { kind: 'done'; id: number }
  | { kind: 'rows'; id: number; data: ResultData; isLast: boolean; tookEffect: boolean }
  | { kind: 'cancelled'; id: number }
  | { kind: 'failed'; id: number; error: ErrorData };

/** What a pool worker needs to join the coordinator's instance. */
export interface PoolInvitation {
  kind: 'join';
  module: WasmModule;
  memory: WasmMemory;
  /** The address of the channel on which rayon hands out its threads. */
  receiver: number;
}

export type FromWorker =
  | Reply
  | { kind: 'progress'; id: number; fraction: number }
  | { kind: 'sourceCall'; ticket: number; call: SourceCall }
  | { kind: 'startPool'; workers: number; invitation: PoolInvitation }
  | { kind: 'joined' }
  /** The instance trapped, and nothing in it can be trusted any more. */
  | { kind: 'crashed'; error: ErrorData };

export type ToWorker = ToCoordinator | PoolInvitation;

/** One end of a worker's message channel, on either host. */
export interface Port<Incoming, Outgoing> {
  post(message: Outgoing, transfer?: ArrayBuffer[]): void;
  listen(receive: (message: Incoming) => void): void;
}
