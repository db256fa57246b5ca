// The data of `db.insert`, as columns for src/wasm/table.rs. A column of one plain type travels in one
// buffer; mixed and nested values travel one by one.

import { DunlinError } from './errors.ts';
import { isPlainObject, isWellFormed, type Parameter, toInput } from './parameters.ts';
import type { ColumnInput, SqlType, TableInput } from './protocol.ts';
import { Result } from './result/result.ts';
import { TYPED_ARRAYS } from './result/values.ts';

/** Row objects, columns by name, the bytes of an Arrow IPC stream, or a query's result. */
export type TableData =
  | readonly object[]
  | { readonly [column: string]: ArrayBufferView | readonly Parameter[] }
  | Uint8Array
  | Result<unknown>;

/** Posting a view would send the whole of the buffer behind it. */
function ownBytes({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array {
  const bytes = new Uint8Array(buffer, byteOffset, byteLength);
  return buffer instanceof ArrayBuffer && byteLength === buffer.byteLength ? bytes : bytes.slice();
}

const isDate = (value: unknown) => value instanceof Date && !Number.isNaN(value.getTime());
const isBigInt = (value: unknown) => typeof value === 'bigint' && BigInt.asIntN(64, value) === value;

function fromValues(name: string, values: unknown[]): ColumnInput {
  const validity = values.includes(null)
    ? new Uint8Array(values.map((value) => Number(value !== null)))
    : undefined;
  const hasValues = values.some((value) => value !== null);
  const all = (test: (value: unknown) => boolean) =>
    hasValues && values.every((value) => value === null || test(value));
  const numbers = (kind: SqlType['kind'], array: ArrayBufferView) => ({
    numbers: { kind, bytes: ownBytes(array), validity },
  });

  // A typed array turns null into 0, and a boolean into 0 or 1.
  if (all((value) => typeof value === 'number'))
    return numbers('float64', new Float64Array(values as number[]));
  if (all((value) => typeof value === 'boolean'))
    return numbers('boolean', new Int8Array(values as number[]));
  if (all(isDate))
    return numbers(
      'timestamp',
      new Float64Array(values.map((value) => (value as Date | null)?.getTime() ?? 0)),
    );
  if (all(isBigInt))
    return numbers('int64', new BigInt64Array(values.map((value) => (value ?? 0n) as bigint)));
  if (all((value) => typeof value === 'string' && isWellFormed(value))) {
    const lengths = new Uint32Array((values as (string | null)[]).map((value) => value?.length ?? 0));
    return { texts: { joined: values.join(''), lengths: ownBytes(lengths), validity } };
  }
  return {
    values: values.map((value, row) =>
      toInput(value, { place: `"${name}" in row ${row}`, wholeNumbers: 'double' }),
    ),
  };
}

function fromColumn(name: string, column: unknown): ColumnInput {
  if (Array.isArray(column)) return fromValues(name, Array.from(column));
  const kind = Object.entries(TYPED_ARRAYS).find(([, TypedArray]) => column instanceof TypedArray)?.[0];
  if (!kind)
    throw new DunlinError(
      'BINDING',
      `column "${name}" must be an array or a typed array; for one row, write [{ … }]`,
    );
  return { numbers: { kind: kind as SqlType['kind'], bytes: ownBytes(column as ArrayBufferView) } };
}

/** A key that only some rows have is NULL in the others. */
function transpose(rows: readonly unknown[]): Map<string, unknown[]> {
  const columns = new Map<string, unknown[]>();
  for (let index = 0; index < rows.length; index++) {
    const row = rows[index];
    if (typeof row !== 'object' || row === null || Symbol.iterator in row) {
      throw new DunlinError('BINDING', `row ${index} must be an object whose keys are column names`);
    }
    for (const name of Object.keys(row)) {
      let column = columns.get(name);
      if (!column) columns.set(name, (column = new Array<unknown>(rows.length).fill(null)));
      column[index] = (row as Record<string, unknown>)[name];
    }
  }
  if (rows.length > 0 && columns.size === 0) throw new DunlinError('BINDING', 'the rows have no keys');
  return columns;
}

export function toTableInput(data: TableData): TableInput {
  if (data instanceof Result) return { arrow: [data.arrow(), data.fields.map(({ type }) => type)] };
  if (data instanceof Uint8Array) return { arrow: [ownBytes(data), []] };
  if (Array.isArray(data))
    return { columns: Array.from(transpose(data), ([name, values]) => [name, fromValues(name, values)]) };
  if (isPlainObject(data))
    return { columns: Object.entries(data).map(([name, column]) => [name, fromColumn(name, column)]) };
  throw new DunlinError(
    'BINDING',
    'insert takes row objects, columns by name, a Result, or Arrow as IPC bytes',
  );
}
