// A consistent snapshot of the chosen tables, as the script of a dump: their DDL, their rows, and the log
// position that those are the state at.

import type { Readable } from 'node:stream';
import { type BinlogOptions, DunlinError } from '../node.ts';
import { checkLogged, currentPosition } from './server.ts';
import { quoteName, ServerError, type Session } from './session.ts';

type Choice = Pick<BinlogOptions, 'include' | 'exclude'>;
type Table = [schema: string, name: string, engine?: string];

const SYSTEM_SCHEMAS = ['mysql', 'sys', 'information_schema', 'performance_schema'];
const STATEMENT_CHARACTERS = 256 << 10;
/** Writers queue behind the global lock while it waits for a long statement, so it does not wait long. */
const LOCK_SECONDS = 10;

const qualified = ([schema, name]: Table) => `${quoteName(schema)}.${quoteName(name)}`;

/** The rule of crates/binlog/src/schema/filter.rs, so that what is left out is not even read. */
function isChosen({ include, exclude = [] }: Choice, name: string[]): boolean {
  const covers = (parts: string[]) =>
    name.every((own, index) => {
      const pieces = (parts[index] ?? '*').split('*').map((it) => it.replace(/[$()+?[\\\]^{|}]/g, '\\$&'));
      return new RegExp(`^${pieces.join('.*')}$`, 's').test(own.toLowerCase());
    });
  const parse = (patterns: readonly string[]) => patterns.map((pattern) => pattern.toLowerCase().split('.'));
  const isSystem = SYSTEM_SCHEMAS.includes(name[0].toLowerCase());
  const isIncluded = include
    ? parse(include).some((it) => covers(it) && !(isSystem && it[0].includes('*')))
    : !isSystem;
  return isIncluded && !parse(exclude).some((it) => it.length <= name.length && covers(it));
}

/** An expression for a column, and what makes a literal of its text. Neither loses a bit. */
function reading(column: string, type: string): [string, (text: string) => string] {
  const name = quoteName(column);
  if (type === 'float') return [`${name} + 0e0`, (text) => text];
  if (type === 'bit') return [`${name} + 0`, (text) => text];
  if (/binary|blob|geom|point|linestring|polygon|vector/.test(type))
    return [`HEX(${name})`, (text) => `X'${text}'`];
  return [name, (text) => `'${text.replace(/['\\]/g, '\\$&')}'`];
}

