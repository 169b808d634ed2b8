// Puts files back as they were before some checkpoints.
import type { RouteId } from "@c3/core/ports/Route"
import { type Folders, undoFolder } from "@c3/core/runtime/Paths"
import { putInTrash, type TrashEntry } from "@c3/core/store/Trash"
import { tryFilesAsync } from "@c3/util/Files"
import { followLinks } from "@c3/util/Folders"
import type { Refusal } from "@c3/util/Refusal"
import { Effect, Either } from "effect"
import { copyFile, mkdir, rm } from "node:fs/promises"
import { dirname, join } from "node:path"
import type { Checkpoint } from "../repos/CheckpointRepo.ts"
import { ABSENT, digestOf, type EditedFile, snapshot, UNKNOWN } from "./Copies.ts"

export interface Reverted {
  /** What this changed, so that it can be undone in turn. */
  readonly done: ReadonlyArray<EditedFile>
  /** Left, since something else has changed them. Each has what it holds now as `after`. */
  readonly changed: ReadonlyArray<EditedFile>
  /** Left, since c3 has no whole copy of them or cannot write them. */
  readonly failed: ReadonlyArray<string>
  readonly trash: TrashEntry | undefined
}

/** Joins each file's edits into one. `after` is `UNKNOWN` if something else changed the file between two of them. */
const joined = (newestFirst: ReadonlyArray<Checkpoint>): ReadonlyArray<EditedFile> => {
  const byPath = new Map<string, EditedFile>()
  for (const file of newestFirst.flatMap(({ files }) => files)) {
    const later = byPath.get(file.path)
    byPath.set(file.path, {
      ...file,
      after: !later ? file.after : later.before.digest === file.after ? later.after : UNKNOWN,
    })
  }
  return [...byPath.values()]
}

export const revert = Effect.fn("Undo.revert")(function* (
  folders: Folders,
  newestFirst: ReadonlyArray<Checkpoint>,
  label: { readonly what: string; readonly route: RouteId },
): Effect.fn.Return<Reverted, Refusal> {
  const folder = undoFolder(folders)
  const due: Array<EditedFile> = []
  const changed: Array<EditedFile> = []
  const failed: Array<string> = []
  yield* Effect.promise(async () => {
    for (const file of joined(newestFirst)) {
      const { path, before, after } = file
      // A link that has appeared on the way would send the write somewhere else.
      const now = followLinks("/", path) === path ? await digestOf(path) : UNKNOWN
      const kept = before.copy === undefined ? before.digest : await digestOf(join(folder, before.copy))
      if (now === UNKNOWN || kept === UNKNOWN || kept !== before.digest) failed.push(path)
      else if (now === before.digest) continue
      else if (now === after) due.push(file)
      else changed.push({ ...file, after: now })
    }
  })
  const trash =
    due.length > 0 ? yield* putInTrash(folders, { ...label, copy: due.map(({ path }) => path) }) : undefined
  const done: Array<EditedFile> = []
  for (const { path, before } of due) {
    const written = yield* Effect.either(
      tryFilesAsync(`write ${path}`, async () => {
        const replaced = await snapshot(path, folder)
        if (before.digest === ABSENT) await rm(path)
        else {
          await mkdir(dirname(path), { recursive: true })
          await copyFile(join(folder, before.copy as string), path)
        }
        return replaced
      }),
    )
    if (Either.isRight(written)) done.push({ path, before: written.right, after: before.digest })
    else failed.push(path)
  }
  return { done, changed, failed, trash }
}, Effect.uninterruptible)
