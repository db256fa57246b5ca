// Following a real MySQL server.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { DunlinError, open } from 'dunlin';
import { follow } from 'dunlin/mysql';
import { MysqlServer } from '../support/mysql.ts';
import { assertSameTables, type ServerTable } from './compare.ts';
import { CHANGES, SETUP, UNFOLLOWABLE } from './workload.ts';

/** A follower retries for ever, so a fault would otherwise hang. */
const timeout = 300_000;
const PASSWORD = 'hunter-2-secret';

const server = await MysqlServer.create([
  '--performance-schema=OFF',
  '--innodb-flush-log-at-trx-commit=2',
  '--sync-binlog=0',
]);
await server.start();
after(() => server.stop());
await server.run(`CREATE USER follower IDENTIFIED BY '${PASSWORD}';
  GRANT SELECT, RELOAD, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO follower; ${SETUP}`);
const connection = `mysql://follower:${PASSWORD}@127.0.0.1:${server.port}?allowPublicKeyRetrieval=true`;

async function serverTables(): Promise<Map<string, ServerTable>> {
  const tables = new Map<string, ServerTable>();
  for (const [table] of await server.run('SHOW TABLES FROM app')) {
    const columns = await server.run(`SHOW COLUMNS FROM app.${table}`);
    const exact = ([name, type]: string[]) =>
      /^(bit|int)/.test(type)
        ? `${name} + 0`
        : /^float/.test(type)
          ? `${name} + 0e0`
          : /^binary/.test(type)
            ? `LOWER(HEX(${name}))`
            : name;
    const [, rows] = await server.run<string[][]>(
      `SET time_zone = '+00:00'; SELECT ${columns.map(exact).join()} FROM app.${table}`,
    );
    tables.set(`app.${table}`, { columns: columns.map(([name]) => name), rows });
  }
  return tables;
}

/** Moves money about until it is stopped, through restarts of the server. */
async function transfer(seed: number, signal: AbortSignal): Promise<void> {
  for (let step = seed; !signal.aborted; await sleep(5)) {
    const [from, to] = [(step * 7) % 100, (step++ * 13 + 1) % 100];
    const sql = `BEGIN; UPDATE app.accounts SET balance = balance - 1.25 WHERE id = ${from};
      UPDATE app.accounts SET balance = balance + 1.25 WHERE id = ${to}; INSERT INTO app.transfers (amount) VALUES (${step}); COMMIT`;
    await server.run(sql).catch(() => sleep(100));
  }
}

test(
  'ends with equal tables through writes, DDL, a killed follower and restarts of the server',
  { timeout },
  async (t) => {
    const path = join(server.folder, 'replica.dunlin');
    const writing = new AbortController();
    t.after(() => writing.abort());
    const writers = [0, 1000, 2000].map((seed) => transfer(seed, writing.signal));

    const script = fileURLToPath(new URL('follower.ts', import.meta.url));
    const child = spawn(process.execPath, ['--import=tsx', script, path, connection], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    t.after(() => child.kill('SIGKILL'));
    const exit = once(child, 'exit');
    await Promise.race([once(child.stdout, 'data'), exit]);
    await server.run(
      'ALTER TABLE app.transfers ADD note VARCHAR(9) DEFAULT "none"; FLUSH BINARY LOGS; DO SLEEP(0.5)',
    );
    child.kill('SIGKILL');
    assert.deepEqual(await exit, [null, 'SIGKILL']);

    const db = await open({ path, threads: 2 });
    t.after(() => db.close());
    let retries = 0;
    const replica = await follow(db, { connection, onRetry: () => retries++ });
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      if (signal === 'SIGTERM') await server.run(CHANGES);
      await replica.caughtUp();
      assert.deepEqual((await replica.query('SELECT sum(balance) AS total FROM app.accounts')).rows, [
        { total: 10_000 },
      ]);
      await server.stop(signal);
      await server.start();
      await sleep(300);
    }
    writing.abort();
    await Promise.all(writers);
    await replica.caughtUp();
    assert.ok(retries >= 2);
    await assertSameTables(db, await serverTables());
    await server.run('FLUSH BINARY LOGS');
    await replica.caughtUp();
    await replica.stop();
    await replica.done;
    assert.ok(!readFileSync(path).includes(PASSWORD));
  },
);

