// Puts a backup in place of the database.
import { claimFolder } from "@c3/adapter/folders"
import { withBrokerStopped } from "@c3/client/BrokerProcess"
import { print } from "@c3/client/Output"
import { requireYes } from "@c3/client/Questions"
import { allTables } from "@c3/core/runtime/Feature"
import { databaseFile, type Folders, Paths } from "@c3/core/runtime/Paths"
import { catchStoreFailed, migrate, openDatabase } from "@c3/core/store/Database"
import { beginRestore } from "@c3/core/store/RestoreRepo"
import { howToRestore, putInTrash } from "@c3/core/store/Trash"
import { tryFiles } from "@c3/util/Files"
import { shellWord } from "@c3/util/Programs"
import { refuse } from "@c3/util/Refusal"
import { age } from "@c3/util/Text"
import { Clock, Effect } from "effect"
import { copyFileSync, existsSync, rmSync, statSync } from "node:fs"
import { join, resolve } from "node:path"
import { draftOf, findDamage, listBackups, openMigratedCopy, publish, SIDE_FILES } from "./Backups.ts"

/** Makes `draft` a migrated copy of the backup, or says why it cannot be restored. */
const prepareDraft = Effect.fnUntraced(function* (backup: string, draft: string) {
  yield* tryFiles(`read ${backup}`, () => {
    copyFileSync(backup, draft)
    // A database that was replaced after a crash has its latest commits there.
    if (existsSync(`${backup}-wal`)) copyFileSync(`${backup}-wal`, `${draft}-wal`)
  })
  yield* Effect.gen(function* () {
    const damage = yield* findDamage(draft)
    if (damage) return yield* refuse(damage)
    const database = yield* openDatabase(draft)
    if ((yield* database.run("pragma table_info(inbox)")).length === 0)
      return yield* refuse("it is not c3's database")
    yield* migrate(database, yield* allTables)
  }).pipe(
    Effect.scoped,
    catchStoreFailed,
    Effect.mapError(({ message }) =>
      refuse(`${backup} cannot be restored, and nothing was changed: ${message}`),
    ),
  )
})

/** The caller holds the lock. */
const putInPlace = Effect.fnUntraced(function* (folders: Folders, draft: string) {
  const path = databaseFile(folders)
  const isSound = existsSync(path) && (yield* findDamage(path)) === undefined
  const lines = yield* Effect.gen(function* () {
    const current = isSound ? yield* Effect.orElseSucceed(openMigratedCopy(path), () => undefined) : undefined
    const { run, atomically } = yield* openDatabase(draft)
    const now = yield* Clock.currentTimeMillis
    const steps = (yield* allTables).flatMap((tables) => tables.restore ?? [])
    return yield* atomically(
      Effect.flatMap(beginRestore(run, current?.run, now), (it) => Effect.forEach(steps, (step) => step(it))),
    )
  }).pipe(
    Effect.scoped,
    catchStoreFailed,
    Effect.mapError(({ message }) => refuse(`The restore failed, and nothing was changed: ${message}`)),
  )
  // A sound database stays until one rename replaces it. With none there, the next broker would start an empty one.
  const files = SIDE_FILES.map((suffix) => path + suffix).filter((name) => existsSync(name))
  const replaced = existsSync(path)
    ? yield* putInTrash(folders, {
        what: "The database as it was before a restore",
        ...(isSound ? { copy: files } : { move: files }),
        restoreWith: (folder) => `c3 restore ${shellWord(join(folder, "c3.db"))}`,
      })
    : undefined
  yield* tryFiles("put the backup in place", () => {
    // SQLite would apply a stray log to the new file. A sound one's was emptied into it when it was closed.
    for (const suffix of SIDE_FILES.slice(1)) rmSync(path + suffix, { force: true })
    publish(draft, path)
  })
  return [
    ...lines.flatMap((it) => it ?? []),
    ...(replaced ? [`The database that it replaced is safe. ${howToRestore(replaced)}`] : []),
  ]
})

export const restore = Effect.fnUntraced(function* ({
  file,
  yes,
}: {
  file: string | undefined
  yes: boolean
}) {
  const paths = yield* Paths
  const backup = file === undefined ? listBackups(paths).at(-1) : resolve(file)
  if (backup === undefined)
    return yield* refuse("There is no backup yet. Name a file that `c3 backup` wrote.")
  claimFolder(paths.state)
  const draft = draftOf(databaseFile(paths))
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => SIDE_FILES.forEach((suffix) => rmSync(draft + suffix, { force: true }))),
  )
  yield* prepareDraft(backup, draft)
  yield* print(
    `${backup} was written ${age((yield* Clock.currentTimeMillis) - statSync(backup).mtimeMs)} ago.`,
    "Agents, teams and topics' settings go back to that time. Newer messages, tasks, jobs and costs stay.",
  )
  yield* requireYes(yes, "Restore it?")
  const lines = yield* withBrokerStopped(putInPlace(paths, draft))
  yield* print(`Restored ${backup}.`, ...lines)
}, Effect.scoped)
