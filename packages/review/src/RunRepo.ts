// The commands that are running, each with what to say if the broker ends before it does.
import { Content, OutboxId } from "@c3/core/ports/Content"
import { RouteId } from "@c3/core/ports/Route"
import { JsonColumn, OptionalColumn, rowsOf } from "@c3/core/store/Rows"
import type { Sql } from "@c3/core/store/Transaction"
import { Schema } from "effect"

const rows = rowsOf(
  "review_runs",
  Schema.Struct({
    id: Schema.String,
    route: RouteId,
    post: OptionalColumn(OutboxId),
    report: JsonColumn(Content),
  }),
)

export const runRepo = (sql: Sql) => ({
  put: (id: string, route: RouteId, post: OutboxId | undefined, report: Content) => sql`
    insert or replace into review_runs (id, route, post, report)
    values (${id}, ${route}, ${post ?? null}, ${JSON.stringify(report)})`,
  remove: (id: string) => sql`delete from review_runs where id = ${id}`,
  takeAll: rows.all(sql`delete from review_runs returning *`),
})
