// Degraded start: an empty database in memory stands in for a file that cannot be opened.
import { Effect, type Scope } from "effect"
import type { Tables } from "../ports/Tables.ts"
import { catchStoreFailed, migrate, openDatabase } from "./Database.ts"
import { REFUSED_WRITE } from "./StoreFaults.ts"
import { openMigrated, type Storage, touch } from "./StoreFile.ts"

/** What a blank store has learned that a replay from the channel would not bring back. */
const HAND_OVER = [
  `insert or ignore into disk.routes (channel, chat, thread, kind, name) select channel, chat, thread, kind, name from main.routes`,
  `create temp table moved as
    select old.id as route, new.id as target from main.routes as old join disk.routes as new using (channel, chat, thread)`,
  `insert or replace into disk.resumes select host, conversation, target, cwd, used_at from main.resumes left join moved using (route)`,
  // Whatever was delivered or run is not taken in again.
  `insert or ignore into disk.seen select channel, chat, message_id, target, digest, at from main.seen join moved using (route)
    where (route, message_id) not in (select route, message_id from main.inbox)`,
  `insert into disk.outbox (route, priority, by_agent, silent, reply_to, part, unknown_sends, stored_at, files)
    select target, priority, by_agent, silent, reply_to, part, unknown_sends + in_flight, stored_at, files
    from main.outbox join moved using (route) where by_agent and message_id is null and failure is null order by id`,
]

/** A database in memory that takes no writes to other packages' tables, since those would be lost. */
const openBlank = Effect.fnUntraced(function* (tables: ReadonlyArray<Tables>) {
  const memory = yield* openDatabase(":memory:")
  const names = memory.run<{ name: string }>(
    "select name from pragma_table_list where schema = 'main' and type = 'table'",
  )
  yield* migrate(memory, tables.slice(0, 1))
  const own = new Set((yield* names).map(({ name }) => name))
  yield* migrate(memory, tables)
  for (const { name } of (yield* names).filter((it) => !own.has(it.name) && !it.name.startsWith("sqlite_")))
    yield* memory.run(
      `create trigger refuse_${name} before insert on ${name} begin select raise(abort, '${REFUSED_WRITE}'); end`,
    )
  return memory
}, Effect.orDie)

/** The first of `tables` is core's. Recovery takes a restart, and what memory learned is handed over at the exit. */
export const openInMemory = Effect.fnUntraced(function* (
  filename: string,
  tables: ReadonlyArray<Tables>,
  reason: string,
): Effect.fn.Return<Storage, never, Scope.Scope> {
  const memory = yield* openBlank(tables)
  let usable = false
  const handOver = Effect.zipRight(
    memory.run("attach ? as disk", [filename]),
    memory.atomically(Effect.forEach(HAND_OVER, (statement) => memory.run(statement))),
  )
  yield* Effect.addFinalizer(() => (usable ? Effect.ignoreLogged(catchStoreFailed(handOver)) : Effect.void))
  const probe = Effect.flatMap(openMigrated(filename, tables), (file) => catchStoreFailed(touch(file)))
  return {
    database: () => memory,
    trouble: () => ({ kind: "unopened", reason }),
    checkInPlace: Effect.void,
    repair: () => Effect.succeed(false),
    recover: () => Effect.map(Effect.isSuccess(Effect.scoped(probe)), (works) => (usable = works)),
  }
})
