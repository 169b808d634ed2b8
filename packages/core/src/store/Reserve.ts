// A file that holds disk space for answers. It is given up a slice at a time, so that no other program takes it all.
import { Effect } from "effect"
import { randomBytes } from "node:crypto"
import { statSync, truncateSync } from "node:fs"
import { appendFile, truncate } from "node:fs/promises"

const SLICE = 1024 * 1024
export const RESERVE_BYTES = 8 * SLICE

export const reserveAt = (path: string) => {
  const size = (): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0
  const grow = async (): Promise<void> => {
    const before = size()
    try {
      // Random, because some file systems compress.
      while (size() < RESERVE_BYTES + SLICE) await appendFile(path, randomBytes(SLICE), { mode: 0o600 })
      await truncate(path, RESERVE_BYTES)
    } catch (error) {
      await truncate(path, before)
      throw error
    }
  }
  return {
    /** Frees one slice, unless that would leave less than `keep` bytes. Returns false when it freed nothing. */
    free: (keep: number): boolean => {
      try {
        if (size() <= keep) return false
        truncateSync(path, Math.max(keep, size() - SLICE))
        return true
      } catch {
        return false
      }
    },
    /** Returns true when the file is whole again, and the disk has a slice to spare. */
    refill: Effect.suspend(() =>
      size() === RESERVE_BYTES ? Effect.succeed(true) : Effect.isSuccess(Effect.tryPromise(grow)),
    ),
  }
}
