// Aborts, and long use of one database.

import { assert } from 'chai';
import { type Database, DunlinError } from 'dunlin';
import { ENDLESS, rejection, scalar, sleep } from '../api/case.ts';
import { inMib, memoryOf, MIB, type Scenarios, shuffled, until, untilFreed } from './scenario.ts';

/** One statement for each operator, on `rows` rows. The outermost takes most of the time. */
function operators(rows: number): Record<string, string> {
  const sparse = `(SELECT hash(i) AS k, i FROM range(${rows}) t(i))`;
  const halved = `(SELECT (hash(i) >> 2)::BIGINT AS k FROM range(${rows}) t(i))`;
  const last = (sql: string) => `${sql} OFFSET ${rows - 1}`;
  return {
    'scan and filter': `SELECT count(*) FROM ${shuffled(rows)} WHERE text LIKE '%77%'`,
    'aggregate on numbers': `SELECT max(n) FROM (SELECT count(*) AS n FROM ${sparse} GROUP BY k)`,
    'aggregate on text': `SELECT count(DISTINCT text) FROM ${shuffled(rows)}`,
    'sort on numbers': last(`FROM ${sparse} ORDER BY k`),
    'sort on text': last(`FROM ${shuffled(rows)} ORDER BY text`),
    'sort on floats': last(`FROM ${sparse} ORDER BY nullif(k, 0)::DOUBLE`),
    'top N': `FROM ${sparse} ORDER BY i DESC, k LIMIT 60000`,
    'hash join': `SELECT sum(a.i + b.i) FROM ${sparse} a JOIN ${sparse} b USING (k)`,
    'dense join': `SELECT sum(a.k >> 9) FROM ${sparse} a JOIN ${sparse} b ON a.i = b.i AND a.k <= b.k`,
    'range join': `SELECT count(*) FROM ${sparse} a JOIN ${sparse} b ON a.i BETWEEN b.i AND b.i + 1`,
    'range join out of order': `SELECT count(*) FROM ${halved} a JOIN ${halved} b ON a.k BETWEEN b.k AND b.k + 9`,
    'window in order': `SELECT max(total + later) FROM (SELECT sum(i) OVER (ORDER BY k) AS total,
      max(i) OVER (ORDER BY k ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS later FROM ${sparse})`,
    'window over all rows': `SELECT max(i - mean), max(most) FROM (SELECT i, avg(nullif(i, 5)) OVER () AS mean,
      max(k::VARCHAR) OVER () AS most FROM ${sparse})`,
    'shared query': `WITH c AS MATERIALIZED ${shuffled(rows)} SELECT max(text) FROM c`,
  };
}

/** How long after the abort the call had rejected and its memory was free, or undefined if it finished first. */
async function abortAfter(db: Database, sql: string, delay: number): Promise<number | undefined> {
  const controller = new AbortController();
  const outcome = db.query(sql, [], { signal: controller.signal }).catch((reason: unknown) => reason);
  if (await Promise.race([outcome, sleep(delay)])) return undefined;
  const start = performance.now();
  controller.abort('stop');
  assert.equal(await outcome, 'stop');
  await untilFreed(db);
  return performance.now() - start;
}

async function oneOfMany(db: Database, turn: number): Promise<void> {
  const rows = 1 + ((turn * 7919) % 20_000);
  const fails = async (sql: string) => assert.instanceOf(await rejection(db.query(sql)), DunlinError);
  const kinds = [
    async () =>
      assert.equal(await scalar(db.query(`SELECT count(DISTINCT text) FROM ${shuffled(rows)}`)), rows),
    async () => assert.equal(await scalar(db.sql`SELECT ${`text ${turn}`}`), `text ${turn}`),
    () => fails(`SELECT no_such_column_${turn}`),
    () => fails(`SELECT (k + 100)::TINYINT FROM ${shuffled(rows + 100)} ORDER BY text`),
    () => fails(`SELEC ${turn}`),
    () =>
      rejection(
        db.query(ENDLESS.replaceAll('3000000', '100000'), [], { signal: AbortSignal.timeout(turn % 4) }),
      ),
    async () => {
      for await (const batch of db.stream(`FROM ${shuffled(1e9)}`)) if (batch.rowCount > 0) break;
    },
    () =>
      db.exec(`CREATE TEMP TABLE t AS FROM ${shuffled(rows)}; DELETE FROM t WHERE k % 2 = 0; DROP TABLE t`),
    async () => {
      const join = `${shuffled(rows)} a JOIN ${shuffled(rows)} b USING (text)`;
      assert.equal(await scalar(db.query(`SELECT count(*) FROM ${join}`)), rows);
    },
  ];
  await kinds[turn % kinds.length]();
}