async function* rowsOf(session: Session, table: Table, choice: Choice): AsyncGenerator<string> {
  const [schema, name] = table;
  const described = await session.rows(`SHOW COLUMNS FROM ${qualified(table)}`);
  const columns = described.filter(([column]) => isChosen(choice, [schema, name, column]));
  const readings = columns.map(([column, type]) => reading(column, String(type).split(/[ (]/)[0]));
  const rows: Readable = session.connection
    .query({
      sql: `SELECT ${readings.map(([expression]) => expression).join()} FROM ${qualified(table)}`,
      rowsAsArray: true,
      typeCast: (field) => field.string('utf8'),
    })
    .stream({ highWaterMark: 1024 });
  const lose = () => rows.destroy(new Error('the connection was lost'));
  session.socket.once('close', lose);
  const start = `INSERT INTO ${qualified(table)} (${columns.map(([column]) => quoteName(column)).join()}) VALUES `;
  let tuples = '';
  try {
    for await (const row of rows as AsyncIterable<(string | null)[]>) {
      tuples += `${tuples ? ',' : start}(${row.map((text, at) => (text === null ? 'NULL' : readings[at][1](text))).join()})`;
      if (tuples.length < STATEMENT_CHARACTERS) continue;
      yield tuples;
      tuples = '';
    }
  } catch (thrown) {
    throw new ServerError(thrown);
  }
  session.socket.off('close', lose);
  yield tuples;
}

/** The chosen tables, and those whose cascades can reach them. */
async function withParents(session: Session, chosen: Table[]): Promise<Table[]> {
  const links = await session.rows(
    `SELECT CONSTRAINT_SCHEMA, TABLE_NAME, UNIQUE_CONSTRAINT_SCHEMA, REFERENCED_TABLE_NAME
     FROM information_schema.REFERENTIAL_CONSTRAINTS JOIN
       (SELECT TABLE_SCHEMA AS s, TABLE_NAME AS t FROM information_schema.TABLES) AS visible
       ON s = UNIQUE_CONSTRAINT_SCHEMA AND t = REFERENCED_TABLE_NAME`,
  );
  const tables = new Map(chosen.map((table) => [qualified(table), table]));
  for (const [schema, name] of tables.values()) {
    for (const [, , ...parent] of links.filter((link) => link[0] === schema && link[1] === name))
      tables.set(qualified(parent as Table), parent as Table);
  }
  return [...tables.values()];
}

/**
 * The server lists only the tables that the user may read, and the log would bring the new rows of any other
 * as if they were all. Whether a table exists or not, the server refuses a name that no grant covers.
 */
async function checkGrants(session: Session, { include = ['*.*'] }: Choice, visible: Table[]): Promise<void> {
  for (const pattern of include) {
    const [schema, name] = pattern.split('.');
    const known = visible.filter((table) => table[0].toLowerCase() === schema.toLowerCase());
    if (known.some((table) => table[1].toLowerCase() === name.toLowerCase())) continue;
    const sql = `SELECT 1 FROM ${qualified([known[0]?.[0] ?? schema, name])} LIMIT 0`;
    const isDenied = await session.rows(sql).then(
      () => false,
      (error: ServerError) => error.code === 'ACCESS',
    );
    if (isDenied)
      throw new DunlinError(
        'ACCESS',
        `the user may not read every table that ${pattern} stands for: grant SELECT on them all, or set include to those that it may read`,
      );
  }
}

export async function* snapshot(session: Session, choice: Choice): AsyncGenerator<string> {
  // A mode such as ANSI_QUOTES or PAD_CHAR_TO_FULL_LENGTH would change the DDL or the values.
  await session.rows(`SET sql_mode = '', lock_wait_timeout = ${LOCK_SECONDS}, net_write_timeout = 3600,
    max_execution_time = 0, sql_select_limit = 18446744073709551615`);
  await session.rows('SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ');
  await session.rows('FLUSH TABLES WITH READ LOCK');
  await session.rows('START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY');
  const { file, offset, gtids } = await currentPosition(session);
  const all = await session.rows<Table>(
    "SELECT TABLE_SCHEMA, TABLE_NAME, ENGINE FROM information_schema.TABLES WHERE TABLE_TYPE = 'BASE TABLE'",
  );
  await checkGrants(session, choice, all);
  const chosen = all.filter(([schema, name]) => isChosen(choice, [schema, name]));
  await checkLogged(session, [...new Set(chosen.map(([schema]) => schema))]);
  const schemas = await session.rows(
    'SELECT SCHEMA_NAME, DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA',
  );
  let script = schemas
    .map(([name, collation]) => `CREATE DATABASE ${quoteName(name)} COLLATE ${collation};`)
    .join('');
  for (const table of await withParents(session, chosen)) {
    const [[, definition]] = await session.rows(`SHOW CREATE TABLE ${qualified(table)}`);
    script += `USE ${quoteName(table[0])}; ${definition};`;
  }
  // Having read a table, the transaction keeps DDL off it.
  for (const table of chosen) await session.rows(`SELECT 1 FROM ${qualified(table)} LIMIT 0`);
  const [[folding]] = await session.rows('SELECT @@lower_case_table_names');
  yield `SET time_zone = '+00:00', lower_case_table_names = ${folding}; ${script}`;
  // Other engines have no snapshot, so they are read under the lock.
  for (const table of chosen) if (table[2] !== 'InnoDB') yield* rowsOf(session, table, choice);
  await session.rows('UNLOCK TABLES');
  for (const table of chosen) if (table[2] === 'InnoDB') yield* rowsOf(session, table, choice);
  await session.rows('COMMIT');
  yield `SET gtid_purged = '${gtids}';
    CHANGE REPLICATION SOURCE TO SOURCE_LOG_FILE = ${quoteName(file)}, SOURCE_LOG_POS = ${offset}`;
}
