// The route that each conversation last held, to which it returns when it is resumed.
import { Effect } from "effect"
import type { RouteId } from "../ports/Route.ts"
import { hasRows, routeIdsOf } from "../store/Rows.ts"
import type { Sql } from "../store/Transaction.ts"

interface Resume {
  /** Empty in an imported record that named no host. */
  readonly host: string
  readonly conversation: string
  /** Null once the conversation has detached. */
  readonly route: RouteId | null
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
  hasRows(
    sql`select 1 from resumes where conversation = ${conversation} and ${host} in ('', host) and used_at >= ${usedAt}`,
  )

export const findResumeRoute = Effect.fnUntraced(function* (
  sql: Sql,
  host: string,
  conversation: string | null,
  since: number,
) {
  const [route] = yield* routeIdsOf(sql`
    select route as id from resumes
    where host = ${host} and conversation = ${conversation} and used_at > ${since} and route is not null`)
  return route
})

/** Whether the conversation has been attached before, even if it has detached since. */
export const hasResume = (sql: Sql, host: string, conversation: string | null): Effect.Effect<boolean> =>
  hasRows(sql`select 1 from resumes where host = ${host} and conversation = ${conversation}`)

/** An imported record may name no host. The first to ask adopts it. */
export const adoptResume = (sql: Sql, host: string, conversation: string): Effect.Effect<void> =>
  sql`update or ignore resumes set host = ${host} where host = '' and conversation = ${conversation}`

export const deleteResumes = (sql: Sql, usedBefore: number): Effect.Effect<void> =>
  sql`delete from resumes where used_at < ${usedBefore}`
