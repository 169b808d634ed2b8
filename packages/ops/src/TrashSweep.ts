// Keeps the trash within its age and size. Nothing goes before its time unless that was announced.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { Hooks } from "@c3/core/runtime/Hooks"
import { type Folders, Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import {
  filesOf,
  listTrash,
  removeFromTrash,
  restoreCommand,
  type TrashEntry,
  trashFolder,
  writeManifest,
} from "@c3/core/store/Trash"
import { tryFilesAsync } from "@c3/util/Files"
import { removeTree, sizeOf, statOf } from "@c3/util/Trees"
import { Clock, Duration, Effect, FiberHandle } from "effect"
import { readdir } from "node:fs/promises"
import { basename, join } from "node:path"

const MAX_TRASH_BYTES = 5 * 2 ** 30
const NOTICE_DAYS = 3
const NOTICE_MS = Duration.toMillis(Duration.days(NOTICE_DAYS))
/** A younger entry may still be being written. */
const SETTLED_MS = Duration.toMillis("1 hour")

/** Installed packages and caches, which their tools make again. */
const isRebuildable = async (path: string): Promise<boolean> =>
  ["node_modules", "__pycache__"].includes(basename(path)) ||
  (await statOf(join(path, "CACHEDIR.TAG"))) !== undefined ||
  (await statOf(join(path, "pyvenv.cfg"))) !== undefined

const revise = (entry: TrashEntry, change: () => Promise<Partial<TrashEntry>>) =>
  tryFilesAsync(`update ${entry.folder}`, async () => {
    const revised: TrashEntry = { ...entry, ...(await change()) }
    await writeManifest(revised)
    return revised
  })

const dropRebuildable = (entry: TrashEntry) =>
  revise(entry, async () => {
    const dropped: Array<string> = []
    for (const name of entry.names) if (await isRebuildable(join(filesOf(entry), name))) dropped.push(name)
    const gone = new Set(dropped)
    const names = entry.names.filter((name) => !gone.has(name))
    await writeManifest({ ...entry, names, dropped })
    for (const name of dropped) await removeTree(join(filesOf(entry), name))
    return { names, dropped, bytes: await sizeOf(entry.folder) }
  })

const total = (entries: ReadonlyArray<TrashEntry>): number =>
  entries.reduce((sum, { bytes = 0 }) => sum + bytes, 0)

/**
 * Deletes what has expired. Over the limit it drops installed packages and caches, oldest first. If that is not
 * enough, the largest entries expire in `NOTICE_DAYS`, provided that `announce` could tell someone.
 */
export const sweepTrash = Effect.fn("Trash.sweep")(function* (
  folders: Pick<Folders, "state">,
  announce: (leaving: ReadonlyArray<TrashEntry>) => Effect.Effect<boolean>,
  maxBytes = MAX_TRASH_BYTES,
) {
  const now = yield* Clock.currentTimeMillis
  const entries: Array<TrashEntry> = []
  for (const entry of (yield* listTrash(folders)).toReversed())
    if (entry.expiresAt <= now) yield* Effect.ignoreLogged(removeFromTrash(entry))
    else if (entry.bytes !== undefined) entries.push(entry)
    else if (entry.trashedAt <= now - SETTLED_MS)
      entries.push(yield* revise(entry, async () => ({ bytes: await sizeOf(entry.folder) })))
  yield* tryFilesAsync("tidy the trash", async () => {
    for (const name of await readdir(trashFolder(folders)).catch(() => []))
      if (name.endsWith(".deleted")) await removeTree(join(trashFolder(folders), name))
  })

  for (const [at, entry] of entries.entries())
    if (!entry.dropped && total(entries) > maxBytes) entries[at] = yield* dropRebuildable(entry)

  const expiresAt = now + NOTICE_MS
  const staying = entries.filter((it) => it.expiresAt > expiresAt).sort((a, b) => total([a]) - total([b]))
  const leaving: Array<TrashEntry> = []
  while (total(staying) > maxBytes) leaving.push({ ...(staying.pop() as TrashEntry), expiresAt })
  if (leaving.length > 0 && (yield* announce(leaving)))
    for (const entry of leaving) yield* revise(entry, async () => ({}))
})

/** Sweeps at each housekeeping, in a fiber of its own because measuring the entries can take long. */
export const watchTrash = Effect.gen(function* () {
  const [paths, store, outbox, channels, hooks] = yield* Effect.all([Paths, Store, Outbox, Channels, Hooks])
  const announce = Effect.fnUntraced(function* (leaving: ReadonlyArray<TrashEntry>) {
    const route = yield* channels.operatorRoute()
    if (!route || store.inMemory) return false
    const content = say(
      `🗑 The trash holds over ${MAX_TRASH_BYTES / 2 ** 30} GB, so these are deleted in ${NOTICE_DAYS} days. Restore any that you need:`,
      ...leaving.map((entry) => `\n\n${entry.what}\n${restoreCommand(entry)}`),
    )
    yield* outbox.post(route.id, content, { priority: "answer" })
    return true
  })
  const sweep = Effect.catchAll(sweepTrash(paths, announce), ({ message }) => Effect.logWarning(message))
  const running = yield* FiberHandle.make()
  yield* hooks.on("housekeeping", () => FiberHandle.run(running, sweep, { onlyIfMissing: true }))
})
