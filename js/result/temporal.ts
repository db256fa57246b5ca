// Dates, times and intervals as `Date`s and as DuckDB's text. A count of ticks is a `number` where that is
// exact and a `bigint` beyond, as the column readers give it.

const MS_PER_DAY = 86_400_000;
/** A `Date` reaches this far to either side of 1970. */
const DATE_LIMIT_MS = 8.64e15;
/** The Gregorian calendar repeats every 400 years. */
const DAYS_PER_CYCLE = 146_097;
const INFINITE_DAYS = 2 ** 31 - 1;
const INFINITE_TICKS = 2n ** 63n - 1n;

const pad = (value: number | bigint, width: number) => String(value).padStart(width, '0');

export function dateText(days: number): string {
  if (Math.abs(days) >= INFINITE_DAYS) return days > 0 ? 'infinity' : '-infinity';
  const cycles = Math.floor(days / DAYS_PER_CYCLE);
  const date = new Date((days - cycles * DAYS_PER_CYCLE) * MS_PER_DAY);
  const year = date.getUTCFullYear() + cycles * 400;
  const rest = `-${pad(date.getUTCMonth() + 1, 2)}-${pad(date.getUTCDate(), 2)}`;
  return year > 0 ? `${pad(year, 4)}${rest}` : `${pad(1 - year, 4)}${rest} (BC)`;
}

/** `HH:MM:SS`, and the fraction without trailing zeros. A tick is 10^-`digits` seconds. */
export function clockText(ticks: number | bigint, digits: number): string {
  const text = pad(ticks, digits + 1);
  const seconds = Number(text.slice(0, -digits));
  const fraction = text.slice(-digits).replace(/0+$/, '');
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return parts.map((part) => pad(part, 2)).join(':') + (fraction && `.${fraction}`);
}

/** Divides, rounding down, so that the remainder of a time before 1970 is not negative. */
function split(ticks: number | bigint, unit: number): [whole: number, rest: number] {
  const remainder = typeof ticks === 'number' ? ticks % unit : Number(ticks % BigInt(unit));
  const whole = typeof ticks === 'number' ? (ticks - remainder) / unit : Number(ticks / BigInt(unit));
  return remainder < 0 ? [whole - 1, remainder + unit] : [whole, remainder];
}

function isInfinite(ticks: number | bigint): boolean {
  return typeof ticks === 'bigint' && (ticks >= INFINITE_TICKS || ticks <= -INFINITE_TICKS);
}

export function timestampText(ticks: number | bigint, digits: number, zone: string): string {
  if (isInfinite(ticks)) return ticks > 0 ? 'infinity' : '-infinity';
  const [days, time] = split(ticks, 86_400 * 10 ** digits);
  return `${dateText(days)} ${clockText(time, digits)}${zone}`;
}

/** A `Date`, or text for a day that no `Date` can hold, such as `infinity`. */
export function dateValue(days: number): Date | string {
  return Math.abs(days * MS_PER_DAY) <= DATE_LIMIT_MS ? new Date(days * MS_PER_DAY) : dateText(days);
}

/** As {@link dateValue}. What is finer than a millisecond is cut off. */
export function timestampValue(ticks: number | bigint, digits: number, zone: string): Date | string {
  const unit = digits === 6 ? 1e3 : 1e6;
  // A safe integer's quotient is never rounded up to a whole number.
  if (typeof ticks === 'number') return new Date(Math.floor(ticks / unit));
  const [ms] = split(ticks, unit);
  return Math.abs(ms) <= DATE_LIMIT_MS && !isInfinite(ticks)
    ? new Date(ms)
    : timestampText(ticks, digits, zone);
}

export function intervalText(months: number, days: number, nanoseconds: number | bigint): string {
  const counts = { year: Math.trunc(months / 12), month: months % 12, day: days };
  const parts = Object.entries(counts)
    .filter(([, count]) => count !== 0)
    .map(([unit, count]) => `${count} ${unit}${Math.abs(count) === 1 ? '' : 's'}`);
  if (nanoseconds < 0) parts.push(`-${clockText(-nanoseconds, 9)}`);
  else if (nanoseconds > 0 || parts.length === 0) parts.push(clockText(nanoseconds, 9));
  return parts.join(' ');
}
