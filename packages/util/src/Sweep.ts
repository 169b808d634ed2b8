// Keeps a folder within limits of age and size.
import { Duration, Effect } from "effect"
import { readdir, rm, stat } from "node:fs/promises"
import { join } from "node:path"

interface Retention {
  readonly maxAge: Duration.Duration
  readonly maxBytes?: number
  readonly maxEntries?: number
  /** Entries in use stay whatever their age. */
  readonly inUse: (name: string) => boolean
}

/** Removes a folder's oldest entries until it is within its limits. Ages come from the file system's clock. */
export const sweep = (folder: string, retention: Retention): Effect.Effect<void> =>
  Effect.tryPromise(async () => {
    const { maxAge, maxBytes = Infinity, maxEntries = Infinity, inUse } = retention
    const entries = await Promise.all(
      (await readdir(folder)).map(async (name) => ({ name, stats: await stat(join(folder, name)) })),
    )
    let bytes = 0
    for (const [index, { name, stats }] of entries
      .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)
      .entries()) {
      bytes += stats.size
      const excess =
        bytes > maxBytes || index >= maxEntries || Date.now() - stats.mtimeMs > Duration.toMillis(maxAge)
      if (excess && !inUse(name)) await rm(join(folder, name), { recursive: true, force: true })
    }
  }).pipe(
    Effect.catchAll(({ error }) =>
      (error as NodeJS.ErrnoException).code === "ENOENT"
        ? Effect.void
        : Effect.logWarning(`Cannot tidy ${folder}`, error),
    ),
  )
