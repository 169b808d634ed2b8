// The routes and route_settings tables. A change to routes returns the changed rows.
import { Schema } from "effect"
import { type Place, Route, RouteId, type Unreachable } from "../ports/Route.ts"
import { rowsOf } from "../store/Rows.ts"
import type { Sql } from "../store/Transaction.ts"

const routes = rowsOf("routes", Route)
const settings = rowsOf(
  "route_settings",
  Schema.Struct({ route: RouteId, key: Schema.String, value: Schema.String }),
)

export const routeRepo = (sql: Sql) => ({
  all: routes.all(sql`select * from routes order by id`),
  add: ({ channel, chat, thread, kind, name }: Place) =>
    routes.all(sql`
      insert into routes (channel, chat, thread, kind, name) values (${channel}, ${chat}, ${thread}, ${kind}, ${name})
      on conflict do update set name = name returning *`),
  rename: (id: RouteId, name: string) =>
    routes.all(sql`update routes set name = ${name} where id = ${id} returning *`),
  setUnreachable: (id: RouteId, reason: Unreachable | null) =>
    routes.all(sql`update routes set unreachable = ${reason} where id = ${id} returning *`),
  moveChat: (channel: string, from: number, to: number) =>
    routes.all(
      sql`update or ignore routes set chat = ${to} where channel = ${channel} and chat = ${from} returning *`,
    ),
  remove: (id: RouteId) => sql`delete from routes where id = ${id}`,
  settings: settings.all(sql`select route, key, value from route_settings`),
  saveSetting: (route: RouteId, key: string, text: string | undefined) =>
    text === undefined
      ? sql`delete from route_settings where route = ${route} and key = ${key}`
      : sql`insert or replace into route_settings (route, key, value) values (${route}, ${key}, ${text})`,
})
