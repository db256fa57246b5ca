// Window functions and quantiles over the events. Each result is summed up, so that delivering rows is not timed.

import { queries } from './sweep/cases.ts';

const BY_USER = 'PARTITION BY user_id ORDER BY happened, event_id';
const BY_CAMPAIGN = 'PARTITION BY campaign ORDER BY happened, event_id';

const total = (value: string) => `SELECT count(w), sum(w) FROM (SELECT ${value} AS w FROM events) t`;

const QUERIES = {
  rank: total('rank() OVER (PARTITION BY campaign ORDER BY latency)'),
  'number-all': total('campaign * row_number() OVER (ORDER BY event_id)'),
  lag: total(`abs(latency - lag(latency) OVER (${BY_USER}))`),
  'fill-forward': total(`last_value(spend IGNORE NULLS) OVER (${BY_CAMPAIGN})`),
  'running-sum': total(`sum(campaign) OVER (${BY_USER})`),
  share: total('latency / sum(latency) OVER (PARTITION BY kind, campaign)'),
  'moving-mean': total(`avg(latency) OVER (${BY_CAMPAIGN} ROWS 99 PRECEDING)`),
  'moving-max': total(
    'max(latency) OVER (ORDER BY happened, event_id ROWS BETWEEN 500 PRECEDING AND 500 FOLLOWING)',
  ),
  'last-hour': total('count(*) OVER (PARTITION BY kind ORDER BY happened RANGE INTERVAL 1 HOUR PRECEDING)'),
  'moving-median': total(`median(latency) OVER (${BY_CAMPAIGN} ROWS 100 PRECEDING)`),
  'moving-distinct': total(`count(DISTINCT user_id) OVER (${BY_CAMPAIGN} ROWS 100 PRECEDING)`),
  'top-three': `SELECT count(*), sum(latency) FROM (SELECT latency FROM events
    QUALIFY row_number() OVER (PARTITION BY campaign ORDER BY latency DESC) <= 3) t`,
  latest: `SELECT count(*), max(happened) FROM (SELECT happened FROM events
    QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY happened DESC) = 1) t`,
  median: 'SELECT median(latency) FROM events',
  percentiles: `SELECT kind, q[1], q[2], q[3] FROM (
    SELECT kind, quantile_cont(latency, [0.5, 0.9, 0.99]) AS q FROM events GROUP BY kind) t ORDER BY kind`,
  'user-medians': 'SELECT count(*), sum(m) FROM (SELECT median(latency) AS m FROM events GROUP BY user_id) t',
  // Estimates differ between engines, so only their nearness to the exact 184 is compared.
  'approx-quantile': `SELECT kind, approx_quantile(latency, 0.9) BETWEEN 170 AND 200 FROM events
    GROUP BY kind ORDER BY kind`,
  asof: `SELECT count(*), sum(bought.latency) FROM events
    ASOF JOIN (SELECT campaign, happened, max(latency) AS latency FROM events WHERE kind = 'buy' GROUP BY 1, 2) bought
    ON events.campaign = bought.campaign AND events.happened >= bought.happened`,
};

export const WINDOW_CASES = queries(QUERIES);
