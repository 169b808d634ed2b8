// The migrations of the tables that a hub keeps about its members.
import { OutboxId } from "@c3/core/ports/Content"
import type { AnyRow, Tables } from "@c3/core/ports/Tables"
import { hasRows } from "@c3/core/store/Rows"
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
    [
      `create table machine_progress (
        route integer not null references routes on delete cascade, message_id integer not null,
        primary key (route, message_id)
      ) strict`,
      "create index machine_queue_sent on machine_queue (machine, route) where sent = 1",
      "create index machine_posts_unconfirmed on machine_posts (machine) where message_id is null",
    ],
    ["alter table machine_posts add column version text"],
  ],
  // A machine that was removed since the backup must not come back.
  restore: Effect.fnUntraced(function* ({ run, current, insert, routeOf, replaceRows, isSamePost }) {
    for (const table of ["machine_routes", "machine_posts", "machine_queue"])
      yield* run(`delete from ${table}`)
    yield* Effect.forEach(["machines", "machine_progress"], replaceRows)
    const carry = (table: string, row: AnyRow): Effect.Effect<unknown> => {
      const route = routeOf(row.route ?? null)
      return route === null ? Effect.void : insert(table, { ...row, route })
    }
    for (const row of yield* current<AnyRow>("select * from machine_routes"))
      yield* carry("machine_routes", row)
    for (const row of yield* current<AnyRow>("select * from machine_queue where not is_command"))
      yield* carry("machine_queue", { ...row, inbox_id: null })
    // The members have not gone back in time, so their cards are still open.
    for (const row of yield* current<AnyRow>("select * from machine_posts")) {
      const id = OutboxId.make(Number(row.last_row))
      const isTaken = yield* hasRows(run("select 1 from outbox where id = ?", [id]))
      if (!isTaken || (yield* isSamePost(id))) yield* carry("machine_posts", row)
    }
  }),
}
