// The machine_progress table: the members' progress messages that are in a chat now, so that none outlives a crash.
import { RouteId } from "@c3/core/ports/Route"
import { rowsOf } from "@c3/core/store/Rows"
import type { Sql } from "@c3/core/store/Transaction"
import { Schema } from "effect"

const Shown = Schema.Struct({ route: RouteId, messageId: Schema.Number })
export type Shown = typeof Shown.Type
const rows = rowsOf("machine_progress", Shown)

export const progressRepo = (sql: Sql) => ({
  all: rows.all(sql`select route, message_id as messageId from machine_progress`),
  add: ({ route, messageId }: Shown) =>
    sql`insert or ignore into machine_progress (route, message_id) values (${route}, ${messageId})`,
  remove: ({ route, messageId }: Shown) =>
    sql`delete from machine_progress where route = ${route} and message_id = ${messageId}`,
})
