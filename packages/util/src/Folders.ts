// Expands, shortens and resolves paths.
import { lstatSync, readlinkSync, realpathSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, isAbsolute, join, relative } from "node:path"
import { isInside } from "./Containment.ts"
import { plainPath } from "./system/PathNames.ts"
import { ON_WINDOWS } from "./system/Platform.ts"

const HOME_MARK = ON_WINDOWS ? /^~(?=[/\\]|$)/ : /^~(?=\/|$)/

export const expandHome = (path: string, home?: string): string =>
  path.replace(HOME_MARK, () => home ?? homedir())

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

const asUsual = (real: string): string | undefined => plainPath(real, real)

/** Where a path really leads, though it or a link's target may not exist yet. Undefined if that cannot be told. */
export const followLinks = (cwd: string, given: string, links = 0): string | undefined => {
  const plain = plainPath(expandHome(given), cwd)
  if (plain === undefined) return undefined
  // Joined by hand, because `join` would fold `link/..` away before the link is followed.
  const path = isAbsolute(plain) ? plain : `${cwd}/${plain}`
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false })
    if (stats?.isSymbolicLink())
      return links < MAX_LINKS ? followLinks(dirname(path), readlinkSync(path), links + 1) : undefined
    if (stats) return asUsual(realpathSync.native(path))
    // A root is missing when there is no such drive.
    const parent =
      basename(path) === ".." || dirname(path) === path ? undefined : followLinks(cwd, dirname(path), links)
    return parent && join(parent, basename(path))
  } catch {
    return undefined
  }
}

export const realPath = (path: string): string => followLinks("/", path) ?? path

/** Whether a folder on the way from `root` to this name is a link. The name itself may be one. */
export const isBehindLink = (root: string, name: string): boolean =>
  dirname(name) !== "." && followLinks(root, dirname(name)) !== join(realPath(root), dirname(name))
