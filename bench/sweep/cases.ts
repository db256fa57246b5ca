// Cases from lists of queries and expressions.

import type { Case } from '../suites.ts';

export const queries = (texts: Record<string, string>): Case[] =>
  Object.entries(texts).map(([name, sql]) => ({ name, sql }));

/** Each is reduced to its count and its maximum, so that delivering rows is not timed. */
export const expressions = (table: string, values: Record<string, string>): Case[] =>
  Object.entries(values).map(([name, value]) => ({
    name,
    sql: `SELECT count(v), max(v) FROM (SELECT ${value} AS v FROM ${table}) t`,
  }));

export const count = (query: string) => `SELECT count(*) FROM (${query}) t`;
