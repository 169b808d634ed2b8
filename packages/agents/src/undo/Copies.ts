import { randomId } from "@c3/util/RandomId"
// Keeps copies of files as they were, and tells whether a file has changed since.
import { statOf } from "@c3/util/Trees"
import { createHash } from "node:crypto"
import { constants, createReadStream } from "node:fs"
import { copyFile, mkdir } from "node:fs/promises"
import { join } from "node:path"
import { pipeline } from "node:stream/promises"

/** An edit waits for the copy, and an agent's edit tools are for text. */
export const MAX_COPY_BYTES = 20 * 1024 * 1024

/** What a path holds: the hash of a file's content, or one of the two values below. */
export type Digest = string
export const ABSENT: Digest = "absent"
/** It is too large, no plain file or unreadable, or c3 did not look in time. */
export const UNKNOWN: Digest = "unknown"

export interface Version {
  readonly digest: Digest
  /** The name of its copy. */
  readonly copy?: string
}

export const digestOf = async (path: string): Promise<Digest> => {
  try {
    const stats = await statOf(path)
    if (!stats) return ABSENT
    if (!stats.isFile() || stats.size > MAX_COPY_BYTES) return UNKNOWN
    const hash = createHash("sha256")
    await pipeline(createReadStream(path), hash)
    return hash.digest("hex")
  } catch {
    return UNKNOWN
  }
}

/** A full disk must not stop the agent's edit, so a failure gives `UNKNOWN`. */
export const keepCopy = async (folder: string, path: string): Promise<Version> => {
  try {
    const stats = await statOf(path)
    if (!stats) return { digest: ABSENT }
    if (!stats.isFile() || stats.size > MAX_COPY_BYTES) return { digest: UNKNOWN }
    const copy = randomId()
    await mkdir(folder, { recursive: true, mode: 0o700 })
    await copyFile(path, join(folder, copy), constants.COPYFILE_FICLONE)
    return { digest: await digestOf(join(folder, copy)), copy }
  } catch {
    return { digest: UNKNOWN }
  }
}
