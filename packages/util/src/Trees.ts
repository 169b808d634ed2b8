// Copies, moves and measures files and folders, without following links or holding the event loop.
import { constants, type Stats } from "node:fs"
import * as fs from "node:fs/promises"
import { dirname, join } from "node:path"
import { ON_WINDOWS } from "./system/Platform.ts"

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code

/** Undefined when nothing is there. */
export const statOf = (path: string): Promise<Stats | undefined> =>
  fs.lstat(path).catch((error: unknown) => {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined
    throw error
  })

/** Waits until a file or a folder's list of names is on disk. Windows cannot do this for everything. */
export const flush = async (path: string): Promise<void> => {
  if (ON_WINDOWS) return
  const handle = await fs.open(path, "r")
  await handle.sync().finally(() => handle.close())
}

const unlockFolders = async (path: string): Promise<void> => {
  if (!(await statOf(path))?.isDirectory()) return
  await fs.chmod(path, 0o700)
  for (const name of await fs.readdir(path)) await unlockFolders(join(path, name))
}

const removeEntries = async (path: string): Promise<void> => {
  // Node's own recursive removal starts a call for every name at once, which stalls on a huge folder.
  if ((await statOf(path))?.isDirectory())
    for (const name of await fs.readdir(path)) await removeEntries(join(path, name))
  await fs.rm(path, { recursive: true, force: true, maxRetries: 3 })
}

/** Also removes read-only folders, such as those of Go's module cache. */
export const removeTree = (path: string): Promise<void> =>
  removeEntries(path).catch(() => unlockFolders(path).then(() => removeEntries(path)))

/** Sockets and pipes hold no data, and are left out. */
const copyEntries = async (from: string, to: string): Promise<void> => {
  const stats = await fs.lstat(from)
  if (stats.isSymbolicLink()) return fs.symlink(await fs.readlink(from), to)
  if (stats.isDirectory()) {
    await fs.mkdir(to, { mode: stats.mode | 0o700 })
    for (const name of await fs.readdir(from)) await copyEntries(join(from, name), join(to, name))
  } else if (stats.isFile()) await fs.copyFile(from, to, constants.COPYFILE_FICLONE)
  else return
  await flush(to)
}

/** The copy appears whole or not at all. Nothing may be at `to`. */
export const copyTree = async (from: string, to: string): Promise<void> => {
  const draft = `${to}.c3-partial`
  await fs.mkdir(dirname(to), { recursive: true })
  await removeTree(draft)
  try {
    await copyEntries(from, draft)
    if (await statOf(draft)) await fs.rename(draft, to)
  } finally {
    await removeTree(draft)
  }
  await flush(dirname(to))
}

/** Between file systems, the original is removed only once the copy is on disk. */
export const moveTree = async (from: string, to: string): Promise<void> => {
  await fs.mkdir(dirname(to), { recursive: true })
  try {
    await fs.rename(from, to)
  } catch (error) {
    if (codeOf(error) !== "EXDEV") throw error
    await copyTree(from, to)
    await removeTree(from)
  }
}

export const sizeOf = async (path: string): Promise<number> => {
  const stats = await statOf(path)
  if (!stats?.isDirectory()) return stats?.size ?? 0
  let bytes = 0
  for (const name of await fs.readdir(path).catch(() => [])) bytes += await sizeOf(join(path, name))
  return bytes
}
