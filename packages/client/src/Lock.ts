import { claimFolder } from "@c3/adapter/folders"
import { type Folders, pidFile } from "@c3/core/runtime/Paths"
import { inodeOf } from "@c3/util/Inode"
import { readText } from "@c3/util/JsonFile"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Option, Schema, type Scope } from "effect"
import { existsSync, rmSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { refuseBesideGoBroker } from "./GoBroker.ts"

export class AlreadyRunning extends Schema.TaggedError<AlreadyRunning>()("AlreadyRunning", {}) {
  override get message(): string {
    return "c3 is already running. Look at it with `c3 status`, or stop it with `c3 stop`."
  }
}

interface Database {
  exec(sql: string): void
  close(): void
}

const require = createRequire(import.meta.url)

/** The lock is the first use of the SQLite addon, so a broken install is explained here. */
export const openSqlite = (path: string): Effect.Effect<Database, Refusal> =>
  Effect.try({
    try: () => {
      const { version } = require("better-sqlite3/package.json") as { version: string }
      // That pair crashes the process with no message.
      if (parseInt(version) >= 13 && parseInt(process.versions.node) < 22)
        throw new Error("NODE_MODULE_VERSION")
      const Sqlite = require("better-sqlite3") as new (path: string, options: object) => Database
      return new Sqlite(path, { timeout: 100 })
    },
    catch: (error) => {
      const { message } = error as Error
      if (message.includes("NODE_MODULE_VERSION"))
        return refuse(
          `c3 was installed under another version of Node than ${process.version}. Install it again.`,
        )
      return message.includes("bindings file")
        ? refuse(
            "c3's SQLite addon was not built. Run: npm rebuild -g better-sqlite3 --ignore-scripts=false --allow-scripts=better-sqlite3",
          )
        : refuse(`Cannot open ${path}: ${message}. Check that the folder is yours and the disk has room.`)
    },
  })

const lockFile = (folders: Folders): string => join(folders.state, "broker.lock")

/** An exclusive SQLite transaction that never commits. The system frees it however the process ends. */
const takeLock = Effect.fnUntraced(function* (path: string) {
  const lock = yield* openSqlite(path)
  yield* Effect.try({
    try: () => lock.exec("pragma journal_mode = off; begin exclusive"),
    catch: (error) =>
      (error as { code?: string }).code === "SQLITE_BUSY"
        ? new AlreadyRunning()
        : refuse(`Cannot lock ${path}: ${(error as Error).message}.`),
  }).pipe(Effect.onError(() => Effect.sync(() => lock.close())))
  return { inode: inodeOf(path), release: Effect.sync(() => lock.close()) }
})

/** Whether another process holds the lock. */
export const isLocked = (folders: Folders): Effect.Effect<boolean> =>
  Effect.suspend(() =>
    existsSync(lockFile(folders))
      ? Effect.match(
          Effect.flatMap(takeLock(lockFile(folders)), ({ release }) => release),
          { onSuccess: () => false, onFailure: ({ _tag }) => _tag === "AlreadyRunning" },
        )
      : Effect.succeed(false),
  )

export interface HeldLock {
  /** Makes the lock and the pid file again if they were deleted. False if another broker has the lock by now. */
  readonly renew: Effect.Effect<boolean>
}

export const holdLock = Effect.fnUntraced(function* (
  folders: Folders,
): Effect.fn.Return<HeldLock, Refusal | AlreadyRunning, Scope.Scope> {
  const path = lockFile(folders)
  let held = yield* takeLock(path)
  yield* Effect.addFinalizer(() => held.release)
  yield* refuseBesideGoBroker(folders)
  // The broker must be able to start on a full disk, and it can be found without the pid file.
  const writePid = Effect.ignore(
    Effect.try(() => {
      claimFolder(folders.run)
      writeFileSync(pidFile(folders), `${process.pid}\n`)
    }),
  )
  const isInPlace = (): boolean => inodeOf(path) === held.inode
  const pidFileIsOurs = Effect.map(Effect.option(readText(pidFile(folders))), (text) =>
    ["", `${process.pid}\n`].some((ours) => Option.contains(text, ours)),
  )
  yield* writePid
  yield* Effect.addFinalizer(() =>
    Effect.whenEffect(
      Effect.sync(() => rmSync(pidFile(folders), { force: true })),
      pidFileIsOurs,
    ),
  )
  const renew = Effect.gen(function* () {
    if (!isInPlace()) {
      yield* Effect.try(() => claimFolder(folders.state))
      const old = held
      held = yield* takeLock(path)
      yield* old.release
    }
    if (!existsSync(pidFile(folders))) yield* writePid
  })
  return {
    renew: Effect.match(renew, { onSuccess: () => true, onFailure: ({ _tag }) => _tag !== "AlreadyRunning" }),
  }
})
