// The machines and machine_routes tables: a hub's members, and the routes that each holds or was asked from.
import { RouteId } from "@c3/core/ports/Route"
import { BooleanColumn, JsonColumn, OptionalColumn, rowsOf, toJson } from "@c3/core/store/Rows"
import type { Sql } from "@c3/core/store/Transaction"
import { Effect, Schema } from "effect"
import { Dial } from "../Dial.ts"

const MachineRow = Schema.Struct({
  name: Schema.String,
  /** Known once it has connected. */
  id: OptionalColumn(Schema.String),
  /** Set when the hub is the one that dials. */
  dial: OptionalColumn(JsonColumn(Dial)),
  version: OptionalColumn(Schema.String),
  /** When it last connected or left. */
  seenAt: OptionalColumn(Schema.Number),
})
export type MachineRow = typeof MachineRow.Type

const machines = rowsOf("machines", MachineRow)
const routes = rowsOf(
  "machine_routes",
  Schema.Struct({
    route: RouteId,
    machine: Schema.String,
    holds: BooleanColumn,
    askedAt: OptionalColumn(Schema.Number),
  }),
)

export const machineRepo = (sql: Sql) => ({
  all: machines.all(sql`select name, id, dial, version, seen_at as seenAt from machines order by name`),
  save: ({ name, id, dial, version, seenAt }: MachineRow) => sql`
    insert into machines (name, id, dial, version, seen_at)
    values (${name}, ${id ?? null}, ${toJson(dial)}, ${version ?? null}, ${seenAt ?? null})
    on conflict do update set id = excluded.id, dial = excluded.dial, version = excluded.version, seen_at = excluded.seen_at`,
  remove: (name: string) => sql`delete from machines where name = ${name}`,
  routes: routes.all(sql`select route, machine, holds, asked_at as askedAt from machine_routes`),
  /** With no machine, the hub holds it. */
  setHolder: (route: RouteId, machine: string | undefined) =>
    Effect.zipRight(
      sql`update machine_routes set holds = 0 where route = ${route}`,
      machine === undefined
        ? Effect.void
        : sql`
          insert into machine_routes (route, machine, holds) values (${route}, ${machine}, 1)
          on conflict do update set holds = 1`,
    ),
  setAsked: (route: RouteId, machine: string, at: number) => sql`
    insert into machine_routes (route, machine, asked_at) values (${route}, ${machine}, ${at})
    on conflict do update set asked_at = excluded.asked_at`,
})
