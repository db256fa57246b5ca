// insert, transactions and database files.

import { assert } from 'chai';
import type { Transaction } from 'dunlin';
import { assertFails, type Cases, rejection, scalar, sleep } from '../case.ts';

export const tables: Cases = {
  async 'insert makes a table of row objects, whose keys match by name'({ db }) {
    const at = new Date('2020-01-02T03:04:05.678Z');
    const written = await db.insert('my table', [
      { n: 1, text: 'é😀' },
      { text: null, big: 2n, n: 2.5 },
      { text: 'z', at, tags: ['a'] },
    ]);
    assert.equal(written.rowCount, 3);
    const { fields, rows } = await db.query('FROM "my table"');
    assert.deepEqual(
      fields.map(({ type }) => type),
      ['DOUBLE', 'VARCHAR', 'BIGINT', 'TIMESTAMP', 'VARCHAR[]'],
    );
    assert.deepEqual(rows, [
      { n: 1, text: 'é😀', big: null, at: null, tags: null },
      { n: 2.5, text: null, big: 2, at: null, tags: null },
      { n: null, text: 'z', big: null, at, tags: ['a'] },
    ]);
  },

  async 'insert takes typed arrays and Arrow'({ db }) {
    const columns = {
      a: Uint32Array.of(9, 1, 2 ** 32 - 1).subarray(1),
      b: Float32Array.of(0.5, -1),
      c: ['x', 'y'],
      d: [true, null],
    };
    await db.insert('t', columns);
    const result = await db.query('FROM t');
    assert.deepEqual(result.columns(), columns);
    await db.insert('copy', result.arrow());
    await db.insert('copy', result);
    assert.deepEqual((await db.query('FROM copy')).rows, [...result.rows, ...result.rows]);
    await assertFails(db.insert('t', { a: [1], c: ['x', 'y'] }), 'BINDING', /"c" has 2 values/);
    await assertFails(db.insert('t', Uint8Array.of(1, 2, 3)), 'FORMAT');
  },

  async "insert keeps a result's types, which Arrow does not have"({ db }) {
    const result =
      await db.query(`SELECT uuid() AS id, '{"a": 1}'::JSON AS document, 'b'::ENUM('a', 'b') AS label,
      1::HUGEINT << 100 AS wide, [{'the key': uuid()}, NULL] AS nested, MAP {1: uuid()} AS pairs`);
    await db.insert('typed', result);
    await db.insert('typed', result);
    const { fields, rows } = await db.query('FROM typed');
    assert.deepEqual(fields, result.fields);
    assert.deepEqual(rows, [...result.rows, ...result.rows]);
  },

  async 'insert rounds nothing, and is all or nothing'({ db }) {
    await db.exec('CREATE TABLE t (id INTEGER PRIMARY KEY, day DATE)');
    await db.insert('t', [{ id: 1, day: new Date('2020-01-02') }]);
    await db.insert('t', []);
    await assertFails(db.insert('t', [{ id: 2 }, { id: 10.6 }]), 'CONVERSION');
    await assertFails(db.insert('t', [{ id: 2, day: new Date('2020-01-02T10:00Z') }]), 'CONVERSION');
    await assertFails(db.insert('t', [{ id: 2 }, { id: 1 }]), 'CONSTRAINT');
    await assertFails(db.insert('t', [{ id: 2, nope: 1 }]), 'BINDING', /nope/);
    await assertFails(db.insert('t', [{ id: undefined }]), 'BINDING', /undefined/);
    await assertFails(db.query('INSERT INTO t (id) VALUES (?)', [10.6]), 'CONVERSION');
    assert.equal(await scalar(db.query('SELECT count(*) FROM t')), 1);
  },

  async 'overlapping writes apply in call order, and later reads see them'({ db }) {
    await db.exec('CREATE TABLE t AS SELECT 0::BIGINT AS n');
    const writes = [1, 2, 3, 4, 5].map((digit) => db.sql`UPDATE t SET n = n * 10 + ${digit}`);
    assert.equal(await scalar(db.query('FROM t')), 12345);
    assert.deepEqual(
      (await Promise.all(writes)).map(({ rowCount }) => rowCount),
      [1, 1, 1, 1, 1],
    );
  },

  async 'a transaction commits at once or rolls back, and db stays outside it'({ db }) {
    await db.exec('CREATE TABLE t (n INTEGER)');
    const values = async (on: Transaction) => (await on.query('FROM t ORDER BY n')).arrays().flat();
    let leaked: Transaction = db;
    const answer = await db.transaction(async (tx) => {
      leaked = tx;
      await tx.insert('t', [{ n: 1 }]);
      await db.insert('t', [{ n: 2 }]);
      assert.deepEqual([await values(tx), await values(db)], [[1], [2]]);
      return 'done';
    });
    assert.deepEqual([answer, await values(db)], ['done', [1, 2]]);
    await assertFails(values(leaked), 'ACCESS', /transaction has ended/);

    const failure = new Error('no');
    const undone = db.transaction(async (tx) => {
      await tx.exec('DELETE FROM t');
      throw failure;
    });
    assert.strictEqual(await rejection(undone), failure);
    assert.equal((await db.query('DELETE FROM t')).rowCount, 2);
  },

  async 'BEGIN spans calls on a connection, and not on db'({ db }) {
    await db.exec('BEGIN; CREATE TABLE t (n INTEGER); COMMIT');
    await rejection(db.exec('BEGIN; INSERT INTO t VALUES (1)'));
    const connection = db.connect();
    await connection.exec('BEGIN');
    await connection.exec('INSERT INTO t VALUES (2)');
    assert.deepEqual((await db.query('FROM t')).rows, []);
    await connection.exec('COMMIT');
    assert.deepEqual((await db.query('FROM t')).rows, [{ n: 2 }]);
  },

  async 'an aborted write either rejects and leaves nothing, or resolves'({ open, folder }) {
    const db = await open({ path: `${folder}/${crypto.randomUUID()}.dunlin` });
    await db.exec('CREATE TABLE t (n BIGINT)');
    let written = 0;
    for (let round = 0; round < 40; round++) {
      const controller = new AbortController();
      const write = db.query('INSERT INTO t FROM range(?)', [1 + (round % 8) * 20_000], {
        signal: controller.signal,
      });
      if (round % 5 > 0) await sleep((round % 5) - 1);
      controller.abort('stop');
      written += await write.then(
        ({ rowCount }) => rowCount,
        (reason) => (assert.equal(reason, 'stop'), 0),
      );
      assert.equal(await scalar(db.query('SELECT count(*) FROM t')), written);
    }
  },

  async 'a database file keeps its tables, and admits one opener'({ open, folder }) {
    const path = `${folder}/${crypto.randomUUID()}.dunlin`;
    const first = await open({ path });
    await first.exec('CREATE TABLE t AS SELECT i FROM range(100000) t(i)');
    await assertFails(open({ path }), 'IO', /\.dunlin.*already open/);
    await first.exec('DELETE FROM t WHERE i >= 70000');
    await first.close();
    assert.equal(await scalar((await open({ path })).query('SELECT sum(i) FROM t')), (69_999 * 70_000) / 2);
  },
};
