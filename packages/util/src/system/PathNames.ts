// The other names that macOS and Windows have for a file, which a guard must see through.
import { win32 } from "node:path"
import { SYSTEM, type SystemName } from "./Platform.ts"

/** For comparing with a path that is denied. Their file systems usually ignore case, and macOS's also how accents are encoded. */
export const foldCase = (path: string, system: SystemName = SYSTEM): string =>
  system === "linux" ? path : path.normalize().toLowerCase()

const onMac = (path: string): string | undefined =>
  // The first three reach any file, by its number or its path. The data volume is joined to / without a link.
  /^\/+\.(vol|nofollow|resolve)\//i.test(path)
    ? undefined
    : path.replace(/^\/+System\/Volumes\/Data(?=\/.)/i, "")

const onWindows = (given: string, cwd: string): string | undefined => {
  // Git's bash writes a drive as /c.
  const path = given.replace(/^[\\/]{2}[?.][\\/](?=[a-z]:)/i, "").replace(/^\/([a-z])(?:\/|$)/i, "$1:/")
  const { root } = win32.parse(path)
  const isShare = /^[\\/]{2}/.test(root)
  // A share may be this machine's own disk, and even a look at one sends it the person's login.
  if (isShare && win32.relative(root, win32.parse(cwd).root) !== "") return undefined
  // As in C:notes, which starts at that drive's own working folder.
  if (root.endsWith(":")) return undefined
  // Windows drops dots and spaces at the end of a name, and a colon starts the name of a stream in the same file.
  const plainName = (name: string): string =>
    /^\.\.?$/.test(name) ? name : name.replace(/:.*/s, "").replace(/(?<![. ])[. ]+$/, "")
  return root + path.slice(root.length).replace(/[^\\/]+/g, plainName)
}

/** A path as it is usually written. Undefined if it could stand for any file. */
export const plainPath = (path: string, cwd: string, system: SystemName = SYSTEM): string | undefined =>
  system === "windows" ? onWindows(path, cwd) : system === "macOS" ? onMac(path) : path
