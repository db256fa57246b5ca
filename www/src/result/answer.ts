// The result on show, and how SQL can get at it again, to sort, chart or download it.

import type { Connection } from 'dunlin';
import type { Engine } from '../engine.ts';
import { quoted } from '../sql/names.ts';
import type { Statement } from '../sql/script.ts';
import type { Rows } from './rows.ts';

export interface Order {
  column: number;
  isDescending: boolean;
}

/** `from` can follow FROM on `connection`. Its columns are named by `columnName`, since their own may repeat. */
export interface ResultSource {
  connection: Connection;
  from: string;
}

export const columnName = (column: number) => `c${column}`;

export const orderClause = (order?: Order) =>
  order ? `ORDER BY result.${columnName(order.column)}${order.isDescending ? ' DESC' : ''}` : '';

export class Answer {
  /** Whether `rows` holds them all: the query has ended, and was neither cancelled nor cut short. */
  isWhole = false;
  /** As the user has sorted the table. */
  order?: Order;
  private copy?: Promise<Connection>;
  /** One for each batch that is in the copy, or on its way. */
  private readonly inserts: (Promise<unknown> | undefined)[] = [];
  private users = 0;
  private isReleased = false;

  constructor(
    private readonly engine: Engine,
    readonly statement: Statement,
    readonly rows: Rows,
  ) {}

  /**
   * The rows on show go back into the engine where they can, so that a chart or download agrees with the table
   * even if the query is slow or random, or its tables have changed. Otherwise the query runs again.
   */
  async use<T>(signal: AbortSignal, work: (source: ResultSource) => Promise<T>): Promise<T> {
    const { fields } = this.rows;
    const alias = `AS result(${fields.map((_, column) => columnName(column)).join(', ')})`;
    const names = new Set(fields.map(({ name }) => name.toLowerCase().replace(/:\d+$/, '')));
    if (!this.isWhole || names.size < fields.length) {
      if (!this.statement.isQuery)
        throw new Error('that would run this statement again, and it is not a query');
      return work({ connection: this.engine.connection, from: `(${this.statement.sql}) ${alias}` });
    }
    this.users++;
    try {
      return await work({ connection: await this.copyRows(signal), from: `temp.result ${alias}` });
    } finally {
      this.users--;
      if (this.isReleased) this.release();
    }
  }

  /** Frees the engine's copy, once any download has ended. */
  release(): void {
    this.isReleased = true;
    if (this.users === 0) void this.copy?.then((connection) => connection.close());
  }

  /** A copy that was stopped goes on from there for whoever needs it next. */
  private async copyRows(signal: AbortSignal): Promise<Connection> {
    const connection = await (this.copy ??= this.createTable());
    for (const [at, batch] of this.rows.batches.entries()) {
      signal.throwIfAborted();
      await (this.inserts[at] ??= connection.insert('temp.result', batch).catch((error: unknown) => {
        this.inserts[at] = undefined;
        throw error;
      }));
    }
    return connection;
  }

  /** A connection of its own keeps the table out of the user's sight and transactions. */
  private async createTable(): Promise<Connection> {
    const connection = this.engine.database.connect();
    // Arrow alone would lose some types, such as UUID.
    const columns = this.rows.fields.map(
      ({ name, type }) => `${quoted(name)} ${type.replaceAll('"NULL"', 'INTEGER')}`,
    );
    try {
      await connection.exec(`CREATE TEMP TABLE result (${columns.join(', ')})`);
      return connection;
    } catch (error) {
      this.copy = undefined;
      await connection.close();
      throw error;
    }
  }
}
