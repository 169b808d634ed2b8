// The table of what the phone has been told about each terminal since someone last used it.
import { OutboxId } from "@c3/core/ports/Content"
import type { Tables } from "@c3/core/ports/Tables"
import { HOME_OF } from "@c3/core/routes/RouteSettings"
import { OptionalColumn, rowsOf } from "@c3/core/store/Rows"
import type { Sql } from "@c3/core/store/Transaction"
import { Effect, Schema } from "effect"

const Notices = Schema.Struct({
  session: Schema.String,
  /** The terminal's name, for when it has closed. */
  name: Schema.String,
  /** When a long desk turn ended, if nobody has seen that since. */
  endedAt: OptionalColumn(Schema.Number),
  outcome: OptionalColumn(Schema.String),
  finishedPost: OptionalColumn(OutboxId),
  waitingPost: OptionalColumn(OutboxId),
})
export type Notices = typeof Notices.Type
const rows = rowsOf("terminal_notices", Notices)

export const awayTables: Tables = {
  owner: "away",
  steps: [
    [
      `create table terminal_notices (
        session text primary key, name text not null, ended_at integer, outcome text,
        finished_post integer, waiting_post integer
      ) strict`,
    ],
  ],
  restore: ({ run, keepOnlyIfOn }) =>
    Effect.zipRight(run("delete from terminal_notices"), keepOnlyIfOn(HOME_OF)),
}

export const noticeRepo = (sql: Sql) => ({
  all: rows.all(sql`
    select session, name, ended_at as endedAt, outcome, finished_post as finishedPost, waiting_post as waitingPost
    from terminal_notices`),
  save: ({ session, name, endedAt, outcome, finishedPost, waitingPost }: Notices) => sql`
    insert or replace into terminal_notices (session, name, ended_at, outcome, finished_post, waiting_post)
    values (${session}, ${name}, ${endedAt ?? null}, ${outcome ?? null}, ${finishedPost ?? null}, ${waitingPost ?? null})`,
  remove: (session: string) => sql`delete from terminal_notices where session = ${session}`,
})
