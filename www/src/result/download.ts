// Saves an answer as a file. The engine writes it, and the browser gathers the pieces.

import type { Watch } from '../activity.ts';
import { element } from '../dom.ts';
import { literal, quoted } from '../sql/names.ts';
import { type Answer, columnName, orderClause } from './answer.ts';

export const FORMATS = {
  csv: { type: 'text/csv', options: '(ESCAPE_FORMULAS)' },
  parquet: { type: 'application/vnd.apache.parquet', options: '' },
};

/** The browser has long since begun to read the file by then. */
const LINK_LIFE_MS = 60_000;

let downloads = 0;

export async function download(answer: Answer, format: keyof typeof FORMATS, watch: Watch): Promise<void> {
  const { type, options } = FORMATS[format];
  // A browser can move a Blob to disk, but not an array.
  const pieces: Blob[] = [];
  const sink = new WritableStream<Uint8Array<ArrayBuffer>>({
    write: (bytes) => void pieces.push(new Blob([bytes])),
  });
  // No dropped file has a slash in its name.
  const name = `download/${++downloads}.${format}`;
  const columns = answer.rows.fields.map(
    (field, column) => `result.${columnName(column)} AS ${quoted(field.name)}`,
  );
  await answer.use(watch.signal, async ({ connection, from }) => {
    const query = `SELECT ${columns.join(', ')} FROM ${from} ${orderClause(answer.order)}`;
    await connection.register(name, sink);
    try {
      await connection.query(`COPY (${query}) TO ${literal(name)} ${options}`, [], watch);
    } finally {
      await connection.register(name, null);
    }
  });
  const href = URL.createObjectURL(new Blob(pieces, { type }));
  Object.assign(element('a', ''), { href, download: `result.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), LINK_LIFE_MS);
}
