import type { FieldData, ResultData } from '../protocol.ts';
import { END_OF_STREAM, readBatches, type RecordBatch } from './ipc.ts';
import { appendObjects, decode, distinctNames, type Style, TYPED_ARRAYS, type Value } from './values.ts';

export type Row = Record<string, Value>;

export interface Field {
  name: string;
  /** DuckDB's name for the type, such as `BIGINT` or `DECIMAL(15,2)`. */
  type: string;
}

export type Column = Value[] | InstanceType<(typeof TYPED_ARRAYS)[keyof typeof TYPED_ARRAYS]>;

function concatenate(parts: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/** A statement's answer, or one batch of a stream. It holds columns, and makes other shapes when asked. */
export class Result<R = Row> {
  readonly fields: Field[];
  /** The number of rows, or for a write the number of rows affected. */
  readonly rowCount: number;
  readonly #data: ResultData;
  readonly #types: FieldData[];
  readonly #style: Style;
  #rows?: R[];

  /** @internal */
  constructor(data: ResultData, exact: boolean) {
    this.#types = JSON.parse(data.fields) as FieldData[];
    this.fields = distinctNames(this.#types).map((name, index) => ({ name, type: this.#types[index].type }));
    this.rowCount = data.rowsAffected ?? data.rowCount;
    this.#data = data;
    this.#style = { exact, json: false };
  }

  /** The rows as plain objects, made on first use. */
  get rows(): R[] {
    return (this.#rows ??= this.#objects(this.#style) as R[]);
  }

  /** The rows as arrays, in the order of `fields`. */
  arrays(): Value[][] {
    const rows: Value[][] = [];
    for (const batch of this.#batches()) {
      const columns = this.#decode(batch, this.#style);
      for (let row = 0; row < batch.length; row++) {
        const values = new Array<Value>(columns.length);
        for (let column = 0; column < values.length; column++) values[column] = columns[column][row];
        rows.push(values);
      }
    }
    return rows;
  }

  /** Each column by name: the typed array of its SQL type, or a plain array if there is none or it has NULLs. */
  columns(): Record<string, Column> {
    const batches = this.#batches();
    const columns = this.#types.map(({ layout }, index): Column => {
      const slices = batches.map((batch) => batch.columns[index]);
      if (layout.kind in TYPED_ARRAYS && !slices.some((slice) => slice.validity)) {
        const TypedArray = TYPED_ARRAYS[layout.kind as keyof typeof TYPED_ARRAYS];
        const parts = slices.map(({ buffers, length }) =>
          buffers[0].subarray(0, length * TypedArray.BYTES_PER_ELEMENT),
        );
        return new TypedArray(concatenate(parts).buffer);
      }
      const values = new Array<Value>(slices.reduce((length, slice) => length + slice.length, 0));
      let at = 0;
      for (const slice of slices) {
        const part = decode(layout, slice, this.#style);
        for (let row = 0; row < part.length; row++) values[at++] = part[row];
      }
      return values;
    });
    return Object.fromEntries(columns.map((column, index) => [this.fields[index].name, column]));
  }

  /** The result as an Arrow IPC stream, in bytes that are the caller's to keep. */
  arrow(): Uint8Array<ArrayBuffer> {
    return concatenate([...this.#data.chunks, END_OF_STREAM]);
  }

  /** The rows as objects that `JSON.stringify` accepts: big numbers, dates and blobs become strings. */
  toJSON(): Row[] {
    return this.#objects({ ...this.#style, json: true });
  }

  /** Without this, `console.log(result)` in Node would not show the rows. */
  [Symbol.for('nodejs.util.inspect.custom')](): object {
    return { fields: this.fields, rowCount: this.rowCount, rows: this.rows };
  }

  #batches(): RecordBatch[] {
    return readBatches(
      this.#data.chunks,
      this.#types.map(({ layout }) => layout),
    );
  }

  #decode(batch: RecordBatch, style: Style): Value[][] {
    return batch.columns.map((slice, index) => decode(this.#types[index].layout, slice, style));
  }

  #objects(style: Style): Row[] {
    const names = this.fields.map(({ name }) => name);
    const rows: Row[] = [];
    for (const batch of this.#batches()) appendObjects(rows, names, this.#decode(batch, style), batch.length);
    return rows;
  }
}
