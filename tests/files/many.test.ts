// Globs, lists, union_by_name and Hive partitions.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { assertAgree, assertRefused, duckdb, path, rowsOf, save } from './engines.ts';

const SALES = `SELECT i AS id, i / 4 AS amount, 2020 + i % 3 AS year, ['a b', 'c/d', NULL][1 + i // 3 % 3] AS shop FROM range(900) t(i)`;

test('globs and lists give the files of DuckDB, in its order', async () => {
  for (const name of ['a1', 'a2', 'b1', 'sub/a3', 'sub/deep/a4'])
    save(`glob/${name}.csv`, `name,n\n${name},1\n`);
  for (const glob of ['*.csv', 'a?.csv', '[!a]1.csv', '[a-b]1.*', '*/*.csv', '**/a*.csv', 'sub/**']) {
    await assertAgree(`FROM read_csv(${path(`glob/${glob}`)}, filename = true)`);
    await assertAgree(`FROM glob(${path(`glob/${glob}`)})`);
  }
  await assertAgree(`FROM read_csv([${path('glob/b1.csv')}, ${path('glob/a*.csv')}], filename = 'source')`);
  await assertAgree(`FROM ${save('glob/[x].tsv', 'a\tb\n1\t2\n')}`, `SELECT 1::BIGINT AS a, 2::BIGINT AS b`);
  save('glob/._a1.csv', '\0\0');
  assert.deepEqual(await rowsOf(`SELECT count(*) FROM ${path('glob/*.csv')}`), [['3']]);
  await assertRefused(`FROM ${path('glob/z*.csv')}`, 'IO', /z\*\.csv: no file/);
  await assertRefused(`FROM read_csv([])`, 'BINDING', /list/);
});

test('Hive partitions are columns, and files outside a filter are not opened', async () => {
  for (const format of ['parquet', 'csv']) {
    await duckdb.run(`COPY (${SALES}) TO ${path(format)} (FORMAT ${format}, PARTITION_BY (year, shop))`);
    const all = path(`${format}/**/*.${format}`);
    await assertAgree(`FROM ${all} ORDER BY id`);
    await assertAgree(
      `FROM read_${format}(${all}, filename = true, hive_types = {year: 'SMALLINT'}) ORDER BY id`,
    );
    await assertAgree(`FROM read_${format}(${all}, hive_partitioning = false) ORDER BY id`);
    await assertAgree(`SELECT count(*) AS n FROM ${all} WHERE year = 1999`);
    save(`${format}/year=2024/shop=x/broken.${format}`, '\0 not a table');
    for (const filter of [
      'year = 2021',
      'year % 2 = 1 OR shop IS NULL',
      `shop LIKE 'c%' AND id > 9`,
      'year < 2021 OR (year = 2022 AND id < 50)',
    ]) {
      const query = (from: string) => `SELECT count(*) AS n, max(id) AS id FROM ${from} WHERE ${filter}`;
      await assertAgree(query(all), query(`(${SALES})`));
    }
    await assertRefused(`SELECT count(*) FROM ${all}`, 'FORMAT', /broken/);
  }
});

test('an unnamed last column that only some files fill is NULL in the others', async () => {
  save('ends1.csv', 'a,b,\n1,x,\n');
  save('ends2.csv', 'a,b,\n2,y,note\n');
  save('ends3.csv', 'a,b,\n3,z,\n');
  await assertAgree(`FROM ${path('ends?.csv')} ORDER BY a`);
  await assertAgree(`FROM ${path('ends[23].csv')} ORDER BY a`);
});

test('columns match by name, and take a type that holds every value', async () => {
  const write = (name: string, row: string) => duckdb.run(`COPY (SELECT ${row}) TO ${path(name)}`);
  await write('u1.parquet', `1 AS a, 'x' AS b, {p: 1} AS s`);
  await write('u2.parquet', `'y' AS B, 2.5::DOUBLE AS a, {q: 'r', p: 2} AS s`);
  await write('u3.parquet', `3::BIGINT AS a, true AS c`);
  await assertAgree(`FROM read_parquet(${path('u?.parquet')}, union_by_name = true)`);
  assert.deepEqual(await rowsOf(`SELECT a, b FROM ${path('u[12].parquet')} WHERE a > 2`), [['2.5', 'y']]);
  await assertRefused(
    `FROM ${path('u?.parquet')}`,
    'BINDING',
    /u3\.parquet has no column "b"[^]*union_by_name/,
  );
});

test('a column that is text in one file keeps its spelling in all', async () => {
  save('zip/1.csv', 'zip,price,note\n90210,1.50,\n');
  save('zip/2.csv.gz', gzipSync('price,zip,note\nfree,02134,7\n'));
  save('zip/3.csv', 'zip,price,note\n');
  save('zip/4.csv', '');
  const answer = [
    ['90210', '1.50', null],
    ['02134', 'free', '8'],
  ];
  assert.deepEqual(await rowsOf(`SELECT zip, price, note + 1 FROM ${path('zip/*.csv*')}`), answer);
  save('zip/5.csv', 'zip,price,note,more\n1,2,3,4\n');
  await assertRefused(`FROM ${path('zip/*.csv')}`, 'BINDING', /no column "more"/);

  save('logs/1.json', '{"t": "2024-01-01T10:00:00", "s": {"a": 1, "e": {}}, "v": 1, "n": null}');
  save('logs/2.json', '{"t": "never", "s": {"b": [], "a": 0.5, "e": {"f": 1}}, "v": [2], "n": 5}');
  assert.deepEqual(await rowsOf(`SELECT t, s::VARCHAR, v::VARCHAR, n + 1 FROM ${path('logs/*.json')}`), [
    ['2024-01-01T10:00:00', "{'a': 1.0, 'e': {'f': NULL}, 'b': NULL}", '1', null],
    ['never', "{'a': 0.5, 'e': {'f': 1}, 'b': []}", '[2]', '6'],
  ]);
});

test('late values in several files widen the column of all', async () => {
  const text = `n,z\n${'2,10\n'.repeat(100_000)}`;
  save('late/1.csv', text);
  save('late/2.csv.gz', gzipSync(`${text}1.5,10\n`));
  save('late/3.csv', `${text}2,01\n`);
  for (let run = 0; run < 4; run++)
    assert.deepEqual(await rowsOf(`SELECT sum(n), min(z), count(*) FROM ${path('late/*')}`), [
      ['600003.5', '01', '300002'],
    ]);
});
