// Tables with a column of each kind. Few values repeat, so no function gets by with one call for each distinct value.

const WORDS = `['river', 'Stone', 'and', 'the', 'harbour', 'of', 'LIGHT', 'winter', 'market', 'a', 'field', 'north',
  'copper', 'garden', 'station', 'with', 'Old', 'bridge', 'signal', 'in', 'meadow', 'engine', 'café', 'Zürich']`;

const word = (stream: number | string) => `${WORDS}[1 + below(i, ${stream}, 1.5, 24)]`;

const numbers = (rows: number) => `
  SELECT i AS id,
    below(i, 20, 1, 1000000)::INTEGER - 1000 AS whole,
    sparse(i) AS big,
    (below(i, 21, 2, 10000000) / 100)::DECIMAL(12, 2) AS amount,
    CASE WHEN draw(i, 22) > 0.05 THEN draw(i, 23) * 1000 END AS ratio,
    draw(i, 24) > 0.5 AS flag,
    DATE '1980-01-01' + below(i, 25, 1, 20000)::INTEGER AS born,
    make_timestamp(below(i, 26, 1, 1800000000000000)) AS moment
  FROM range(${rows}) t(i)`;

/** They are made with the macros of `events.ts`, and have as many rows as the events. */
export const SWEEP_TABLES: Record<string, (rows: number) => string> = {
  numbers,
  texts: (rows) =>
    `SELECT COLUMNS(* EXCLUDE id)::VARCHAR, md5(id::VARCHAR)::UUID::VARCHAR AS key FROM (${numbers(rows)})`,
  notes: (rows) => `
    SELECT i AS id, concat_ws(' ', ${[30, 31, 32, 33].map(word).join(', ')}, below(i, 34, 1, 1000000)) AS title
    FROM range(${rows}) t(i)`,
  lists: (rows) => `
    SELECT i AS id,
      [below(i, 40 + n, 1, 100)::INTEGER FOR n IN range(i % 9)] AS scores,
      [${word('50 + n')} FOR n IN range(i % 4)] AS tags
    FROM range(${rows}) t(i)`,
  documents: (rows) => `
    SELECT json_object('id', i, 'name', ${word(60)}, 'size', round(draw(i, 61) * 100, 2),
      'at', json_object('x', below(i, 62, 1, 1000), 'ok', i % 3 = 0), 'seen', [i % 7, i % 11])::VARCHAR AS body
    FROM range(${rows}) t(i)`,
};
