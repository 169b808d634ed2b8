// Tells whether a path still leads to the file that a process has open.
import { statSync } from "node:fs"

/** Undefined when nothing is there. An open file keeps its inode, so no new file can have the same. */
export const inodeOf = (path: string): bigint | undefined => {
  try {
    return statSync(path, { bigint: true, throwIfNoEntry: false })?.ino
  } catch {
    return undefined
  }
}
