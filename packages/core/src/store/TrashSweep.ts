// Keeps the trash within its age and size. Nothing goes before its time unless that was announced.
import { tryFilesAsync } from "@c3/util/Files"
import { removeTree, sizeOf, statOf } from "@c3/util/Trees"
import { Clock, Duration, Effect } from "effect"
import { readdir } from "node:fs/promises"
import { basename, join } from "node:path"
import type { Folders } from "../runtime/Paths.ts"
import { filesOf, listTrash, removeFromTrash, type TrashEntry, trashFolder, writeManifest } from "./Trash.ts"

export const MAX_TRASH_BYTES = 5 * 2 ** 30
export const NOTICE_DAYS = 3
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
