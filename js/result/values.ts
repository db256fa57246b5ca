// Turns a column's buffers into JavaScript values, by the rules in docs/api.md.
//
// Each loop here handles one kind of buffer, so that it stays monomorphic, and makes a `bigint` only for a
// value that needs one.

import type { SqlType } from '../protocol.ts';
import { type Decimal, decimalText, decimalValue } from './decimal.ts';
import type { Slice } from './ipc.ts';
import { clockText, dateText, dateValue, intervalText, timestampText, timestampValue } from './temporal.ts';

export type Value =
  | null
  | boolean
  | number
  | bigint
  | string
  | Date
  | Decimal
  | Uint8Array
  | Value[]
  | Map<Value, Value>
  | { [member: string]: Value };

export interface Style {
  /** One JavaScript type for each column, with every digit. */
  exact: boolean;
  /** Only what `JSON.stringify` accepts and keeps. */
  json: boolean;
}

/** The typed array that holds each kind of number. */
export const TYPED_ARRAYS = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** A byte order mark at the start of a value is part of that value. */
const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

function view<T>(
  kind: { new (buffer: ArrayBuffer, offset: number, length: number): T; BYTES_PER_ELEMENT: number },
  bytes: Uint8Array,
): T {
  return new kind(
    bytes.buffer as ArrayBuffer,
    bytes.byteOffset,
    Math.floor(bytes.length / kind.BYTES_PER_ELEMENT),
  );
}

function numbers(values: ArrayLike<number>, length: number): number[] {
  const result = new Array<number>(length);
  for (let row = 0; row < length; row++) result[row] = values[row];
  return result;
}

/** Reads integers of `width` 32-bit words, as numbers where that is exact. */
function wideIntegers({ length, buffers }: Slice, width: 2 | 4, signed = true): (number | bigint)[] {
  const words = view(Int32Array, buffers[0]);
  const halves = view(BigInt64Array, buffers[0]);
  const result = new Array<number | bigint>(length);
  for (let row = 0, at = 0; row < length; row++, at += width) {
    const high = words[at + 1];
    const value = (signed ? high : high >>> 0) * 2 ** 32 + (words[at] >>> 0);
    const fits64 = width === 2 || (words[at + 2] === high >> 31 && words[at + 3] === high >> 31);
    if (fits64 && Math.abs(value) <= Number.MAX_SAFE_INTEGER) result[row] = value;
    else if (fits64 && signed) result[row] = halves[at / 2];
    else result[row] = (width === 4 ? halves[at / 2 + 1] << 64n : 0n) + BigInt.asUintN(64, halves[at / 2]);
  }
  return result;
}

/** Decodes the slice's text in one call and cuts it up, which is several times faster than a call a value. */
function strings({ length, buffers }: Slice): string[] {
  const offsets = view(Int32Array, buffers[0]);
  const bytes = buffers[1].subarray(0, offsets[length]);
  const text = utf8.decode(bytes);
  const isAscii = text.length === bytes.length;
  const result = new Array<string>(length);
  for (let row = 0, byte = 0, start = 0; row < length; row++) {
    let end = isAscii ? offsets[row + 1] : start;
    // A leading byte starts one UTF-16 unit, or two if it leads four bytes.
    for (; !isAscii && byte < offsets[row + 1]; byte++) {
      if ((bytes[byte] & 0xc0) !== 0x80) end += bytes[byte] >= 0xf0 ? 2 : 1;
    }
    result[row] = text.substring(start, end);
    start = end;
  }
  return result;
}

/** Calls `make` with each row's range in the slice's child or bytes. */
function ranges({ length, buffers }: Slice, make: (start: number, end: number) => Value): Value[] {
  const offsets = view(Int32Array, buffers[0]);
  const result = new Array<Value>(length);
  for (let row = 0; row < length; row++) result[row] = make(offsets[row], offsets[row + 1]);
  return result;
}

function base64(bytes: Uint8Array): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
}

function isSet(bits: Uint8Array, index: number): boolean {
  return (bits[index >> 3] & (1 << (index & 7))) !== 0;
}

function booleans(bits: Uint8Array, length: number): boolean[] {
  const result = new Array<boolean>(length);
  for (let row = 0; row < length; row++) result[row] = isSet(bits, row);
  return result;
}

/** Zips columns into objects. Copies of one template share a shape, and keep a key named `__proto__`. */
export function appendObjects(
  target: Value[],
  names: readonly string[],
  columns: Value[][],
  length: number,
): void {
  // V8 keeps a parsed object's members inside it, where a built one's would take a second allocation for each row.
  const template = JSON.parse(`{${names.map((name) => `${JSON.stringify(name)}:null`).join()}}`) as Record<
    string,
    Value
  >;
  for (let row = 0; row < length; row++) {
    const object = { ...template };
    for (let column = 0; column < names.length; column++) object[names[column]] = columns[column][row];
    target.push(object);
  }
}

