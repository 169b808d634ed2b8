// The migrations of the tables that a hub keeps about its members.
import type { AnyRow, Tables } from "@c3/core/ports/Tables"
import { Effect } from "effect"

export const machineTables: Tables = {
  owner: "machines",
  steps: [
    [
      `create table machines (
        name text primary key, id text, dial text, version text, seen_at integer
      ) strict`,
      `create table machine_routes (
        route integer not null references routes on delete cascade,
        machine text not null references machines on delete cascade,
        holds integer not null default 0, asked_at integer,
        primary key (route, machine)
      ) strict`,
      `create table machine_queue (
        id integer primary key autoincrement, machine text not null,
        route integer not null references routes on delete cascade,
        item text not null, inbox_id integer, is_command integer not null default 0,
        stored_at integer not null, sent integer not null default 0
      ) strict`,
      "create index machine_queue_due on machine_queue (machine, id) where not sent",
      `create table machine_posts (
        id integer primary key autoincrement, machine text not null, key text not null,
        route integer not null references routes on delete cascade,
        first_row integer not null, last_row integer not null, message_id integer,
        label text, media text, buttons text not null default '{}', used_at integer not null,
        unique (machine, key)
      ) strict`,
      "create index machine_posts_by_row on machine_posts (last_row)",
      "create index machine_posts_by_message on machine_posts (machine, message_id)",
    ],
  ],
  // A machine that was removed since the backup must not come back.
  restore: Effect.fnUntraced(function* ({ run, current, insert, routeOf, replaceRows }) {
    yield* run("delete from machine_routes")
    yield* run("delete from machine_posts")
    yield* run("delete from machine_queue")
    yield* replaceRows("machines")
    for (const [table, where] of [
      ["machine_routes", "true"],
      ["machine_queue", "not sent and not is_command"],
    ] as const)
      for (const row of yield* current<AnyRow>(`select * from ${table} where ${where}`)) {
        const route = routeOf(row.route ?? null)
        if (route !== null)
          yield* insert(table, { ...row, route, ...("inbox_id" in row && { inbox_id: null }) })
      }
  }),
}
