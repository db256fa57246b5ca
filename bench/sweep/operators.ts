// Each kind of join, set operation, aggregate and window frame.

import { count, queries } from './cases.ts';

const BUYS = "(SELECT * FROM events WHERE kind = 'buy') b";
const counts = (join: string) => `SELECT count(*), count(email), sum(latency) FROM ${join}`;

const JOINS = {
  'left-join': counts('events LEFT JOIN users USING (user_id)'),
  'right-join': counts(`${BUYS} RIGHT JOIN users USING (user_id)`),
  'semi-join': count(`SELECT 1 FROM users SEMI JOIN ${BUYS} USING (user_id)`),
  'anti-join': count(`SELECT 1 FROM users ANTI JOIN ${BUYS} USING (user_id)`),
  'mark-join': "SELECT count_if(user_id IN (SELECT user_id FROM users WHERE plan = 'team')) FROM events",
  'unique-join': 'SELECT count(*), sum(a.latency) FROM events a JOIN events b USING (event_id)',
  'two-key-join': `SELECT count(*), sum(b.latency) FROM events JOIN ${BUYS} USING (happened, campaign)`,
  'null-safe-join': counts('events e JOIN users u ON e.user_id IS NOT DISTINCT FROM u.user_id'),
  'residual-join': counts('events e LEFT JOIN users u ON e.user_id = u.user_id AND latency > length(email)'),
  'cross-join': 'SELECT sum(latency * n) FROM events, range(10) t(n)',
  'less-join': 'SELECT sum(n) FROM events JOIN range(0, 100, 10) t(n) ON latency < n',
  'or-join': 'SELECT sum(n) FROM events JOIN range(10) t(n) ON campaign = n OR latency < n',
  lateral: 'SELECT sum(m) FROM users u, (SELECT max(latency) AS m FROM events WHERE user_id = u.user_id) t',
  union: count('SELECT user_id FROM events UNION SELECT event_id FROM events'),
  except: count('SELECT user_id FROM users EXCEPT SELECT user_id FROM events WHERE spend > 400'),
  'except-all': count('SELECT campaign FROM events EXCEPT ALL SELECT campaign + 1 FROM events'),
  recursive: `WITH RECURSIVE t(n) AS (SELECT campaign FROM events UNION ALL SELECT n // 10 FROM t WHERE n > 9)
    SELECT count(*), sum(n) FROM t`,
  offset: 'SELECT event_id FROM events ORDER BY latency, event_id LIMIT 10 OFFSET 100000',
  'sample-share': 'SELECT count(latency) > 0 FROM events USING SAMPLE 10 PERCENT (bernoulli)',
};

const AGGREGATES = {
  filtered: 'sum(latency) FILTER (spend > 100) + count_if(latency > 9)',
  'sum-distinct': 'sum(DISTINCT floor(latency))',
  'wide-sum': 'sum(event_id)',
  'text-extreme': 'max(url)',
  'ordered-first': 'first(latency ORDER BY event_id)',
  'ordered-list': 'list(latency ORDER BY event_id)[1]',
  'bool-bit': 'bool_or(spend > 499)::INTEGER + bit_xor(event_id >> 1)',
  moments: 'round(skewness(latency) + kurtosis(latency), 4)',
  regression: 'round(regr_slope(latency, spend), 4)',
  mode: 'mode(kind) IS NULL',
  histogram: 'cardinality(histogram(kind))',
  entropy: 'entropy(floor(latency))',
  mad: 'mad(latency)',
  'approx-distinct': 'approx_count_distinct(url) > 0',
};

const FRAMES = {
  ntile: 'ntile(7) OVER w',
  'dense-rank': 'dense_rank() OVER w + percent_rank() OVER w + cume_dist() OVER w',
  'nth-value': 'nth_value(latency, 3) OVER w',
  'rows-ahead': 'sum(latency) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)',
  'rows-varying': 'max(latency) OVER (w ROWS campaign % 50 PRECEDING)',
  'groups-frame': 'sum(latency) OVER (w GROUPS BETWEEN 2 PRECEDING AND 2 FOLLOWING)',
  'range-double': 'count(*) OVER (PARTITION BY campaign ORDER BY latency RANGE 5 PRECEDING)',
  exclude: 'avg(latency) OVER (w ROWS BETWEEN 5 PRECEDING AND 5 FOLLOWING EXCLUDE CURRENT ROW)',
  'moving-text': 'length(min(kind) OVER (w ROWS 5 PRECEDING))',
  'moving-list': 'len(list(latency) OVER (w ROWS 3 PRECEDING))',
  'moving-stddev': 'stddev(latency) OVER (w ROWS 20 PRECEDING)',
  'whole-table': 'latency / sum(latency) OVER ()',
  numbering: 'row_number() OVER ()',
};

export const OPERATOR_CASES = [
  ...queries(JOINS),
  ...Object.entries(AGGREGATES).map(([name, value]) => ({
    name,
    sql: `SELECT count(v), max(v) FROM (SELECT ${value} AS v FROM events GROUP BY campaign) t`,
  })),
  ...Object.entries(FRAMES).map(([name, value]) => ({
    name,
    sql: `SELECT count(v), sum(v) FROM (SELECT ${value} AS v FROM events
      ${/OVER \(?w\b/.test(value) ? 'WINDOW w AS (PARTITION BY campaign ORDER BY event_id)' : ''}) t`,
  })),
];
