// The lock that lets one process at a time use the state folder.
import { claimFolder } from "@c3/adapter/folders"
import { configFile, type Folders, pidFile } from "@c3/core/runtime/Paths"
import { tryFiles } from "@c3/util/Files"
import { inodeOf } from "@c3/util/Inode"
import { readText } from "@c3/util/JsonFile"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Option, Schema } from "effect"
import { chmodSync, existsSync, rmSync, writeFileSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { refuseBesideGoBroker } from "./GoBroker.ts"

class AlreadyRunning extends Schema.TaggedError<AlreadyRunning>()("AlreadyRunning", {}) {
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
export const isLocked = Effect.fnUntraced(function* (folders: Folders) {
  if (!existsSync(lockFile(folders))) return false
  const taken = yield* Effect.either(Effect.tap(takeLock(lockFile(folders)), ({ release }) => release))
  return taken._tag === "Left" && taken.left._tag === "AlreadyRunning"
})

/** A failure is ignored: the broker must start and stop on a full disk, and can do without these files. */
export const writeInRunFolder = (folders: Folders, path: string, text: string): Effect.Effect<void> =>
  Effect.ignore(
    Effect.try(() => {
      claimFolder(folders.run)
      writeFileSync(path, text)
    }),
  )

export type HeldLock = Effect.Effect.Success<ReturnType<typeof holdLock>>

/** Makes c3's folders, private to the user, and holds the lock until the scope closes. */
export const holdLock = Effect.fnUntraced(function* (folders: Folders) {
  yield* tryFiles("prepare c3's folders", () => {
    for (const folder of [folders.config, folders.state, folders.run]) claimFolder(folder)
    for (const folder of [folders.state, folders.run]) chmodSync(folder, 0o700)
    if (existsSync(configFile(folders))) chmodSync(configFile(folders), 0o600)
  })
  const path = lockFile(folders)
  let held = yield* takeLock(path)
  yield* Effect.addFinalizer(() => held.release)
  yield* refuseBesideGoBroker(folders)
  const writePid = writeInRunFolder(folders, pidFile(folders), `${process.pid}\n`)
  yield* writePid
  yield* Effect.addFinalizer(() =>
    Effect.map(Effect.option(readText(pidFile(folders))), (text) => {
      const isOurs = ["", `${process.pid}\n`].some((ours) => Option.contains(text, ours))
      if (isOurs) rmSync(pidFile(folders), { force: true })
    }),
  )
  const renew = Effect.gen(function* () {
    if (inodeOf(path) !== held.inode) {
      yield* Effect.try(() => claimFolder(folders.state))
      const old = held
      held = yield* takeLock(path)
      yield* old.release
    }
    if (!existsSync(pidFile(folders))) yield* writePid
  })
  return {
    /** Makes the lock and the pid file again if they were deleted. False if another broker has the lock by now. */
    renew: Effect.match(renew, { onSuccess: () => true, onFailure: ({ _tag }) => _tag !== "AlreadyRunning" }),
  }
})
