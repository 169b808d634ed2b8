import { type Tables } from "@c3/core/ports/Tables"
import { Store } from "@c3/core/store/Store"
import { Effect } from "effect"
import { existsSync } from "node:fs"

export const codexTables: Tables = {
  owner: "codex",
  steps: [
    [
      "create table codex_homes (path text primary key) strict",
      "create table codex_threads (id text primary key, home text not null, adapter integer, reported text) strict",
    ],
  ],
  restore: ({ carryRows, replaceRows }) =>
    Effect.zipRight(carryRows("codex_homes"), replaceRows("codex_threads")),
}

/** A thread with which c3 may have unfinished business, as the next broker needs to know it. */
export interface ThreadRecord {
  readonly id: string
  readonly home: string
  /** For a thread outside the shared server, the pid of the adapter that lives as long as it does. */
  readonly adapter: number | null
  /** Every turn up to this id has been reported. Null while c3 does not follow the thread. */
  reported: string | null
}

export const makeRecords = Effect.map(Store, ({ sql }) => ({
  /** Forgets those whose folders are gone. A Codex that starts in one again adds it back. */
  homes: Effect.gen(function* () {
    const homes: Array<string> = []
    for (const { path } of yield* sql<{ path: string }>`select path from codex_homes`)
      if (existsSync(path)) homes.push(path)
      else {
        yield* sql`delete from codex_threads where home = ${path}`
        yield* sql`delete from codex_homes where path = ${path}`
      }
    return homes
  }),
  addHome: (path: string) => sql`insert or ignore into codex_homes values (${path})`,
  inHome: (home: string) => sql<ThreadRecord>`select * from codex_threads where home = ${home}`,
  find: (id: string) =>
    Effect.map(sql<ThreadRecord>`select * from codex_threads where id = ${id}`, (rows) => rows[0]),
  save: ({ id, home, adapter, reported }: ThreadRecord) =>
    sql`insert or replace into codex_threads values (${id}, ${home}, ${adapter}, ${reported})`,
  remove: (id: string) => sql`delete from codex_threads where id = ${id}`,
}))
