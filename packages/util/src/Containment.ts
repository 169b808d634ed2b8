// Tells whether a path is inside a folder.
import nodePath, { type PlatformPath } from "node:path"

/** The names that lead from the folder to the path. Undefined if the path is elsewhere, as on another drive. */
export const namesBelow = (
  folder: string,
  path: string,
  system: PlatformPath = nodePath,
): ReadonlyArray<string> | undefined => {
  const relative = system.relative(folder, path)
  const names = relative.split(system.sep)
  return names[0] === ".." || system.isAbsolute(relative) ? undefined : names
}

/** A folder counts as inside itself. Links are not followed. */
export const isInside = (folder: string, path: string, system?: PlatformPath): boolean =>
  namesBelow(folder, path, system) !== undefined
