// Every function of the manual, and every operator and cast, gives a result or a clear error at the ends of its types.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { DunlinError, open } from 'dunlin';
import { root } from '../../scripts/shell.ts';
import { Random } from '../fuzz/random.ts';
import { MIB } from './scenario.ts';
import { isFull, timeout } from './selection.ts';

const DRAWS = isFull ? 100 : 3;

const typed = (type: string, texts: string) => texts.split('|').map((text) => `'${text}'::${type}`);

const INTEGER = typed('INTEGER', '0|1|-1|2|7|39|64|-2147483648|2147483647');
const BIGINT = [...INTEGER, ...typed('BIGINT', '4294967296|-9223372036854775808|9223372036854775807')];
const HUGEINT = [...BIGINT, ...typed('HUGEINT', `${-(2n ** 127n)}|${2n ** 127n - 1n}`)];
const UBIGINT = typed('UBIGINT', '0|18446744073709551615');
const DOUBLE = typed('DOUBLE', '0|-0|0.5|-1|1e308|-1e308|5e-324|9.3e18|nan|inf|-inf');
const DECIMAL = [...typed('DECIMAL(38, 0)', '9'.repeat(38)), ...typed('DECIMAL(38, 38)', '-0.9|0'), '-9.99'];
const DATE = typed('DATE', '2024-02-29|0001-01-01|5881580-07-10|5877642-06-25 (BC)|infinity|-infinity');
const MOMENTS = '2024-03-31 02:30:00|294247-01-10 04:00:54|290309-12-22 (BC) 00:00:00|infinity|-infinity';
const TIMESTAMPTZ = typed('TIMESTAMPTZ', MOMENTS);
const INTERVAL = [
  ...typed('INTERVAL', '0 days|1 month -30 days|-1 microsecond|1 hour'),
  ...['to_months(2147483647)', 'to_days(-2147483648)', 'to_microseconds(-9223372036854775807)'],
];
const JSON_TEXTS = '{"a": [1, {"a": null}], "": 1e999}|[]|"\\ud83d\\ude00"|null|-0';
const VARCHAR = [
  ...typed('VARCHAR', '|a|é😀e\u0301ß| |a text of over twelve bytes, é|%|_\\|(a)(é)?|\\9|.*|,|/|../a.b'),
  ...typed('VARCHAR', 'year|millennium|week|microsecond|epoch|Europe/Oslo|desc|g|sum|NULLS FIRST'),
  ...typed('VARCHAR', `%Y-%m-%d %z %Z|%G%V%j%n%c|{:>5.3f}|{1}{|%5$.9s|%*d|$.a[#-1]|$..a|/a/0|${JSON_TEXTS}`),
];

const SCALARS: Record<string, string[]> = {
  ...{ INTEGER, BIGINT, HUGEINT, UBIGINT, DOUBLE, DECIMAL, DATE, TIMESTAMPTZ, INTERVAL, VARCHAR },
  INTEGRAL: [...HUGEINT, ...UBIGINT, ...typed('TINYINT', '-128|127'), ...typed('UTINYINT', '255')],
  FLOATING: [...DOUBLE, ...typed('FLOAT', '3.4e38|nan')],
  INSTANT: [...DATE, ...TIMESTAMPTZ, ...typed('TIMESTAMP', MOMENTS), `'2262-04-11 23:47:16'::TIMESTAMP_NS`],
  TIME: typed('TIME', '00:00:00|24:00:00|23:59:59.999999'),
  BOOLEAN: ['true', 'false'],
  BLOB: typed('BLOB', '|\\xFF\\x00'),
  JSON: typed('JSON', JSON_TEXTS),
  STRUCT: [`{a: 1, b: [NULL]}`, `{key: 'k', value: {a: NULL}}`, `(1, 'a')`],
  MAP: ['MAP {}', `MAP {'a': NULL, 'b': [1]}`, 'MAP {1: 2}'],
};
const TYPES = Object.keys(SCALARS);

