// The progress messages that are in a chat now, so that none outlives a crash.
import { idsOf, textsOf } from "../store/Rows.ts"
import type { Sql } from "../store/Transaction.ts"

export const progressRepo = (sql: Sql) => ({
  routes: idsOf(sql`select distinct route as id from progress`),
  messagesIn: (route: number) => idsOf(sql`select message_id as id from progress where route = ${route}`),
  sessionsOf: (route: number, id: number) =>
    textsOf(sql`select session as text from progress where route = ${route} and message_id = ${id}`),
  add: (route: number, id: number, session: string) =>
    sql`insert or ignore into progress (route, message_id, session) values (${route}, ${id}, ${session})`,
  remove: (route: number, id: number) =>
    sql`delete from progress where route = ${route} and message_id = ${id}`,
  removeAll: (route: number) => sql`delete from progress where route = ${route}`,
})