function integers(values: (number | bigint)[], { exact, json }: Style): Value[] {
  if (json) return values.map((value) => (exact || typeof value === 'bigint' ? String(value) : value));
  return exact ? values.map(BigInt) : values;
}

function maps(type: SqlType, slice: Slice, style: Style): Value[] {
  const [keys, values] = type.members[0].layout.members.map(({ layout }, index) =>
    decode(layout, slice.children[0].children[index], style),
  );
  return ranges(slice, (start, end) => {
    const entries = keys.slice(start, end).map((key, index) => [key, values[start + index]] as const);
    if (!style.json) return new Map(entries);
    return Object.fromEntries(
      entries.map(([key, value]) => [typeof key === 'string' ? key : JSON.stringify(key), value]),
    );
  });
}

/** The rows that are NULL hold arbitrary values in the answer. */
function decodeValid(type: SqlType, slice: Slice, style: Style): Value[] {
  const { length, buffers, children } = slice;
  const { kind, scale } = type;
  switch (kind) {
    case 'null':
      return new Array<Value>(length);
    case 'boolean':
      return booleans(buffers[0], length);
    case 'int8':
    case 'int16':
    case 'int32':
    case 'uint8':
    case 'uint16':
    case 'uint32':
    case 'float32':
    case 'float64':
      return numbers(view<ArrayLike<number>>(TYPED_ARRAYS[kind], buffers[0]), length);
    case 'int64':
    case 'uint64':
      return integers(wideIntegers(slice, 2, kind === 'int64'), style);
    case 'int128':
      return integers(wideIntegers(slice, 4), style);
    case 'decimal': {
      const unscaled = wideIntegers(slice, 4);
      if (style.exact) return unscaled.map((value) => decimalText(value, scale));
      const values = unscaled.map((value) => decimalValue(value, scale));
      return style.json
        ? values.map((value) => (typeof value === 'number' ? value : value.toString()))
        : values;
    }
    case 'text':
      return strings(slice);
    case 'blob':
      return ranges(slice, (start, end) =>
        style.json ? base64(buffers[1].subarray(start, end)) : buffers[1].slice(start, end),
      );
    case 'date':
      return numbers(view(Int32Array, buffers[0]), length).map(
        style.exact || style.json ? dateText : dateValue,
      );
    case 'time':
      return wideIntegers(slice, 2).map((ticks) => clockText(ticks, scale));
    case 'timestamp':
    case 'timestampTz': {
      const zone = kind === 'timestampTz' ? '+00' : '';
      const convert = style.exact ? timestampText : timestampValue;
      const values = wideIntegers(slice, 2).map((ticks) => convert(ticks, scale, zone));
      return style.json
        ? values.map((value) => (typeof value === 'string' ? value : value.toISOString()))
        : values;
    }
    case 'interval': {
      const words = view(Int32Array, buffers[0]);
      const halves = view(BigInt64Array, buffers[0]);
      return Array.from({ length }, (_, row) =>
        intervalText(words[row * 4], words[row * 4 + 1], halves[row * 2 + 1]),
      );
    }
    case 'list': {
      const elements = decode(type.members[0].layout, children[0], style);
      return ranges(slice, (start, end) => elements.slice(start, end));
    }
    case 'map':
      return maps(type, slice, style);
    case 'struct': {
      const objects: Value[] = [];
      const columns = type.members.map(({ layout }, index) => decode(layout, children[index], style));
      appendObjects(objects, distinctNames(type.members), columns, length);
      return objects;
    }
  }
}

export function decode(type: SqlType, slice: Slice, style: Style): Value[] {
  const values = decodeValid(type, slice, style);
  const { validity, length } = slice;
  if (validity) for (let row = 0; row < length; row++) if (!isSet(validity, row)) values[row] = null;
  return values;
}

/** Gives a repeated name a suffix (`id:1`) that no other name has, so that no value hides another. */
export function distinctNames(fields: readonly { name: string }[]): string[] {
  const taken = new Set(fields.map(({ name }) => name));
  const lastSuffix = new Map<string, number>();
  return fields.map(({ name }) => {
    let suffix = lastSuffix.get(name);
    if (suffix === undefined) suffix = 0;
    else
      do suffix++;
      while (taken.has(`${name}:${suffix}`));
    lastSuffix.set(name, suffix);
    return suffix === 0 ? name : `${name}:${suffix}`;
  });
}