/** `same` is what `T` stands for. */
function value(type: string, same: string, random: Random): string {
  if (random.chance(5)) return 'NULL';
  if (type.endsWith('[]')) {
    const element = type === 'ANY[]' ? same : type.slice(0, -2);
    return `[${random.several(0, 3, () => value(element, same, random)).join(', ')}]`;
  }
  const known = type === 'T' ? same : type in SCALARS ? type : random.pick(TYPES);
  return type === 'ANY' && random.chance(20) ? value('T[]', same, random) : random.pick(SCALARS[known]);
}

interface Form {
  types: string[];
  write: (operands: string[]) => string;
}

const matches = (page: string, pattern: RegExp) => [
  ...readFileSync(join(root, 'docs', page), 'utf8').matchAll(pattern),
];

const FORMS: Form[] = [
  ...matches('functions.md', /`(\w+)\(([^`]*)\) -> /g).map(([, name, parameters]) => ({
    types: Array.from(parameters.matchAll(/ ([A-Z]+(?:\[\])*)/g), ([, type]) => type),
    write: (operands: string[]) => `${name}(${operands.join(', ')})`,
  })),
  ...matches('aggregates.md', /^\| `(\w+)\(([a-z, ]+)\)`/gm).flatMap(([, name, parameters]) =>
    ['', ' OVER (ROWS 1 PRECEDING)'].map((frame) => ({
      types: parameters.split(',').map(() => 'T'),
      write: (operands: string[]) => `${name}(${operands.join(', ')})${frame}`,
    })),
  ),
  ...TYPES.flatMap((type) => [
    ...'+ - * / // % << >> || <'.split(' ').map((operator) => ({
      types: [type, ['DATE', 'INSTANT', 'TIME'].includes(type) ? 'INTERVAL' : 'T'],
      write: (operands: string[]) => operands.map((operand) => `(${operand})`).join(` ${operator} `),
    })),
    ...'VARCHAR JSON HUGEINT DECIMAL(38,9) FLOAT DATE TIME TIMESTAMP_NS TIMESTAMPTZ'
      .split(' ')
      .map((target) => ({
        types: [type],
        write: ([operand]: string[]) => `(${operand})::${target}`,
      })),
  ]),
];

function statement({ types, write }: Form, random: Random): string {
  const same = random.pick([...TYPES, ...types.filter((type) => type in SCALARS), 'INTEGRAL', 'DOUBLE']);
  const row = () => types.map((type) => value(type, same, random));
  // Constants take other paths than columns do, and some arguments must be constant.
  const operands = row().map((constant, index) => (random.chance(50) ? constant : `c${index}`));
  const rows = [row(), row()].slice(random.below(2)).map((values) => `(${[...values, '0'].join(', ')})`);
  const names = [...types.map((_, index) => `c${index}`), 'unused'];
  return `SELECT ${write(operands)} FROM (VALUES ${rows.join(', ')}) t(${names.join(', ')})`;
}

test('no function panics or hangs at the ends of its types', { timeout }, async (context) => {
  const db = await open({ threads: 1, memoryLimit: 64 * MIB });
  context.after(() => db.close());
  const zoned = db.connect();
  await zoned.exec(`SET TimeZone = 'America/St_Johns'`);
  const faults: string[] = [];
  let results = 0;
  const attempt = async (sql: string, index: number) => {
    try {
      const { rows } = await (index % 2 === 0 ? db : zoned).query(sql);
      results += Math.min(1, rows.length);
    } catch (error) {
      if (!(error instanceof DunlinError) || ['INTERNAL', 'SYNTAX'].includes(error.code))
        faults.push(`${sql}: ${String(error)}`);
    }
  };
  for (let draw = 0; draw < DRAWS; draw++) {
    const random = new Random(draw);
    await Promise.all(FORMS.map((form, index) => attempt(statement(form, random), draw + index)));
  }
  context.diagnostic(`${results} of ${DRAWS * FORMS.length} statements gave a result`);
  assert.deepEqual(faults, []);
  assert.ok(results > (DRAWS * FORMS.length) / 3);
});
