// Opens an SQLite connection, and migrates its tables.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Reactivity } from "@effect/experimental"
import { SqliteClient } from "@effect/sql-sqlite-node"
import type { SqlError } from "@effect/sql/SqlError"
import { Effect, Exit, type Scope } from "effect"
import type { Run, Tables } from "../ports/Tables.ts"
import { StoreFailed } from "../runtime/DiskFaults.ts"

/** One open SQLite connection. Nothing here locks: `Store` does that. */
export interface Database {
  readonly run: Run
  /** The client's own transactions begin deferred and stay open after a failed commit. This one does neither. */
  readonly atomically: <A, E, R>(body: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  readonly image: Effect.Effect<Uint8Array, StoreFailed>
  /** Replaces the database in that file with this one, whole or not at all. */
  readonly copyTo: (filename: string) => Effect.Effect<void, StoreFailed>
}

/** The last keeps the journals of single statements off the disk. They play no part in recovery. */
const PRAGMAS = ["synchronous = FULL", "fullfsync = ON", "temp_store = MEMORY"]

const storeFailed = (cause: unknown): StoreFailed => {
  const { code = "UNKNOWN", message } = cause as { code?: string; message: string }
  return new StoreFailed({ code, message })
}
const fromSqlError = ({ cause }: SqlError): StoreFailed => storeFailed(cause)

/** Brings the database's own defects into the error channel. */
export const catchStoreFailed = Effect.catchAllDefect((defect) =>
  defect instanceof StoreFailed ? Effect.fail(defect) : Effect.die(defect),
)

/** Opens a file, `:memory:`, or an image of a database as a copy in memory. */
export const openDatabase = Effect.fnUntraced(function* (
  source: string | Uint8Array,
  { readonly = false } = {},
): Effect.fn.Return<Database, StoreFailed, Scope.Scope> {
  // better-sqlite3 takes an image in place of a name, once its header no longer says WAL.
  const filename = typeof source === "string" ? source : (source.fill(1, 18, 20) as unknown as string)
  const client = yield* SqliteClient.make({
    filename,
    readonly,
    disableWAL: readonly,
    prepareCacheSize: 500,
  }).pipe(Effect.provide(Reactivity.layer), Effect.catchAllDefect(storeFailed))
  const connection = yield* Effect.orDie(Effect.scoped(client.reserve))
  const run: Database["run"] = (text, values = []) =>
    Effect.orDieWith(connection.execute(text, values, undefined), fromSqlError)
  yield* catchStoreFailed(Effect.forEach(PRAGMAS, (pragma) => run(`pragma ${pragma}`)))
  return {
    run,
    atomically: (body) =>
      run("begin immediate").pipe(
        Effect.zipRight(body),
        Effect.tap(() => run("commit")),
        Effect.onExit((exit) => (Exit.isSuccess(exit) ? Effect.void : Effect.exit(run("rollback")))),
      ),
    image: Effect.mapError(client.export, fromSqlError),
    copyTo: (destination) => Effect.asVoid(Effect.mapError(client.backup(destination), fromSqlError)),
  }
})

export const migrate = (
  { run, atomically }: Database,
  tables: ReadonlyArray<Tables>,
): Effect.Effect<void, Refusal | StoreFailed> =>
  Effect.gen(function* () {
    yield* run(
      "create table if not exists versions (owner text primary key, version integer not null) strict",
    )
    yield* run("create table if not exists state (key text primary key, value text not null) strict")
    const applied = yield* run<{ owner: string; version: number }>("select owner, version from versions")
    const known = (owner: string): number => tables.find((it) => it.owner === owner)?.steps.length ?? 0
    if (applied.some(({ owner, version }) => version > known(owner)))
      return yield* refuse("The database was written by a newer c3 and was left as it is. Update c3.")
    for (const { owner, steps } of tables) {
      const pending = steps.slice(applied.find((it) => it.owner === owner)?.version ?? 0)
      if (pending.length === 0) continue
      for (const statement of pending.flat()) yield* run(statement)
      yield* run("insert or replace into versions (owner, version) values (?, ?)", [owner, steps.length])
    }
  }).pipe(atomically, catchStoreFailed)
