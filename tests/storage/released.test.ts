// A file that release 0.1.0 (commit 636b36b) wrote and never closed. It has what the storage crate's own fixture
// leaves to the layers above: SQL in definitions, and a replica that is part of the way through a log.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { open } from 'dunlin';
import { assertFails } from '../api/case.ts';
import { temporaryFolder } from '../api/fixture.ts';

const folder = temporaryFolder();
const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}`, import.meta.url));

test('a file of release 0.1.0 opens whole, and its replica goes on', async (t) => {
  const path = join(folder, 'released.dunlin');
  writeFileSync(path, gunzipSync(fixture('0.1.0.dunlin.gz')));
  const db = await open({ path, threads: 1 });
  t.after(() => db.close());
  const rows = async (sql: string) => (await db.query(sql, [], { exact: true })).arrays();

  assert.deepEqual(await rows('SELECT count(*), sum(n) FROM doubled'), [[200n, 40200n]]);
  await db.exec('INSERT INTO notes (id) VALUES (201)');
  assert.deepEqual(await rows('FROM notes WHERE id >= 200 ORDER BY id'), [
    [200, 'sad', { k: '00000000-0000-0000-0000-000000000007', v: ['2020-01-02', null] }],
    [201, 'glad', null],
  ]);
  assert.deepEqual(await rows(`SELECT 'sad'::mood < 'glad'::mood`), [[true]]);
  for (const id of [0, 1]) await assertFails(db.exec(`INSERT INTO notes (id) VALUES (${id})`), 'CONSTRAINT');

  // The rest of the log commits a prepared XA transaction, relies on defaults, cascades, and drops `Gone`
  // as a server that folds names spells it. The rows are those that the server reported.
  await assertFails(db.exec('DELETE FROM shop.orders'), 'ACCESS');
  assert.equal((await db.applyBinlog(fixture('binlog.000001'))).transactions, 4);
  const orders =
    'SELECT o.id, name, state, total FROM shop.orders o LEFT JOIN shop.customers c ON c.id = customer ORDER BY 1';
  assert.deepEqual(await rows(orders), [
    [1, 'Zoë', 'new', '2.00'],
    [3, 'Léa', 'paid', '1.50'],
  ]);
  await assertFails(db.query('FROM shop.gone'), 'BINDING');
});