export const endurance: Scenarios = {
  async 'an abort stops any operator and frees its memory'({ open, note, isFull }) {
    // A small run shares its machine, so it checks only that the memory comes back.
    const [rows, delays] = isFull
      ? [8_000_000, [30, 100, 200, 350, 500, 750, 1000, 1500, 2500]]
      : [50_000_000, [60]];
    let worst = 0;
    for (const memoryLimit of isFull ? [3072 * MIB, 128 * MIB] : [32 * MIB]) {
      const db = await open({ memoryLimit });
      // The first run of each function is slowed by compiling it.
      for (const sql of isFull ? Object.values(operators(500_000)) : []) await db.query(sql);
      for (const [name, sql] of Object.entries(operators(rows))) {
        // One partition of a window must fit in memory.
        if (name.startsWith('window') && isFull && memoryLimit < 1024 * MIB) continue;
        const times = [];
        for (const delay of delays) {
          const time = await abortAfter(db, sql, delay);
          if (time === undefined) break;
          times.push(time);
        }
        assert.isNotEmpty(times, name);
        worst = Math.max(worst, ...times);
        if (isFull) note(`${name} in ${inMib(memoryLimit)}: ${times.map(Math.round).join(', ')} ms`);
      }
    }
    if (isFull) assert.isBelow(worst, 100);
  },

  async 'leaving a stream frees its memory and temporary storage'({ open }) {
    const db = await open({ memoryLimit: 16 * MIB });
    const stream = db.stream(`FROM ${shuffled(300_000)} ORDER BY text`);
    await stream.next();
    assert.isAbove((await memoryOf(db)).temporary, 0);
    await stream.return();
    await untilFreed(db);
  },

  async 'queries, errors and aborts on several connections leave memory flat'({ open, note, isFull }) {
    const db = await open({ memoryLimit: 256 * MIB });
    const connections = [db.connect(), db.connect(), db.connect(), db.connect()];
    await connections[0].exec('SET force_spill = true');
    let turn = 0;
    const runUntil = async (end: number) => {
      const work = async (connection: (typeof connections)[number]) => {
        while (turn < end) await oneOfMany(connection as Database, turn++);
      };
      await Promise.all(connections.map(work));
      await untilFreed(db);
      return (await memoryOf(db)).wasm;
    };
    const count = isFull ? 10_000 : 120;
    const [early, late] = [await runUntil(count / 4), await runUntil(count)];
    note(`${inMib(early)} after ${count / 4} calls, and ${inMib(late)} after ${count}`);
    // Memory grows in steps of half its size, and a rare coincidence of large calls may take one more.
    assert.isAtMost(late, early + Math.max(early / 2, 16 * MIB));
  },

  async 'memory grows under eight busy threads'({ open, note, isFull, threads }) {
    let largest = 0;
    for (let round = 0; round < (isFull ? 10 : 1); round++) {
      const db = await open({ threads: threads > 1 ? 8 : 1 });
      await db.exec('SET parallel_cost_threshold = 0');
      // The threads must have started before there is anything to grow for.
      const workers = async () =>
        JSON.stringify(await db.query('EXPLAIN ANALYZE SELECT sum(i % 7) FROM range(3000000) t(i)'));
      if (threads > 1) await until('threads work', async () => /workers=[2-8]/.test(await workers()));
      const sizes = [1, 2, 3, 4].map((size) => size * (isFull ? 700_000 : 100_000) + round);
      const count = (rows: number) => scalar(db.query(`SELECT count(DISTINCT text) FROM ${shuffled(rows)}`));
      assert.deepEqual(await Promise.all(sizes.map(count)), sizes);
      largest = Math.max(largest, (await memoryOf(db)).wasm);
      await db.close();
    }
    note(`grew to ${inMib(largest)}`);
  },
};
