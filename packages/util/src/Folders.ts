// Expands, shortens and resolves paths.
import { lstatSync, readlinkSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, isAbsolute, join, relative } from "node:path"
import { isInside } from "./Containment.ts"

export const expandHome = (path: string): string => path.replace(/^~(?=\/|$)/, () => homedir())

export const shortPath = (path: string): string =>
  homedir() !== "/" && isInside(homedir(), path) ? join("~", relative(homedir(), path)) : path

export const isDirectory = (path: string): boolean => {
  try {
    return statSync(path).isDirectory()
  } catch {
    return false
  }
}

const MAX_LINKS = 40

/** Where a path really leads, though it or a link's target may not exist yet. Undefined if that cannot be told. */
export const followLinks = (cwd: string, given: string, links = 0): string | undefined => {
  // Joined by hand, because `join` would fold `link/..` away before the link is followed.
  const path = isAbsolute(expandHome(given)) ? expandHome(given) : `${cwd}/${given}`
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false })
    if (stats?.isSymbolicLink())
      return links < MAX_LINKS ? followLinks(dirname(path), readlinkSync(path), links + 1) : undefined
    if (stats) return realpathSync.native(path)
    const parent = basename(path) === ".." ? undefined : followLinks(cwd, dirname(path), links)
    return parent && join(parent, basename(path))
  } catch {
    return undefined
  }
}

export const realPath = (path: string): string => followLinks("/", path) ?? path

/** Whether a folder on the way from `root` to this name is a link. The name itself may be one. */
export const isBehindLink = (root: string, name: string): boolean =>
  dirname(name) !== "." && followLinks(root, dirname(name)) !== join(realPath(root), dirname(name))
