// Keeps copies of files as they were, and tells whether a file has changed since.
import { randomId } from "@c3/util/RandomId"
import { statOf } from "@c3/util/Trees"
import { Duration, Schema } from "effect"
import { createHash } from "node:crypto"
import { constants, createReadStream } from "node:fs"
import { copyFile, mkdir, readdir, rm } from "node:fs/promises"
import { join } from "node:path"
import { pipeline } from "node:stream/promises"

/** An edit waits for the copy, and an agent's edit tools are for text. */
const MAX_COPY_BYTES = 20 * 1024 * 1024
/** A copy that no checkpoint names yet may be on its way into one. */
const SWEEP_GRACE = Duration.hours(1)

/** A digest is the hash of a file's content, or one of these two. */
export const ABSENT = "absent"
/** It is too large, no plain file or unreadable, or c3 did not look in time. */
export const UNKNOWN = "unknown"

/** `copy` is the name of its copy. */
const Version = Schema.Struct({ digest: Schema.String, copy: Schema.optional(Schema.String) })
export type Version = typeof Version.Type

export const EditedFile = Schema.Struct({
  /** Absolute, with links followed. */
  path: Schema.String,
  before: Version,
  /** A digest. `UNKNOWN` if something else also changed the file between two of the turn's edits. */
  after: Schema.String,
})
export type EditedFile = typeof EditedFile.Type

/** With `folder`, it keeps a copy there. A full disk must not stop the agent's edit, so a failure returns `UNKNOWN`. */
export const snapshot = async (path: string, folder?: string): Promise<Version> => {
  try {
    const stats = await statOf(path)
    if (!stats) return { digest: ABSENT }
    if (!stats.isFile() || stats.size > MAX_COPY_BYTES) return { digest: UNKNOWN }
    if (folder === undefined) {
      const hash = createHash("sha256")
      await pipeline(createReadStream(path), hash)
      return { digest: hash.digest("hex") }
    }
    const copy = randomId()
    await mkdir(folder, { recursive: true, mode: 0o700 })
    await copyFile(path, join(folder, copy), constants.COPYFILE_FICLONE)
    return { digest: await digestOf(join(folder, copy)), copy }
  } catch {
    return { digest: UNKNOWN }
  }
}

export const digestOf = async (path: string): Promise<string> => (await snapshot(path)).digest

export const sweepCopies = async (folder: string, isNeeded: (name: string) => boolean): Promise<void> => {
  for (const name of await readdir(folder)) {
    if (isNeeded(name)) continue
    const age = Date.now() - ((await statOf(join(folder, name)))?.ctimeMs ?? 0)
    if (age > Duration.toMillis(SWEEP_GRACE)) await rm(join(folder, name), { force: true })
  }
}
