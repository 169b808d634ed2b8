// The route that each conversation last held, to which it returns when it is resumed.
import { Effect } from "effect"
import type { Sql } from "../store/Transaction.ts"

export interface Resume {
  /** Empty in an imported record that named no host. */
  readonly host: string
  readonly conversation: string
  /** Null once the conversation has detached. */
  readonly route: number | null
  readonly cwd: string
  readonly usedAt: number
}

export const saveResume = (
  sql: Sql,
  { host, conversation, route, cwd, usedAt }: Resume,
): Effect.Effect<unknown> => sql`
  insert or replace into resumes (host, conversation, route, cwd, used_at)
  values (${host}, ${conversation}, ${route}, ${cwd}, ${usedAt})`

/** Whether a record at least as recent is stored. An empty host matches any, since a host may have adopted it. */
export const isSuperseded = (
  sql: Sql,
  { host, conversation, usedAt }: Pick<Resume, "host" | "conversation" | "usedAt">,
): Effect.Effect<boolean> =>
  Effect.map(
    sql`select 1 from resumes where conversation = ${conversation} and ${host} in ('', host) and used_at >= ${usedAt}`,
    (rows) => rows.length > 0,
  )
