// Names and moves whole database files.
import { chmodSync, closeSync, fsyncSync, openSync, renameSync } from "node:fs"

/** A time for a file's name. Names sort by it. */
const fileStamp = (now: number): string => new Date(now).toISOString().replace(/[-:]|\.\d+/g, "")

/** Where a database goes when another takes its place. */
export const asideName = (filename: string, now: number): string =>
  `${filename}.aside-${fileStamp(now)}-${process.pid}`

/** Renames a finished draft, whole or not at all. */
export const publishFile = (draft: string, path: string): void => {
  chmodSync(draft, 0o600)
  const file = openSync(draft, "r+")
  fsyncSync(file)
  closeSync(file)
  renameSync(draft, path)
}
