// One connection to the server. Its errors keep only a message and a number, so that no option, and so no
// password, travels with them.

import type { Socket } from 'node:net';
import mysql, { type Connection, type ConnectionOptions, type FieldPacket } from 'mysql2';
import { messageOf } from '../errors.ts';
import { DunlinError } from '../node.ts';

/** A `mysql://` URL, or mysql2's options. */
export type Address = string | ConnectionOptions;

/** Too many connections, shutting down, an interrupted query, and the ways in which a connection is killed. */
const TRANSIENT = [1040, 1053, 1152, 1158, 1159, 1160, 1161, 1317, 3169, 4031];
/** A connection's end has one of these codes, or the system's own with a negative number. */
const LOST = [undefined, 'PROTOCOL_CONNECTION_LOST', 'ETIMEDOUT', 'ECONNREFUSED', 'ECONNRESET', 'EPIPE'];
const DENIED = [1044, 1045, 1142, 1143, 1227];

export class ServerError extends DunlinError {
  /** Whether trying again may help. */
  readonly isTransient: boolean;

  constructor(thrown: unknown) {
    const { errno = 0, code, sqlState } = thrown as { errno?: number; code?: string; sqlState?: string };
    super(DENIED.includes(errno) ? 'ACCESS' : 'IO', `MySQL: ${messageOf(thrown) || code}`);
    this.isTransient = errno < 0 || (!sqlState && LOST.includes(code)) || TRANSIENT.includes(errno);
  }
}

export const quoteName = (name: string) => `\`${name.replaceAll('`', '``')}\``;

export class Session {
  private constructor(readonly connection: Connection) {}

  /** Values come as texts wherever a number or a `Date` could lose something. Aborting `signal` ends it. */
  static async open(address: Address, signal: AbortSignal): Promise<Session> {
    signal.throwIfAborted();
    const options = typeof address === 'string' ? { uri: address } : address;
    // Such a password would end the URL's host early, and part of it would be looked up and shown as one.
    if (/\/\/[^/?#]*([/#][^?]*|\?[^=]*)@/.test(options.uri ?? ''))
      throw new DunlinError(
        'BINDING',
        'a /, ? or # in the password of a mysql:// URL must be percent-encoded',
      );
    let connection: Connection;
    try {
      connection = mysql.createConnection({
        ...options,
        charset: 'utf8mb4',
        timezone: 'Z',
        supportBigNumbers: true,
        jsonStrings: true,
        multipleStatements: false,
        debug: false,
      });
    } catch {
      throw new DunlinError('BINDING', "connection must be a mysql:// URL, or mysql2's options");
    }
    // Whatever is waiting gets the error too.
    connection.on('error', () => {});
    const session = new Session(connection);
    const close = () => session.close();
    signal.addEventListener('abort', close);
    session.socket.once('close', () => signal.removeEventListener('abort', close));
    try {
      await session.rows("SET time_zone = '+00:00'");
    } catch (thrown) {
      session.close();
      throw thrown;
    }
    return session;
  }

  get socket(): Socket {
    return (this.connection as unknown as { stream: Socket }).stream;
  }

  /** With `values`, even none, the server prepares the statement and binds them. */
  run(sql: string, values?: unknown[]): Promise<[rows: unknown[][], fields: FieldPacket[]]> {
    return new Promise((resolve, reject) => {
      const settle = (error: unknown, rows: unknown, fields?: FieldPacket[]) =>
        error ? reject(new ServerError(error)) : resolve([fields ? (rows as unknown[][]) : [], fields ?? []]);
      if (values) this.connection.execute({ sql, values, rowsAsArray: true }, settle);
      else this.connection.query({ sql, rowsAsArray: true }, settle);
    });
  }

  async rows<R = string[]>(sql: string): Promise<R[]> {
    return (await this.run(sql))[0] as R[];
  }

  /** Fails whatever is waiting on it. */
  close(): void {
    this.socket.destroy(new Error('the connection was closed'));
  }
}
