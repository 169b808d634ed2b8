// The latest checklist of each topic, and of each task that reports there.
import { OutboxId } from "@c3/core/ports/Content"
import { RouteId } from "@c3/core/ports/Route"
import type { Tables } from "@c3/core/ports/Tables"
import { ago, JsonColumn, routeIdsOf, rowsOf } from "@c3/core/store/Rows"
import type { Sql } from "@c3/core/store/Transaction"
import { Duration, Effect, Schema } from "effect"
import { Checklist } from "./ChecklistText.ts"

const KEPT_FOR = Duration.days(7)

const Row = Schema.Struct({
  route: RouteId,
  /** Such as "Task #6". Empty for the topic's own conversation. */
  subject: Schema.String,
  list: JsonColumn(Checklist),
  /** Null until it is posted. */
  post: Schema.NullOr(OutboxId),
  /** When `list` goes to the chat. Null once it has. */
  due_at: Schema.NullOr(Schema.Number),
  /** When it last went to the chat, or else when it was made. */
  shown_at: Schema.Number,
}).pipe(Schema.rename({ due_at: "dueAt", shown_at: "shownAt" }))
export type ChecklistRow = typeof Row.Type

const rows = rowsOf("checklists", Row)

export const checklistTables: Tables = {
  owner: "controls",
  steps: [
    [
      `create table checklists (
        route integer not null references routes on delete cascade, subject text not null, list text not null,
        post integer, due_at integer, shown_at integer not null, primary key (route, subject)) strict`,
    ],
  ],
  // The backup's messages may have been changed since, so each list starts a new one.
  restore: ({ run }) => Effect.asVoid(run("delete from checklists")),
}

export const checklistRepo = (sql: Sql) => ({
  find: (route: RouteId, subject: string) =>
    rows.first(sql`select * from checklists where route = ${route} and subject = ${subject}`),
  nextDue: (route: RouteId) =>
    rows.first(sql`select * from checklists where route = ${route} and due_at is not null order by due_at`),
  routesDue: routeIdsOf(sql`select distinct route as id from checklists where due_at is not null`),
  save: ({ route, subject, list, post, dueAt, shownAt }: ChecklistRow) => sql`
    insert or replace into checklists (route, subject, list, post, due_at, shown_at)
    values (${route}, ${subject}, ${JSON.stringify(list)}, ${post}, ${dueAt}, ${shownAt})`,
  removeOld: Effect.flatMap(ago(KEPT_FOR), (time) => sql`delete from checklists where shown_at < ${time}`),
})
