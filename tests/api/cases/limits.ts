// The limits of docs/limits.md. What is within them must run in the host's stack, which is smallest in Chromium.

import { assert } from 'chai';
import { assertFails, type Cases, scalar } from '../case.ts';

const nested = (depth: number, open: string, core: string, close: string) =>
  open.repeat(depth) + core + close.repeat(depth);
const joined = (count: number, separator: string, term: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => term(index)).join(separator);

/** One row, whose value the optimizer cannot know. */
const ONE = 'range(1, 2) t(i)';

/** A depth near the limit, and a query of that depth whose answer is 1. */
const DEEP: [number, (depth: number) => string][] = [
  [126, (n) => `SELECT ${nested(n, '(', 'i', ')')} FROM ${ONE}`],
  [126, (n) => `SELECT ${nested(n, 'abs(', 'i', ')')} FROM ${ONE}`],
  [126, (n) => `SELECT ${nested(n, 'coalesce(', 'i', ', 2)')} FROM ${ONE}`],
  [124, (n) => `SELECT ${nested(n, 'CASE WHEN i = 1 THEN ', 'i', ' END')} FROM ${ONE}`],
  [41, (n) => `SELECT i FROM ${ONE} WHERE ${nested(n, 'i > 0 AND (i < 0 OR ', 'i = 1', ')')}`],
  [254, (n) => `SELECT ${nested(n, '', 'i', ' * i')} FROM ${ONE}`],
  [
    200,
    (n) => `SELECT a${n} FROM (SELECT i a0, ${joined(n, ',', (k) => `a${k} * i a${k + 1}`)} FROM ${ONE})`,
  ],
  [39, (n) => `SELECT ${nested(n, '(SELECT ', 'i', ')')} FROM ${ONE}`],
  [39, (n) => nested(n, 'FROM (', `SELECT ${nested(126, 'abs(', 'i', ')')} FROM ${ONE}`, ' LIMIT 1)')],
  [39, (n) => nested(n, 'WITH c AS (', `FROM ${ONE}`, ') FROM c')],
  [60, (n) => nested(n, '', `FROM ${ONE}`, ' UNION SELECT 1 EXCEPT SELECT 2')],
  [390, (n) => `SELECT i FROM ${ONE} ${joined(n, ' ', (k) => `LEFT JOIN range(2) t${k}(j) ON t${k}.j = i`)}`],
  [390, (n) => `SELECT ${joined(n, ',', (k) => `(SELECT max(i) FROM range(1, ${k + 2}) t(i))`)}`],
  [
    95,
    (n) =>
      `WITH c0 AS (FROM ${ONE}), ${joined(n, ',', (k) => `c${k + 1} AS (SELECT max(i) i FROM c${k})`)} FROM c${n}`,
  ],
];

/** A number of definitions near the limit, the one that builds on number `k`, and a use of the last that gives 1. */
const STACKED: [number, string, (k: number) => string, (last: number) => string][] = [
  [
    2,
    'CREATE MACRO m0(x) AS x',
    (k) => `CREATE MACRO m${k + 1}(x) AS ${nested(126, 'abs(', `m${k}(x)`, ')')}`,
    (n) => `SELECT ${nested(40, 'abs(', `m${n}(i)`, ')')} FROM ${ONE}`,
  ],
  [
    29,
    `CREATE VIEW v0 AS FROM ${ONE}`,
    (k) => `CREATE VIEW v${k + 1} AS SELECT (FROM v${k})${' * 1'.repeat(9)} AS i`,
    (n) => `FROM v${n}`,
  ],
  [
    2,
    `CREATE TABLE t0 AS FROM ${ONE}`,
    (k) => `CREATE TABLE t${k + 1} AS SELECT ${nested(32, '[{a: ', 'i', '}]')} AS i FROM t${k}`,
    (n) => `SELECT count(DISTINCT i::VARCHAR), min(i) FROM (FROM t${n} ORDER BY i LIMIT 5)`,
  ],
  [
    2,
    'CREATE TYPE y0 AS INTEGER',
    (k) => `CREATE TYPE y${k + 1} AS y${k}${'[]'.repeat(64)}`,
    (n) => `SELECT len('[[]]'::y${n})`,
  ],
  [
    12,
    `CREATE VIEW d0 AS FROM ${ONE}`,
    (k) => `CREATE VIEW d${k + 1} AS SELECT {a: i, b: i} AS i FROM d${k}`,
    (n) => `SELECT count(i) FROM d${n}`,
  ],
];

export const limits: Cases = {
  async 'definitions that build on each other meet the limits too'({ db }) {
    for (const [count, first, next, use] of STACKED) {
      await db.exec(`${first}; ${joined(count, ';', next)}`);
      assert.equal(await scalar(db.query(use(count))), 1, first);
      await assertFails(db.exec(`${joined(20, ';', (k) => next(count + k))}; ${use(count + 20)}`), 'LIMIT');
    }
  },

  async 'deep SQL runs up to the limits and is refused beyond them'({ db }) {
    for (const [depth, query] of DEEP) {
      assert.equal(await scalar(db.query(query(depth))), 1, query(2));
      await assertFails(db.query(query(5000)), 'LIMIT');
    }
  },

  async 'wide SQL runs'({ db }) {
    const count = (from: string) => scalar(db.query(`SELECT count(*) FROM ${from}`));
    assert.equal(await count(`range(50) t(i) WHERE ${joined(10_000, ' OR ', (k) => `i = ${2 * k}`)}`), 25);
    assert.equal(await count(`range(50) t(i) WHERE ${joined(10_000, ' AND ', (k) => `i <> ${5 * k}`)}`), 40);
    assert.equal(await count(`range(50) t(i) WHERE i IN (${joined(100_000, ',', (k) => `${2 * k}`)})`), 25);
    assert.equal(await count(`(${joined(10_000, ' UNION ALL ', (k) => `SELECT ${k}`)})`), 10_000);
    assert.equal(await count(`(VALUES ${joined(100_000, ',', (k) => `(${k}, 'x')`)})`), 100_000);
    const columns = `SELECT ${joined(5000, ',', (k) => `i % 2 + ${k} AS c${k}`)} FROM range(50) t(i)`;
    assert.equal(await count(`(SELECT DISTINCT * FROM (${columns}) ORDER BY ALL)`), 2);
  },
};
