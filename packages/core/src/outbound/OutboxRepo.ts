// Queries on the outbox table.
import { type Effect, Schema } from "effect"
import { idsOf, rowsOf } from "../store/Rows.ts"
import type { Sql } from "../store/Transaction.ts"

const DueCount = Schema.Struct({ route: Schema.Number, total: Schema.Number })
export type DueCount = typeof DueCount.Type
const dueCounts = rowsOf("outbox", DueCount)

export const countDue = (sql: Sql, channel: string): Effect.Effect<ReadonlyArray<DueCount>> =>
  dueCounts.all(sql`
    select route, count(*) as total from outbox indexed by outbox_due cross join routes on routes.id = route
    where sent_revision < revision and failure is null and channel = ${channel} group by route`)

export const stillStored = (sql: Sql, ids: ReadonlyArray<number>): Effect.Effect<ReadonlyArray<number>> =>
  idsOf(sql`select id from outbox where id in (select value from json_each(${JSON.stringify(ids)}))`)
