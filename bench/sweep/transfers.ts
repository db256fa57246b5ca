// The ways that rows leave an engine, by each one's API. Nothing here needs Node, so pages use it too.

import type { Database } from 'dunlin';

/**
 * The first four make that shape of a query's result. `insert` takes it out as Arrow and puts it into a new table
 * called `target`. `copy` runs a COPY TO `target`, which is kept in memory, where SQL can then read it.
 */
export type Transfer = 'objects' | 'arrays' | 'columns' | 'arrow' | 'insert' | 'copy';
export type Transfers = Record<Transfer, (sql: string, target: string) => Promise<unknown>>;

export const dunlinTransfers = (database: Database): Transfers => ({
  objects: async (sql) => (await database.query(sql)).rows,
  arrays: async (sql) => (await database.query(sql)).arrays(),
  columns: async (sql) => (await database.query(sql)).columns(),
  arrow: async (sql) => (await database.query(sql)).arrow(),
  insert: async (sql, target) => database.insert(target, (await database.query(sql)).arrow()),
  async copy(sql, target) {
    const chunks: Uint8Array[] = [];
    const write = (chunk: Uint8Array) => void chunks.push(chunk);
    await database.register(target, new WritableStream({ write }));
    await database.query(sql);
    const file = new Uint8Array(chunks.reduce((size, { length }) => size + length, 0));
    chunks.reduce((at, chunk) => (file.set(chunk, at), at + chunk.length), 0);
    await database.register(target, file);
  },
});

interface ArrowTable {
  schema: { fields: unknown[] };
  toArray(): { toJSON(): object; toArray(): unknown[] }[];
  getChildAt(column: number): (Iterable<unknown> & { nullCount: number; toArray(): unknown }) | null;
}

type Awaitable<T> = T | Promise<T>;

/** What DuckDB-Wasm's blocking and asynchronous APIs share. */
export interface PeerDatabase {
  registerFileBuffer(name: string, bytes: Uint8Array): Awaitable<void>;
  dropFile(name: string): unknown;
}

export interface PeerConnection {
  query(sql: string): Awaitable<ArrowTable>;
  useUnsafe(work: (bindings: { runQuery(id: number, sql: string): unknown }, id: number) => unknown): unknown;
  insertArrowTable(table: ArrowTable, options: { name: string }): Awaitable<void>;
}

export function peerTransfers(database: PeerDatabase, connection: PeerConnection): Transfers {
  return {
    objects: async (sql) => (await connection.query(sql)).toArray().map((row) => row.toJSON()),
    arrays: async (sql) => (await connection.query(sql)).toArray().map((row) => row.toArray()),
    async columns(sql) {
      const table = await connection.query(sql);
      const vectors = table.schema.fields.map((_, column) => table.getChildAt(column));
      // Its typed arrays do not show NULLs.
      return vectors.map((vector) => (vector?.nullCount ? [...vector] : vector?.toArray()));
    },
    arrow: (sql) => Promise.resolve(connection.useUnsafe((bindings, id) => bindings.runQuery(id, sql))),
    insert: async (sql, name) => connection.insertArrowTable(await connection.query(sql), { name }),
    async copy(sql, target) {
      await database.dropFile(target);
      await database.registerFileBuffer(target, new Uint8Array());
      // Or it would write to a temporary file on the disk.
      await connection.query(sql.replace(/\)$/, ', USE_TMP_FILE false)'));
    },
  };
}
