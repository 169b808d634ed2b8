// Backups of the database, and databases that were set aside as damaged.
import { print } from "@c3/client/Output"
import { allTables } from "@c3/core/runtime/Feature"
import { databaseFile, type Folders, Paths } from "@c3/core/runtime/Paths"
import { catchStoreFailed, migrate, openDatabase } from "@c3/core/store/Database"
import { tryFiles } from "@c3/util/Files"
import { isAlive } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Duration, Effect } from "effect"
import * as fs from "node:fs"
import { basename, dirname, join, resolve } from "node:path"

const KEPT = 7
const KEEP_ASIDE = Duration.days(90)
export const SIDE_FILES = ["", "-wal", "-shm"]

const backupFolder = (folders: Folders): string => join(folders.state, "backups")
const stamp = (now: number): string => new Date(now).toISOString().replace(/[-:]|\.\d+/g, "")

export const namesIn = (folder: string): Array<string> =>
  fs.existsSync(folder) ? fs.readdirSync(folder) : []

/** Flushes a finished draft to the disk, and renames it into place. */
export const publish = (draft: string, path: string): void => {
  fs.chmodSync(draft, 0o600)
  const file = fs.openSync(draft, "r+")
  fs.fsyncSync(file)
  fs.closeSync(file)
  fs.renameSync(draft, path)
}

/** Named after its writer, so that one which a killed process left can be told from one in use. */
export const draftOf = (path: string): string => `${path}.${process.pid}.tmp`

const sweepDrafts = (folder: string, prefix: string): void => {
  for (const name of namesIn(folder)) {
    const pid = name.startsWith(prefix) && /\.(\d+)\.tmp(-wal|-shm|-journal)?$/.exec(name)?.[1]
    if (pid && !isAlive(Number(pid))) fs.rmSync(join(folder, name), { force: true })
  }
}

/** Removes what a killed backup or restore left in the state folder. */
export const dropDrafts = (folders: Folders): Effect.Effect<void, Refusal> =>
  tryFiles("remove an unfinished backup", () => {
    sweepDrafts(backupFolder(folders), "c3-")
    sweepDrafts(folders.state, "c3.db.")
  })

/** Oldest first. */
export const listBackups = (folders: Folders): ReadonlyArray<string> =>
  namesIn(backupFolder(folders))
    .filter((name) => /^c3-\w+\.db$/.test(name))
    .sort()
    .map((name) => join(backupFolder(folders), name))

/** What is wrong with a database file, if anything. It only reads. */
export const findDamage = (path: string): Effect.Effect<string | undefined> =>
  openDatabase(path).pipe(
    Effect.flatMap(({ run }) => catchStoreFailed(run<{ quick_check: string }>("pragma quick_check(1)"))),
    Effect.match({
      onSuccess: ([row]) => (row?.quick_check === "ok" ? undefined : row?.quick_check),
      onFailure: ({ message }) => message,
    }),
    Effect.scoped,
  )

/** A consistent copy, safe to take while the broker runs. With no destination it is one of the seven kept. */
export const backUp = Effect.fnUntraced(function* (folders: Folders, destination?: string) {
  const source = databaseFile(folders)
  if (!fs.existsSync(source))
    return yield* refuse("There is no database yet, so there is nothing to back up.")
  const path = destination ?? join(backupFolder(folders), `c3-${stamp(yield* Clock.currentTimeMillis)}.db`)
  if (destination && fs.existsSync(path)) return yield* refuse(`${path} exists. Name a new file.`)
  const draft = draftOf(path)
  yield* dropDrafts(folders)
  yield* Effect.addFinalizer(() => Effect.ignore(Effect.try(() => fs.rmSync(draft, { force: true }))))
  yield* tryFiles(`write ${path}`, () => {
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    sweepDrafts(dirname(path), `${basename(path)}.`)
    fs.closeSync(fs.openSync(draft, "w", 0o600))
  })
  yield* openDatabase(source).pipe(
    Effect.flatMap(({ run }) => catchStoreFailed(run("vacuum into ?", [draft]))),
    Effect.mapError(({ message }) => refuse(`Cannot back up ${source}: ${message}. Run: c3 doctor`)),
  )
  yield* tryFiles(`write ${path}`, () => {
    publish(draft, path)
    for (const old of listBackups(folders).slice(0, -KEPT)) fs.rmSync(old)
  })
  return path
}, Effect.scoped)

export const runBackup = Effect.fnUntraced(function* ({ file }: { file: string | undefined }) {
  yield* print(`Backed up to ${yield* backUp(yield* Paths, file && resolve(file))}`)
})

/** A migrated copy in memory, which shows whether this c3 can use the file, and changes nothing. */
export const openMigratedCopy = Effect.fnUntraced(function* (path: string) {
  const image = yield* Effect.scoped(Effect.flatMap(openDatabase(path), (file) => file.image))
  const copy = yield* openDatabase(image)
  yield* migrate(copy, yield* allTables)
  return copy
})

/** The latest seven stay for good. Any other stays for 90 days, however many follow it. */
export const dropOldAsides = (folders: Folders, now: number): Effect.Effect<void, Refusal> =>
  tryFiles("remove a database that was set aside", () => {
    const cutoff = `c3.db.aside-${stamp(now - Duration.toMillis(KEEP_ASIDE))}`
    const names = namesIn(folders.state).filter((name) => /^c3\.db\.aside-\w+-\d+$/.test(name))
    const older = names.sort().slice(0, -KEPT)
    for (const name of older.filter((it) => it < cutoff))
      for (const suffix of SIDE_FILES) fs.rmSync(join(folders.state, name + suffix), { force: true })
  })

/** Renames a damaged database, which is never overwritten. The caller holds the lock. */
export const setAside = (folders: Folders, now: number): Effect.Effect<string | undefined, Refusal> =>
  tryFiles("set the database aside", () => {
    const path = databaseFile(folders)
    const aside = `${path}.aside-${stamp(now)}-${process.pid}`
    const present = SIDE_FILES.filter((suffix) => fs.existsSync(path + suffix))
    for (const suffix of present) fs.renameSync(path + suffix, aside + suffix)
    return present.includes("") ? aside : undefined
  })