test('the server answers what the replica lacks, and only reads', { timeout }, async (t) => {
  const db = await open({ threads: 2 });
  t.after(() => db.close());
  const replica = await follow(db, {
    connection,
    include: ['app.accounts', 'app.kinds.n'],
    exclude: ['*.*.balance'],
  });
  t.after(() => replica.stop());
  const ask = async (sql: string) => {
    const { answeredBy, rows } = await replica.query(sql, [5], { fallback: sql });
    return [answeredBy, ...rows];
  };
  assert.deepEqual(await ask('SELECT count(*) AS n FROM app.accounts WHERE id < ?'), ['replica', { n: 5 }]);
  assert.deepEqual(await ask('SELECT sum(balance) AS n FROM app.accounts WHERE id <> -?'), [
    'server',
    { n: 10_000 },
  ]);
  await assert.rejects(ask('DELETE FROM app.transfers WHERE id = ?'), { message: /READ ONLY|denied/ });
  await assert.rejects(replica.query('SELECT balance FROM app.accounts'), { code: 'BINDING' });
  await replica.stop();
});

test('names a setting that must change, and never the password', { timeout }, async (t) => {
  const db = await open({ threads: 2 });
  t.after(() => db.close());
  await server.run('SET GLOBAL binlog_format = MIXED');
  await assert.rejects(follow(db, { connection }), { code: 'UNSUPPORTED', message: /binlog_format = ROW/ });
  await server.run('SET GLOBAL binlog_format = ROW');
  for (const wrong of [connection.replace('follower', 'nobody'), connection.replace('127.0.0.1', '[')]) {
    const isClean = (error: unknown) => error instanceof DunlinError && !inspect(error).includes(PASSWORD);
    await assert.rejects(follow(db, { connection: wrong }), isClean);
  }
});

test('refuses a URL whose password would be taken for its host', { timeout }, async (t) => {
  const db = await open({ threads: 1 });
  t.after(() => db.close());
  for (const mark of '/?#') {
    const cut = connection.replace(PASSWORD, `a@127.0.0.1:${server.port}${mark}b`);
    await assert.rejects(follow(db, { connection: cut }), { code: 'BINDING', message: /percent-encoded/ });
  }
});

test('refuses a choice of tables that the user cannot see in full', { timeout }, async (t) => {
  const db = await open({ threads: 1 });
  t.after(() => db.close());
  await server.run(`CREATE DATABASE Open; CREATE TABLE Open.t (id INT); CREATE USER narrow;
    GRANT RELOAD, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO narrow;
    GRANT SELECT ON app.accounts TO narrow; GRANT SELECT ON Open.* TO narrow`);
  const narrow = { ...server.address, user: 'narrow' };
  for (const include of [undefined, ['app.*'], ['app.transfers'], ['o*.t']])
    await assert.rejects(follow(db, { connection: narrow, include }), {
      code: 'ACCESS',
      message: /grant SELECT/,
    });
  const replica = await follow(db, { connection: narrow, include: ['APP.accounts', 'open.*', 'open.later'] });
  await replica.stop();
  assert.equal((await db.query('FROM app.accounts')).rowCount, 100);
});

test('stops at a change that the log does not tell', { timeout }, async (t) => {
  const db = await open({ threads: 2 });
  t.after(() => db.close());
  for (const [index, [sql, message]] of UNFOLLOWABLE.entries()) {
    await server.run(`CREATE DATABASE s${index}; USE s${index};
      CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITION BY HASH (id) PARTITIONS 2; INSERT INTO t VALUES (2, 300)`);
    const replica = await follow(db, { connection, include: [`s${index}.*`] });
    const stopped = assert.rejects(replica.done, { message });
    await server.run(`USE s${index}; SET sql_mode = ''; INSERT INTO t VALUES (3, 3); ${sql}`);
    await stopped;
    await assert.rejects(replica.query('SELECT 1'), { message });
    assert.deepEqual((await db.query(`FROM s${index}.t ORDER BY id`)).arrays(), [
      [2, 300],
      [3, 3],
    ]);
    await db.detachReplica();
  }
});
