// Stores the Codex homes and threads that the next broker must look at again.
import type { Tables } from "@c3/core/ports/Tables"
import { rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { untilStored } from "@c3/core/store/StoreFaults"
import { Array, Effect, Schema } from "effect"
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

const ThreadRecord = Schema.Struct({
  id: Schema.String,
  home: Schema.String,
  /** For a thread outside the shared server, the pid of the adapter that lives as long as it does. */
  adapter: Schema.NullOr(Schema.Number),
  /** Every turn up to this id has been reported. Null while c3 does not follow the thread. */
  reported: Schema.NullOr(Schema.String),
}).pipe(Schema.mutable)
export type ThreadRecord = typeof ThreadRecord.Type

const threads = rowsOf("codex_threads", ThreadRecord)
const homes = rowsOf("codex_homes", Schema.Struct({ path: Schema.String }))

export const makeThreadRepo = Effect.map(Store, ({ sql }) => ({
  /** Forgets those whose folders are gone. A Codex that starts in one again adds it back. */
  homes: Effect.gen(function* () {
    const paths = (yield* homes.all(sql`select path from codex_homes`)).map(({ path }) => path)
    const [gone, kept] = Array.partition(paths, (path) => existsSync(path))
    for (const path of gone) {
      yield* sql`delete from codex_threads where home = ${path}`
      yield* sql`delete from codex_homes where path = ${path}`
    }
    return kept
  }),
  addHome: (path: string) => sql`insert or ignore into codex_homes (path) values (${path})`,
  inHome: (home: string) => threads.all(sql`select * from codex_threads where home = ${home}`),
  find: (id: string) => threads.first(sql`select * from codex_threads where id = ${id}`),
  save: ({ id, home, adapter, reported }: ThreadRecord) =>
    untilStored(sql`
    insert or replace into codex_threads (id, home, adapter, reported) values (${id}, ${home}, ${adapter}, ${reported})`),
  remove: (id: string) => untilStored(sql`delete from codex_threads where id = ${id}`),
}))

export type ThreadRepo = Effect.Effect.Success<typeof makeThreadRepo>
