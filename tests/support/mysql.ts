// A real MySQL server of our own, in a temporary folder and on a loopback port.

import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { type Connection, createConnection } from 'mysql2/promise';
import { mysqld } from '../../scripts/toolchain.ts';
import { freePort } from './port.ts';

const START_MS = 180_000;

export class MysqlServer {
  readonly folder = mkdtempSync(join(tmpdir(), 'dunlin-mysql-'));
  readonly data = join(this.folder, 'data');
  private child?: ChildProcess;

  private constructor(
    readonly port: number,
    private readonly flags: string[],
  ) {
    process.on('exit', () => {
      this.child?.kill('SIGKILL');
      rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
    });
  }

  /** An empty server, or a copy of one that is not running. It has not been started. */
  static async create(flags: string[], original?: MysqlServer): Promise<MysqlServer> {
    const server = new MysqlServer(await freePort(), flags);
    if (original)
      cpSync(original.data, server.data, { recursive: true, filter: (it) => !it.endsWith('auto.cnf') });
    else await promisify(execFile)(mysqld(), [...server.arguments(), '--initialize-insecure']);
    return server;
  }

  get address() {
    return { host: '127.0.0.1', port: this.port, user: 'root' };
  }

  private arguments(): string[] {
    return [
      '--no-defaults',
      `--user=${userInfo().username}`,
      `--datadir=${this.data}`,
      `--log-error=${join(this.folder, 'mysqld.err')}`,
      `--socket=${join(this.folder, 'socket')}`,
      `--port=${this.port}`,
      '--bind-address=127.0.0.1',
      '--mysqlx=OFF',
      '--secure-file-priv=NULL',
      ...this.flags,
    ];
  }

  async start(): Promise<void> {
    const child = (this.child = spawn(mysqld(), this.arguments(), { stdio: 'ignore' }));
    for (
      const deadline = Date.now() + START_MS;
      child.exitCode === null && Date.now() < deadline;
      await sleep(100)
    ) {
      const connection = await this.connect().catch(() => {});
      if (connection) return connection.end();
    }
    throw new Error(`MySQL did not start:\n${readFileSync(join(this.folder, 'mysqld.err'), 'utf8')}`);
  }

  /** It takes several statements at a time, and gives dates and large numbers as texts. */
  async connect(): Promise<Connection> {
    const texts = { dateStrings: true, supportBigNumbers: true, bigNumberStrings: true, jsonStrings: true };
    const connection = await createConnection({
      ...this.address,
      ...texts,
      charset: 'utf8mb4',
      multipleStatements: true,
    });
    return connection.on('error', () => {});
  }

  async run<R = string[]>(sql: string): Promise<R[]> {
    const connection = await this.connect();
    const [rows] = await connection.query({ sql, rowsAsArray: true }).finally(() => connection.destroy());
    return rows as R[];
  }

  /** SIGTERM shuts it down, and SIGKILL is a crash. */
  async stop(signal: 'SIGTERM' | 'SIGKILL' = 'SIGKILL'): Promise<void> {
    if (this.child?.kill(signal)) await once(this.child, 'exit');
  }
}
