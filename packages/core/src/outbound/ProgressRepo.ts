// The progress messages that are in a chat now, so that none outlives a crash.
import type { RouteId } from "../ports/Route.ts"
import { idsOf, routeIdsOf, textsOf } from "../store/Rows.ts"
import type { Sql } from "../store/Transaction.ts"

export const progressRepo = (sql: Sql) => ({
  routes: routeIdsOf(sql`select distinct route as id from progress`),
  messagesIn: (route: RouteId) => idsOf(sql`select message_id as id from progress where route = ${route}`),
  sessionsOf: (route: RouteId, id: number) =>
    textsOf(sql`select session as text from progress where route = ${route} and message_id = ${id}`),
  add: (route: RouteId, id: number, session: string) =>
    sql`insert or ignore into progress (route, message_id, session) values (${route}, ${id}, ${session})`,
  remove: (route: RouteId, id: number) =>
    sql`delete from progress where route = ${route} and message_id = ${id}`,
  removeAll: (route: RouteId) => sql`delete from progress where route = ${route}`,
})
