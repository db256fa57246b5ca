// Each family of functions, casts, and the less usual joins and set operations, over the events.

import { count, expressions, queries } from './sweep/cases.ts';

const ID_TEXT = 'event_id::VARCHAR';

const EXPRESSIONS = {
  arithmetic: '(campaign * 7 + 3) % 11 - campaign // 13',
  'wide-integers': 'event_id // 1000 + user_id % 97',
  hugeint: 'event_id::HUGEINT * campaign',
  decimal: 'latency::DECIMAL(12, 3) * 1.19 + campaign',
  round: 'round(latency, 1) + floor(spend)',
  'exp-log': 'ln(latency + 1) + sqrt(latency) + exp(-latency)',
  power: 'pow(latency, 1.5)',
  trigonometry: 'sin(latency) * cos(latency)',
  bits: 'xor(event_id >> 3, event_id & 65535) + bit_count(event_id)',
  case: "CASE WHEN latency < 10 THEN 'fast' WHEN latency < 100 THEN 'fine' ELSE kind END",
  coalesce: 'coalesce(spend, nullif(latency, 0), 1)',
  greatest: 'greatest(latency, spend, campaign)',
  'in-list': 'campaign IN (3, 50, 77, 120, 400, 555, 871, 999)',
  length: 'length(url) + campaign',
  upper: 'upper(url)',
  substring: 'substring(url, 30, 8)',
  concat: "kind || '/' || url",
  replace: "replace(url, 'articles', 'a')",
  'split-part': "split_part(url, '/', 5)",
  trim: "trim(url, 'h0123')",
  pad: `lpad(${ID_TEXT}, 24, '0')`,
  reverse: 'reverse(url)',
  contains: "contains(url, 'abc')",
  like: "url LIKE '%a_c%9'",
  ilike: "url ILIKE '%ABC%'",
  'regex-match': "regexp_matches(url, '[0-9]{4}[a-f]$')",
  'regex-extract': "regexp_extract(url, '/([0-9]+)[a-f]', 1)",
  'regex-replace': "regexp_replace(url, '^https?://([^/]+)/.*$', '\\1')",
  md5: `md5(${ID_TEXT})`,
  format: "printf('%s: %d', kind, campaign)",
  'date-parts': 'year(happened) * 100 + month(happened) + dayofweek(happened) + hour(happened)',
  'date-trunc': "date_trunc('week', happened)::TIMESTAMP",
  'date-diff': "date_diff('day', TIMESTAMP '2020-02-29', happened) + campaign",
  'add-interval': 'happened + INTERVAL 1 MONTH',
  'time-bucket': 'time_bucket(INTERVAL 15 MINUTE, happened)',
  epoch: 'epoch_ms(happened) % 1000003',
  strftime: "strftime(happened, '%d/%m/%Y %H:%M')",
  strptime: "strptime(happened::VARCHAR, '%Y-%m-%d %H:%M:%S')",
  'integer-text': `(${ID_TEXT} || '')::BIGINT`,
  'double-text': "(latency::VARCHAR || '0')::DOUBLE",
  'time-text': "(happened::VARCHAR || '.5')::TIMESTAMP",
  'try-cast': 'TRY_CAST(right(url, 3) AS INTEGER)',
  'list-index': '[campaign, 1, 2][1 + campaign % 3]',
  'list-split': "len(string_split(url, 'a'))",
  'list-lambda': 'list_sum(list_transform([campaign, 1, 2], lambda x: x * x))',
  struct: "({ 'a': campaign, 'b': latency }).b",
};

const BUYS = "(SELECT * FROM events WHERE kind = 'buy')";

const QUERIES = {
  'full-join': `SELECT count(*), count(email), count(kind) FROM ${BUYS} b FULL JOIN users USING (user_id)`,
  'not-in': count('SELECT 1 FROM users WHERE user_id NOT IN (SELECT coalesce(user_id, 0) FROM events)'),
  correlated: count(`SELECT 1 FROM events e
    WHERE latency > (SELECT 3 * avg(latency) FROM events WHERE campaign = e.campaign)`),
  'band-join': count(
    'SELECT 1 FROM events JOIN range(0, 900, 10) b(low) ON latency >= low AND latency < low + 10',
  ),
  intersect: count(`SELECT user_id FROM ${BUYS} b INTERSECT SELECT user_id FROM events WHERE spend > 400`),
  'distinct-on': count(
    'SELECT DISTINCT ON (user_id) user_id, latency FROM events ORDER BY user_id, happened',
  ),
  rollup: count('SELECT kind, campaign, sum(spend) FROM events GROUP BY ROLLUP (kind, campaign)'),
  unnest: 'SELECT sum(n) FROM (SELECT unnest([campaign, 1, 2]) AS n FROM events) t',
  statistics: 'SELECT stddev(latency), corr(latency, spend) FROM events',
  'arg-max': 'SELECT max(e) FROM (SELECT arg_max(happened, event_id) AS e FROM events GROUP BY campaign) t',
  'string-agg': `SELECT sum(length(s)) FROM (SELECT string_agg(kind, ',') AS s FROM events GROUP BY user_id) t`,
  list: 'SELECT sum(len(l)) FROM (SELECT list(latency) AS l FROM events GROUP BY user_id) t',
};

export const FUNCTION_CASES = [...expressions('events', EXPRESSIONS), ...queries(QUERIES)];
