// UNNEST, lambdas, PIVOT and their like, over the events.

import { queries } from './sweep/cases.ts';

const NUMBERS = '(SELECT campaign, range(campaign % 8) AS l FROM events)';

const QUERIES = {
  'unnest-words': `SELECT count(*), sum(length(part)) FROM (SELECT unnest(string_split(email, '.')) AS part FROM users)`,
  'unnest-lateral': `SELECT x, sum(campaign) FROM ${NUMBERS} t, unnest(l) u(x) GROUP BY x ORDER BY x`,
  transform: `SELECT sum(list_transform(l, lambda x: x * campaign + 1)[-1]) FROM ${NUMBERS}`,
  filter: `SELECT sum(length(list_filter(l, lambda x: x > campaign % 5))) FROM ${NUMBERS}`,
  reduce: `SELECT sum(list_reduce(l, lambda a, x: a + x, 0)) FROM ${NUMBERS}`,
  'list-aggregate': `SELECT sum(list_aggregate(l, 'avg')) FROM ${NUMBERS}`,
  'list-zip': `SELECT sum(list_zip(l, list_resize(l, 3))[2][1]) FROM ${NUMBERS}`,
  'list-distance': `SELECT sum(list_distance([latency, campaign, 1], [1, 2, latency])) FROM events`,
  pivot: `FROM (SELECT campaign, kind, spend FROM events)
    PIVOT (sum(spend) FOR kind IN ('view', 'click', 'scroll', 'search', 'buy', 'error')) ORDER BY campaign`,
  unpivot: `SELECT name, sum(value) FROM (UNPIVOT events ON latency, spend) GROUP BY name ORDER BY name`,
  summarize: `SELECT column_name, count, length(concat(min, max, approx_unique, avg, std, q25, q50, q75)) > 0
    FROM (SUMMARIZE SELECT campaign, latency, kind FROM events) ORDER BY column_name`,
  sample: 'SELECT count(latency) FROM events USING SAMPLE 1000',
  try: 'SELECT count(TRY(1000 // campaign)) FROM events',
  'jaro-winkler': `SELECT sum(jaro_winkler_similarity(email, 'ada.lovelace@example.org')) FROM users`,
  damerau: `SELECT sum(damerau_levenshtein(email, 'ada.lovelace@example.org')) FROM users`,
  sha1: 'SELECT max(sha1(email)) FROM users',
  accents: `SELECT sum(length(strip_accents(email || 'é'))) FROM users`,
};

export const DIALECT_CASES = queries(QUERIES);
