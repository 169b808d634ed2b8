// The sessions table.
import { Effect, Schema } from "effect"
import { RouteId } from "../ports/Route.ts"
import { SessionInfo } from "../ports/Session.ts"
import { Carryover, type Durable } from "../ports/SessionState.ts"
import { JsonColumn, LenientColumn, rowsOf, toJson } from "../store/Rows.ts"
import type { Sql } from "../store/Transaction.ts"

export const NOTHING_CARRIED: Carryover = { followUp: [], lastId: null }

const SessionRow = Schema.Struct({
  info: JsonColumn(SessionInfo),
  conversation: Schema.NullOr(Schema.String),
  route: Schema.NullOr(RouteId),
  /** It is null until the first turn. */
  turn: LenientColumn(JsonColumn(Carryover), NOTHING_CARRIED),
})
const rows = rowsOf("sessions", SessionRow)

export const sessionRepo = (sql: Sql) => ({
  /** A row that does not decode is deleted, or no other session could claim its route. */
  all: rows.all(sql`select * from sessions`, ({ id = null }) => sql`delete from sessions where id = ${id}`),
  add: (info: SessionInfo) => sql`
    insert into sessions (id, info) values (${info.id}, ${toJson(info)}) on conflict do update set info = excluded.info`,
  update: Effect.fnUntraced(function* (id: string, { conversation, route, turn }: Partial<Durable>) {
    if (conversation !== undefined)
      yield* sql`update sessions set conversation = ${conversation} where id = ${id}`
    if (route !== undefined) yield* sql`update sessions set route = ${route} where id = ${id}`
    if (turn) yield* sql`update sessions set turn = ${toJson(turn)} where id = ${id}`
  }),
  remove: (id: string) => sql`delete from sessions where id = ${id}`,
})
