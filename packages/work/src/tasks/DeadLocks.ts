// Removes the lock files of a git process that died. Git never does, and refuses to work while one is there.
import { statOf } from "@c3/util/Trees"
import { readdir, rm } from "node:fs/promises"
import { join } from "node:path"
import { setTimeout } from "node:timers/promises"
import { FILE_CLOCK_LAG_MS } from "../worktrees/WorktreeRecord.ts"

/** When the dead process may have taken its locks. A lock from any other time is someone else's. */
export interface Lifetime {
  readonly from: number
  readonly to: number
  /** Git holds the index's lock for as long as an editor is open, so only its time can tell whose it is. */
  readonly withIndex: boolean
}

/** A live git lets go of any lock but the index's sooner than this. */
const BRIEF_MS = 1000

const refLocksIn = async (folder: string): Promise<ReadonlyArray<string>> =>
  (await readdir(folder, { recursive: true }).catch(() => []))
    .filter((name) => name.endsWith(".lock"))
    .map((name) => join(folder, name))

export const removeLocks = async (gitDir: string, commonDir: string, lifetime: Lifetime): Promise<void> => {
  const own = ["HEAD", "ORIG_HEAD", "AUTO_MERGE", ...(lifetime.withIndex ? ["index"] : [])]
  const candidates = [
    ...own.map((name) => join(gitDir, `${name}.lock`)),
    ...["packed-refs.new", "packed-refs.lock", "config.lock"].map((name) => join(commonDir, name)),
    ...(await refLocksIn(join(commonDir, "refs", "heads"))),
    ...(await refLocksIn(join(commonDir, "refs", "c3"))),
  ]
  const takenAt = async (path: string): Promise<number | undefined> => (await statOf(path))?.mtimeMs
  const removeIfDead = async (path: string): Promise<void> => {
    const at = await takenAt(path)
    if (at === undefined || at < lifetime.from - FILE_CLOCK_LAG_MS || at > lifetime.to + 1) return
    await setTimeout(BRIEF_MS)
    if ((await takenAt(path)) === at) await rm(path, { force: true })
  }
  await Promise.all(candidates.map(removeIfDead))
}
