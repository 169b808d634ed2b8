// The tables of what buttons showed, and of commands that are running.
import type { Tables } from "@c3/core/ports/Tables"
import { Effect } from "effect"

export const reviewTables: Tables = {
  owner: "review",
  steps: [
    [
      `create table review_views (
        id text primary key, at integer not null, size integer not null, used integer not null default 0,
        data text not null, items text not null) strict`,
      "create table review_runs (id text primary key, route integer not null, post integer, report text not null) strict",
    ],
  ],
  // A button that has been used since the backup must not work again.
  restore: ({ run }) =>
    Effect.asVoid(Effect.all([run("delete from review_views"), run("delete from review_runs")])),
}
