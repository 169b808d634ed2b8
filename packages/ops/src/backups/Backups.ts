import { databaseFile, type Folders } from "@c3/core/runtime/Paths"
import { catchStoreFailed, openDatabase } from "@c3/core/store/Database"
import { isAlive } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect } from "effect"
import {
  chmodSync,
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
} from "node:fs"
import { basename, dirname, join } from "node:path"

const KEPT = 7
const KEEP_ASIDE = Duration.days(90)
export const SIDE_FILES = ["", "-wal", "-shm"]

const backupFolder = (folders: Folders): string => join(folders.state, "backups")
const stamp = (now: number): string => new Date(now).toISOString().replace(/[-:]|\.\d+/g, "")

export const attempt = <A>(what: string, action: () => A): Effect.Effect<A, Refusal> =>
  Effect.try({ try: action, catch: (error) => refuse(`Cannot ${what}: ${(error as Error).message}`) })

export const publish = (draft: string, path: string): void => {
  chmodSync(draft, 0o600)
  const file = openSync(draft, "r+")
  fsyncSync(file)
  closeSync(file)
  renameSync(draft, path)
}

/** Named after its writer, so that one which a killed process left can be told from one in use. */
export const draftOf = (path: string): string => `${path}.${process.pid}.tmp`

const sweepDrafts = (folder: string, prefix: string): void => {
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const pid = name.startsWith(prefix) && /\.(\d+)\.tmp(-wal|-shm|-journal)?$/.exec(name)?.[1]
    if (pid && !isAlive(Number(pid))) rmSync(join(folder, name), { force: true })
  }
}

/** Removes what a killed backup or restore left in the state folder. */
export const dropDrafts = (folders: Folders): Effect.Effect<void, Refusal> =>
  attempt("remove an unfinished backup", () => {
    sweepDrafts(backupFolder(folders), "c3-")
    sweepDrafts(folders.state, "c3.db.")
  })

/** Oldest first. */
export const listBackups = (folders: Folders): ReadonlyArray<string> =>
  (existsSync(backupFolder(folders)) ? readdirSync(backupFolder(folders)) : [])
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
export const backUp = Effect.fnUntraced(function* (folders: Folders, now: number, destination?: string) {
  const source = databaseFile(folders)
  if (!existsSync(source)) return yield* refuse("There is no database yet, so there is nothing to back up.")
  const path = destination ?? join(backupFolder(folders), `c3-${stamp(now)}.db`)
  if (destination && existsSync(path)) return yield* refuse(`${path} exists. Name a new file.`)
  const draft = draftOf(path)
  yield* dropDrafts(folders)
  yield* Effect.addFinalizer(() => Effect.ignore(Effect.try(() => rmSync(draft, { force: true }))))
  yield* attempt(`write ${path}`, () => {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    sweepDrafts(dirname(path), `${basename(path)}.`)
    closeSync(openSync(draft, "w", 0o600))
  })
  yield* openDatabase(source).pipe(
    Effect.flatMap(({ run }) => catchStoreFailed(run("vacuum into ?", [draft]))),
    Effect.mapError(({ message }) => refuse(`Cannot back up ${source}: ${message}. Run: c3 doctor`)),
  )
  yield* attempt(`write ${path}`, () => {
    publish(draft, path)
    for (const old of listBackups(folders).slice(0, -KEPT)) rmSync(old)
  })
  return path
}, Effect.scoped)

/** The latest seven stay for good. Any other stays for 90 days, however many follow it. */
export const dropOldAsides = (folders: Folders, now: number): Effect.Effect<void, Refusal> =>
  attempt("remove a database that was set aside", () => {
    const cutoff = `c3.db.aside-${stamp(now - Duration.toMillis(KEEP_ASIDE))}`
    const names = readdirSync(folders.state).filter((name) => /^c3\.db\.aside-\w+-\d+$/.test(name))
    for (const name of names
      .sort()
      .slice(0, -KEPT)
      .filter((it) => it < cutoff))
      for (const suffix of SIDE_FILES) rmSync(join(folders.state, name + suffix), { force: true })
  })

/** Renames a damaged database, which is never overwritten. Hold the lock. */
export const setAside = (folders: Folders, now: number): Effect.Effect<string | undefined, Refusal> =>
  attempt("set the database aside", () => {
    const path = databaseFile(folders)
    const aside = `${path}.aside-${stamp(now)}-${process.pid}`
    const present = SIDE_FILES.filter((suffix) => existsSync(path + suffix))
    for (const suffix of present) renameSync(path + suffix, aside + suffix)
    return present.includes("") ? aside : undefined
  })
