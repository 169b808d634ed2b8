// Keeps copies of files as they were, and tells whether a file has changed since.
import { textBefore } from "@c3/util/Diffs"
import { randomId } from "@c3/util/RandomId"
import { statOf } from "@c3/util/Trees"
import { Duration, Schema } from "effect"
import { isUtf8 } from "node:buffer"
import { createHash, hash as hashOf } from "node:crypto"
import { constants, createReadStream } from "node:fs"
import { chmod, copyFile, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises"
import { join } from "node:path"
import { pipeline } from "node:stream/promises"

/** An edit waits for the copy, and an agent's edit tools are for text. */
const MAX_COPY_BYTES = 20 * 1024 * 1024
/** Reversing a diff holds the event loop. */
const MAX_REVERSED_BYTES = 1024 * 1024
/** A file that was last written this soon after its creation was created by that write. */
const CREATION_MS = 1000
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

/**
 * For an edit that was not announced: works out from its hunks what the file was, and with `folder` keeps that there.
 * `after` is the digest of what it was worked out from.
 */
export const reconstruct = async (
  path: string,
  hunks: string,
  folder?: string,
): Promise<{ readonly before: Version; readonly after: string }> => {
  const unknown = async () => ({ before: { digest: UNKNOWN }, after: await digestOf(path) })
  try {
    const stats = await statOf(path)
    if (Math.max(stats?.size ?? 0, hunks.length) > MAX_REVERSED_BYTES || stats?.isFile() === false)
      return await unknown()
    const bytes = stats ? await readFile(path) : Buffer.alloc(0)
    const after = stats ? hashOf("sha256", bytes) : ABSENT
    const text = isUtf8(bytes) ? textBefore(bytes.toString(), hunks) : undefined
    if (text === undefined) return { before: { digest: UNKNOWN }, after }
    // A host reports a file that it wrote over as a new one.
    if (stats && text === "")
      return { before: { digest: stats.mtimeMs - stats.birthtimeMs < CREATION_MS ? ABSENT : UNKNOWN }, after }
    const digest = hashOf("sha256", text)
    if (folder === undefined) return { before: { digest }, after }
    const copy = randomId()
    await mkdir(folder, { recursive: true, mode: 0o700 })
    await writeFile(join(folder, copy), text)
    // Undo copies the mode too. A deleted file's is not known, so it comes back private.
    await chmod(join(folder, copy), stats?.mode ?? 0o600)
    return { before: { digest, copy }, after }
  } catch {
    return unknown()
  }
}

export const sweepCopies = async (folder: string, isNeeded: (name: string) => boolean): Promise<void> => {
  for (const name of await readdir(folder)) {
    if (isNeeded(name)) continue
    const age = Date.now() - ((await statOf(join(folder, name)))?.ctimeMs ?? 0)
    if (age > Duration.toMillis(SWEEP_GRACE)) await rm(join(folder, name), { force: true })
  }
}
