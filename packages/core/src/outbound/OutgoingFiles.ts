// Decides whether a file may leave the machine, and reads it safely.
import { namesBelow } from "@c3/util/Containment"
import { expandHome } from "@c3/util/Folders"
import { refuse, Refusal } from "@c3/util/Refusal"
import { isOwnUid } from "@c3/util/system/Platform"
import { thisSystem } from "@c3/util/system/System"
import { Effect } from "effect"
import { type BigIntStats, constants } from "node:fs"
import { lstat, open, readdir, realpath, stat } from "node:fs/promises"
import { homedir } from "node:os"
import { basename, join, resolve } from "node:path"
import { downloadFolder, type Folders, worktreeFolder } from "../runtime/Paths.ts"

export const MAX_UPLOAD = 50 * 2 ** 20
/** How far below c3's folders a file is also recognised under another name. */
const OWN_DEPTH = 2

interface Surroundings {
  readonly folders: Folders
  /** The session's directory. */
  readonly cwd: string
  readonly home: string
  readonly temp: ReadonlyArray<string>
}

export const surroundings = (folders: Folders, cwd: string): Surroundings => ({
  folders,
  cwd,
  home: homedir(),
  temp: thisSystem.tempFolders(),
})

/** A file that an agent wants to send, as it was when it was checked. */
export interface Outgoing {
  /** With no symlink in it. */
  readonly path: string
  readonly name: string
  readonly stats: BigIntStats
  /** Why an operator must allow it first. Undefined if it may leave freely. */
  readonly needsTap: string | undefined
}

const real = (folder: string): Promise<string> => realpath(folder).catch(() => folder)
const isSameFile = (one: BigIntStats, other: BigIntStats): boolean =>
  one.dev === other.dev && one.ino === other.ino

/** What c3 keeps in its state folder for agents: files from chat, and the checkouts that tasks work in. */
const sharedFolders = (folders: Folders): ReadonlyArray<string> => [
  downloadFolder(folders),
  worktreeFolder(folders),
]

/** Finds hard links to c3's files, and the targets of its symlinks, such as a config kept among dotfiles. */
const holds = async (
  folder: string,
  file: BigIntStats,
  skip: ReadonlyArray<string>,
  depth: number,
): Promise<boolean> => {
  for (const name of await readdir(folder).catch(() => [])) {
    const path = join(folder, name)
    const stats = skip.includes(path) ? undefined : await stat(path, { bigint: true }).catch(() => undefined)
    if (stats && isSameFile(stats, file)) return true
    if (stats?.isDirectory() && depth > 0 && (await holds(path, file, skip, depth - 1))) return true
  }
  return false
}

const isOwn = async (path: string, stats: BigIntStats | undefined, folders: Folders): Promise<boolean> => {
  const within = async (list: ReadonlyArray<string>): Promise<boolean> =>
    (await Promise.all(list.map(real))).some((folder) => namesBelow(folder, path))
  const [own, shared] = [[folders.config, folders.state], sharedFolders(folders)]
  if ((await within(own)) && !(await within(shared))) return true
  for (const folder of own) if (stats && (await holds(folder, stats, shared, OWN_DEPTH))) return true
  return false
}

/** For a path with no symlink among its folders. The file need not exist any more. */
export const isOwnFile = (path: string, folders: Folders): Effect.Effect<boolean> =>
  Effect.promise(async () => isOwn(path, await lstat(path, { bigint: true }).catch(() => undefined), folders))

const reasonToAsk = async (
  path: string,
  stats: BigIntStats,
  around: Surroundings,
): Promise<string | undefined> => {
  const [home, cwd] = [await real(around.home), await real(around.cwd)]
  if (namesBelow(cwd, home)) return "the session's directory is the home folder, or above it"
  const temp = (await Promise.all(around.temp.map(real))).filter(
    // A temp folder is shared with other users, and may hold the home folder.
    (folder) => isOwnUid(stats.uid) && !(namesBelow(folder, home) && namesBelow(home, path)),
  )
  const ways = [cwd, await real(downloadFolder(around.folders)), ...temp].flatMap((folder) => {
    const names = namesBelow(folder, path)
    return names ? [names] : []
  })
  if (ways.length === 0) return "it is outside the session's directory"
  if (ways.every((names) => names.some((name) => name.startsWith("."))))
    return "it is a dotfile, or in a dot folder"
  return stats.isFile() && stats.nlink > 1n ? "it is a hard link to a file that may be elsewhere" : undefined
}

const attempt = <A>(given: string, action: () => Promise<A>): Effect.Effect<A, Refusal> =>
  Effect.tryPromise({
    try: action,
    catch: (error) => {
      if (error instanceof Refusal) return error
      const { code, message } = error as NodeJS.ErrnoException
      return refuse(code === "ENOENT" ? `There is no file at ${given}.` : `Cannot read ${given}: ${message}`)
    },
  })

/** Decides whether a file may leave the machine. A relative path starts at the session's directory. */
export const checkOutgoing = (given: string, around: Surroundings): Effect.Effect<Outgoing, Refusal> => {
  const asked = resolve(around.cwd, expandHome(given, around.home))
  return attempt(asked, async () => {
    const path = await realpath(asked)
    const stats = await stat(path, { bigint: true })
    if (await isOwn(path, stats, around.folders))
      throw refuse(`${asked} is one of c3's own files, which are never sent.`)
    if (!stats.isFile())
      throw refuse(`${asked} is not a regular file. To send a folder, make an archive of it.`)
    if (stats.size === 0n) throw refuse(`${asked} is empty, so there is nothing to send.`)
    if (stats.size > MAX_UPLOAD) throw refuse(`${asked} is over 50 MB. Compress it or split it.`)
    return { path, name: basename(asked), stats, needsTap: await reasonToAsk(path, stats, around) }
  })
}

/** Decides whether the names in a folder may leave the machine, by the rules for a file in its place. */
export const checkFolder = (
  given: string,
  around: Surroundings,
): Effect.Effect<Pick<Outgoing, "path" | "needsTap">, Refusal> => {
  const asked = resolve(around.cwd, given)
  return attempt(asked, async () => {
    const path = await realpath(asked)
    if (await isOwn(path, undefined, around.folders))
      throw refuse(`${asked} is one of c3's own folders, which are never shown.`)
    return { path, needsTap: await reasonToAsk(path, await stat(path, { bigint: true }), around) }
  })
}

/** Reads the very file that was checked, or fails. What has been appended since is left out. */
export const readOutgoing = ({ path, stats }: Outgoing): Effect.Effect<Uint8Array, Refusal> =>
  attempt(path, async () => {
    // Without O_NONBLOCK, a pipe put in its place would hang the call.
    const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)
    try {
      const now = await file.stat({ bigint: true })
      const opened = await thisSystem.pathOfOpenFile(file.fd, path)
      // A new file may get a deleted one's inode, but not its birth time.
      const same =
        isSameFile(now, stats) && now.birthtimeNs === stats.birthtimeNs && now.nlink === stats.nlink
      if (!same || !now.isFile() || opened !== path)
        throw refuse(`${path} was replaced after it was checked, so nothing was sent. Try again.`)
      // Joining a stream's chunks would copy a large file three times in one go.
      const bytes = Buffer.alloc(Number(stats.size))
      let length = 0
      while (length < bytes.length) {
        const { bytesRead } = await file.read(bytes, length, bytes.length - length, length)
        if (bytesRead === 0) break
        length += bytesRead
      }
      return bytes.subarray(0, length)
    } finally {
      await file.close()
    }
  })
