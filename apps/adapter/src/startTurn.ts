// Lets one adapter start the broker while the others wait. Rivals would each load all of c3 only to find the lock taken.
import { rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import type { Folders } from "./folders.ts"

/** The adapter whose turn it is may have been killed. */
const TURN_MS = 3000

/**
 * Returns what ends the turn, or undefined during another adapter's. It only saves work: the broker's lock is what
 * keeps two from running.
 */
export const takeStartTurn = (folders: Folders): (() => void) | undefined => {
  const marker = join(folders.run, "c3.starting")
  const end = (): void => rmSync(marker, { force: true })
  try {
    const since = statSync(marker, { throwIfNoEntry: false })?.mtimeMs
    if (since !== undefined && Math.abs(Date.now() - since) > TURN_MS) end()
    writeFileSync(marker, "", { flag: "wx" })
  } catch (error) {
    // The broker must start on a full disk too.
    return (error as NodeJS.ErrnoException).code === "EEXIST" ? undefined : () => {}
  }
  return end
}
