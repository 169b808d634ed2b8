// Keeps the database file usable: frees the reserve on a full disk, and writes the file again if it is deleted.
import { inodeOf } from "@c3/util/Inode"
import type { Refusal } from "@c3/util/Refusal"
import { Clock, Effect, Exit, Scope } from "effect"
import { chmodSync, closeSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync } from "node:fs"
import { dirname } from "node:path"
import type { Tables } from "../ports/Tables.ts"
import { FILE_MOVED, isDiskFault, StoreFailed } from "../runtime/DiskFaults.ts"
import { catchStoreFailed, type Database, migrate, openDatabase } from "./Database.ts"
import { reserveAt } from "./Reserve.ts"

/**
 * - `unopened`: the file could not be opened, so the store runs in memory until a restart.
 * - `low`: the disk is full, and writes succeed by using the reserve.
 * - `unwritable`: writes fail.
 * - `replaced`: another file has taken the database's place. Writes fail until a restart.
 */
export interface Trouble {
  readonly kind: "unopened" | "low" | "unwritable" | "replaced"
  readonly reason: string
}

type Lock = <A, E>(work: Effect.Effect<A, E>) => Effect.Effect<A, E>

/** What `Store` runs on. Call `checkInPlace` and `repair` under its lock. */
export interface Storage {
  readonly database: () => Database
  readonly trouble: () => Trouble | undefined
  /** Dies unless the next start would find what is written now. */
  readonly checkInPlace: Effect.Effect<void>
  /** After a rollback. True when the write is worth trying again. It leaves `keep` bytes of the reserve. */
  readonly repair: (fault: StoreFailed, keep: number) => Effect.Effect<boolean>
  /** One try. True when there is no trouble left. */
  readonly recover: (locked: Lock) => Effect.Effect<boolean>
}

interface FileEvents {
  readonly troubled: () => void
  /** The file was deleted, and has been written again. */
  readonly rewritten: () => void
}

export const openMigrated = (filename: string, tables: ReadonlyArray<Tables>) =>
  Effect.tap(openDatabase(filename), (file) => migrate(file, tables))

/** A real, synced write. */
export const touch = ({ run }: Database): Effect.Effect<unknown> =>
  run("insert or replace into state (key, value) values ('store:probe', hex(randomblob(8)))")

/** Where a database goes when another takes its place. Names sort by their time. */
const asideName = (filename: string, now: number): string =>
  `${filename}.aside-${new Date(now).toISOString().replace(/[-:]|\.\d+/g, "")}-${process.pid}`

/** Renames a finished draft, whole or not at all. */
const publishFile = (draft: string, path: string): void => {
  chmodSync(draft, 0o600)
  const file = openSync(draft, "r+")
  fsyncSync(file)
  closeSync(file)
  renameSync(draft, path)
}

export const openFile = Effect.fnUntraced(function* (
  filename: string,
  tables: ReadonlyArray<Tables>,
  events: FileEvents,
): Effect.fn.Return<Storage, StoreFailed | Refusal, Scope.Scope> {
  const wal = `${filename}-wal`
  const reserve = reserveAt(`${filename}.reserve`)
  const connections = yield* Scope.fork(yield* Effect.scope, { _tag: "Sequential" })
  const connect = Effect.gen(function* () {
    const scope = yield* Scope.fork(connections, { _tag: "Sequential" })
    const close = Scope.close(scope, Exit.void)
    const database = yield* Effect.onError(Scope.extend(openMigrated(filename, tables), scope), () => close)
    return { database, close, inode: inodeOf(filename), walInode: inodeOf(wal) }
  })
  let open = yield* Effect.retry(connect, { while: (error) => isDiskFault(error) && reserve.free(0) })
  let trouble: Trouble | undefined

  const report = (kind: Trouble["kind"], reason: string): void => {
    trouble = { kind, reason }
    events.troubled()
  }
  const moved = new StoreFailed({ code: FILE_MOVED, message: "it was deleted or replaced" })
  const checkInPlace = Effect.suspend(() =>
    inodeOf(filename) === open.inode && inodeOf(wal) === open.walInode ? Effect.void : Effect.die(moved),
  )
  const isReplaced = (): boolean => (inodeOf(filename) ?? open.inode) !== open.inode
  const removeSideFiles = (): void => {
    for (const path of [wal, `${filename}-shm`]) rmSync(path, { force: true })
  }

  /** The open connection still reads everything, wherever its files went. */
  const rescue = Effect.gen(function* () {
    const draft = `${filename}.rescue`
    yield* Effect.try(() => {
      // SQLite would apply this database's log to the other file, and so damage it.
      if (isReplaced() && inodeOf(wal) === open.walInode) removeSideFiles()
      mkdirSync(dirname(filename), { recursive: true, mode: 0o700 })
      rmSync(draft, { force: true })
    })
    yield* open.database.copyTo(draft)
    if (isReplaced()) {
      const aside = asideName(filename, yield* Clock.currentTimeMillis)
      yield* Effect.try(() => publishFile(draft, aside))
      report(
        "replaced",
        `Another file took the place of ${filename} while c3 ran. To go back to what c3 had, with its waiting messages, run: c3 restore ${JSON.stringify(aside)}`,
      )
      return false
    }
    yield* Effect.try(() => {
      removeSideFiles()
      publishFile(draft, filename)
    })
    const old = open
    // If connecting fails, the next try must not take this copy for a stranger's file.
    open = yield* Effect.tapError(connect, () => Effect.try(() => renameSync(filename, draft)))
    yield* old.close
    events.rewritten()
    return true
  })

  const repair: Storage["repair"] = Effect.fnUntraced(function* (fault, keep) {
    if (trouble?.kind === "replaced") return false
    const reason = `Cannot write to the database ${filename}: ${fault.message}.`
    if (fault.code === FILE_MOVED)
      return yield* Effect.orElseSucceed(rescue, () => (report("unwritable", reason), false))
    const freed = reserve.free(keep)
    report(freed && trouble?.kind !== "unwritable" ? "low" : "unwritable", reason)
    return freed
  })

  const probe = Effect.suspend(() => Effect.zipRight(checkInPlace, touch(open.database))).pipe(
    catchStoreFailed,
    Effect.matchEffect({
      onSuccess: () => Effect.succeed(true),
      onFailure: (fault) => (fault.code === FILE_MOVED ? repair(fault, 0) : Effect.succeed(false)),
    }),
  )

  return {
    database: () => open.database,
    trouble: () => trouble,
    checkInPlace,
    repair,
    recover: Effect.fnUntraced(function* (locked) {
      const hasRoom = filename === ":memory:" || (yield* reserve.refill)
      if (!trouble) return true
      const before = trouble
      if (!(yield* locked(probe)) || !hasRoom || trouble !== before) return false
      trouble = undefined
      return true
    }),
  }
})
