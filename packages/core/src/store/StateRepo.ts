// Small durable values by key, such as a channel's cursor.
import { Effect } from "effect"
import { textsOf } from "./Rows.ts"
import type { Sql } from "./Transaction.ts"

export const stateRepo = (sql: Sql) => ({
  get: (key: string): Effect.Effect<string | undefined> =>
    Effect.map(textsOf(sql`select value as text from state where key = ${key}`), (values) => values[0]),
  set: (key: string, value: string): Effect.Effect<void> =>
    sql`insert or replace into state (key, value) values (${key}, ${value})`,
  remove: (key: string): Effect.Effect<void> => sql`delete from state where key = ${key}`,
})
