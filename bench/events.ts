// Data that is less kind than TPC-H's: sparse 64-bit keys, long strings, doubles, NULLs and skew.

import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder } from '../scripts/toolchain.ts';
import { literal } from '../tests/support/answer.ts';
import { DuckDbSession } from '../tests/support/duckdb.ts';
import type { Format } from '../tests/tpch/data.ts';
import { queries } from './sweep/cases.ts';
import { SWEEP_TABLES } from './sweep/data.ts';

/** Change it with the tables below, so that old files and answers are not used. */
export const EVENTS_VERSION = 1;
export const EVENTS_PER_SCALE = 3_000_000;
const EVENTS_PER_USER = 10;

/** `draw` is uniform from 0 to 1, and a power of it is skewed towards 0. */
const MACROS = `
  CREATE MACRO draw(i, stream) AS (hash(i, stream) >> 11) / 9007199254740992;
  CREATE MACRO below(i, stream, skew, n) AS floor(pow(draw(i, stream), skew) * n)::BIGINT;
  CREATE MACRO sparse(i) AS (hash(i) >> 1)::BIGINT;`;

const TABLES: Record<string, (events: number, users: number) => string> = {
  users: (_, users) => `
    SELECT sparse(i) AS user_id,
      md5(i::VARCHAR)[:8 + i % 12] || '.' || i || '@example.org' AS email,
      'country ' || below(i, 1, 3, 200) AS country,
      ['free', 'free', 'free', 'team', 'business'][1 + below(i, 2, 1, 5)] AS plan
    FROM range(${users}) t(i)`,
  events: (events, users) => `
    SELECT sparse(-1 - i) AS event_id,
      CASE WHEN draw(i, 3) > 0.1 THEN sparse(below(i, 4, 3, ${users})) END AS user_id,
      TIMESTAMP '2024-01-01' + to_seconds(i * 31536000 // ${events} + below(i, 5, 1, 600)) AS happened,
      ['view', 'click', 'scroll', 'search', 'buy', 'error'][1 + below(i, 6, 2, 6)] AS kind,
      below(i, 7, 1, 1000)::INTEGER AS campaign,
      'https://example.org/articles/' || md5(below(i, 8, 4, ${users})::VARCHAR) AS url,
      round(-80 * ln(1 - draw(i, 9)), 3) AS latency,
      CASE WHEN draw(i, 10) > 0.7 THEN round(draw(i, 11) * 500, 2) END AS spend
    FROM range(${events}) t(i)`,
  ...SWEEP_TABLES,
};

export const EVENT_TABLES = Object.keys(TABLES);

/** The table's file, which DuckDB writes on first use. */
export async function eventsFile(table: string, format: Format, scale: number): Promise<string> {
  const folder = join(cacheFolder, `events-${EVENTS_VERSION}-${scale}`);
  const path = join(folder, `${table}.${format}`);
  if (existsSync(path)) return path;
  mkdirSync(folder, { recursive: true });
  const events = Math.max(1, Math.round(EVENTS_PER_SCALE * scale));
  const rows = TABLES[table](events, Math.ceil(events / EVENTS_PER_USER));
  const draft = `${path}.${process.pid}`;
  const duckdb = await DuckDbSession.open();
  await duckdb.run(`${MACROS} COPY (${rows}) TO ${literal(draft)} (FORMAT ${format})`);
  await duckdb.close();
  renameSync(draft, path);
  return path;
}

const QUERIES = {
  'group-few': 'SELECT kind, count(*), avg(latency), sum(spend) FROM events GROUP BY kind ORDER BY kind',
  'group-pairs': `SELECT campaign, kind, count(*) AS n, max(latency) FROM events
    GROUP BY campaign, kind ORDER BY n DESC, campaign, kind LIMIT 20`,
  'group-sparse': `SELECT user_id, count(*) AS n, sum(spend) FROM events
    GROUP BY user_id ORDER BY n DESC, user_id LIMIT 20`,
  'group-text':
    'SELECT url, count(*) AS n, avg(latency) FROM events GROUP BY url ORDER BY n DESC, url LIMIT 20',
  'group-unique':
    'SELECT max(n), count(*) FROM (SELECT count(*) AS n FROM events GROUP BY event_id, campaign) t',
  bins: `SELECT floor(latency / 25) AS bin, count(*) FROM events
    WHERE kind <> 'error' AND campaign < 700 GROUP BY bin ORDER BY bin`,
  days: `SELECT CAST(date_trunc('day', happened) AS DATE) AS day, count(*), sum(spend) FROM events
    GROUP BY day ORDER BY day`,
  hours: `SELECT hour(happened) AS hour, avg(latency) FROM events
    WHERE happened >= TIMESTAMP '2024-06-01' AND happened < TIMESTAMP '2024-09-01' GROUP BY hour ORDER BY hour`,
  distinct: 'SELECT kind, count(DISTINCT user_id) FROM events GROUP BY kind ORDER BY kind',
  search: "SELECT count(*), avg(latency) FROM events WHERE url LIKE '%abc%'",
  top: 'SELECT * FROM events ORDER BY latency DESC, event_id LIMIT 100',
  'join-sparse': `SELECT country, count(*), sum(spend) FROM events JOIN users USING (user_id)
    GROUP BY country ORDER BY country`,
  'join-outer': `SELECT plan, count(*), count(event_id) FROM users
    LEFT JOIN events ON users.user_id = events.user_id AND kind = 'buy' GROUP BY plan ORDER BY plan`,
  'join-text': `SELECT count(*), sum(n) FROM events
    JOIN (SELECT url, count(*) AS n FROM events WHERE kind = 'error' GROUP BY url) failing USING (url)`,
  'sort-double': "SELECT latency, event_id FROM events WHERE kind = 'click' ORDER BY latency, event_id",
  'sort-text': 'SELECT email, user_id FROM users ORDER BY email',
};

export const EVENT_CASES = queries(QUERIES);
