// Copies a local file or folder into a worktree, and later tells unchanged copies from the task's own files.
import { isInside } from "@c3/util/Containment"
import { tryFilesAsync } from "@c3/util/Files"
import { isDirectory, realPath } from "@c3/util/Folders"
import { execute } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { thisSystem } from "@c3/util/system/System"
import { removeTree, statOf } from "@c3/util/Trees"
import { Array as Arrays, Effect } from "effect"
import { constants, type Dirent, existsSync, type Stats } from "node:fs"
import * as fs from "node:fs/promises"
import { basename, dirname, join } from "node:path"
import { COPY_SUFFIX } from "../tasks/Git.ts"
import { dependencyOf } from "./LocalFiles.ts"
import {
  MAX_RELOCATED_BYTES,
  mayHoldPaths,
  type Moves,
  relocatedContent,
  relocatedLink,
} from "./Relocation.ts"
import { isAmong, readRecord } from "./WorktreeRecord.ts"

interface Places {
  readonly checkout: string
  readonly path: string
}

interface Source {
  readonly from: string
  readonly moves: Moves
}

const COPY_DEADLINE_MS = 30 * 60_000
/** Leaves room in Node's thread pool for everything else. */
const FILES_AT_ONCE = 8
const MAX_COMPARED_BYTES = 32 * 2 ** 20
/** What tools write as they run, and write again when it is missing. */
const CACHE =
  /(^|\/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.claude\/\.cc-writes|node_modules\/\.(cache|vite|vite-temp|vitest))$/

/** Where a name's content is. A name that is a link is copied from its target. */
const sourceOf = ({ checkout, path }: Places, name: string): Source => {
  const from = realPath(join(checkout, name))
  const moves: Moves = [
    [from, join(path, name)],
    [checkout, path],
  ]
  return { from, moves }
}

const clone = (from: string, to: string): Effect.Effect<unknown, Refusal> => {
  const options = { recursive: true, verbatimSymlinks: true, preserveTimestamps: true }
  const byNode = tryFilesAsync(`copy ${from}`, async () => {
    await removeTree(to)
    await fs.cp(from, to, { ...options, mode: constants.COPYFILE_FICLONE })
  })
  const line = thisSystem.cloneFolder?.(from, to)
  if (!line || !isDirectory(from)) return Effect.uninterruptible(byNode)
  return Effect.orElse(execute(line, { ownGroup: true, timeout: COPY_DEADLINE_MS }), () =>
    Effect.uninterruptible(byNode),
  )
}

/** `copy` is where the entry is now, and `to` where it will be. */
const relocate = async (
  moves: Moves,
  kind: Dirent | Stats,
  from: string,
  copy: string,
  to: string,
): Promise<void> => {
  if (kind.isDirectory())
    for (const entry of await fs.readdir(copy, { withFileTypes: true })) {
      const { name } = entry
      await relocate(moves, entry, join(from, name), join(copy, name), join(to, name))
    }
  else if (kind.isSymbolicLink()) {
    const target = await relocatedLink(moves, from, to)
    if (target !== (await fs.readlink(copy))) await fs.unlink(copy).then(() => fs.symlink(target, copy))
  } else if (kind.isFile() && mayHoldPaths(to)) {
    const { size, mode } = await fs.stat(copy)
    const content = size <= MAX_RELOCATED_BYTES && (await relocatedContent(moves, from))
    if (content) await fs.unlink(copy).then(() => fs.writeFile(copy, content, { mode }))
  }
}

/** A link stays one if the worktree has its target too, or if it leads to a folder of data elsewhere. */
const staysLink = (
  { checkout, path }: Places,
  name: string,
  wanted: ReadonlySet<string>,
  from: string,
): boolean => {
  if (from === join(realPath(dirname(join(checkout, name))), basename(name))) return false
  if (!isInside(checkout, from)) return isDirectory(from) && dependencyOf(checkout, name) === undefined
  const target = from.slice(checkout.length + 1)
  return existsSync(join(path, target)) || isAmong(wanted, target)
}

/** The copy appears whole or not at all. `wanted` is all that is being copied. */
export const copyLocal = Effect.fnUntraced(function* (
  places: Places,
  name: string,
  wanted: ReadonlySet<string>,
) {
  const { checkout, path } = places
  const { from, moves } = sourceOf(places, name)
  const to = join(path, name)
  const attempt = <A>(work: () => Promise<A>) => Effect.uninterruptible(tryFilesAsync(`copy ${name}`, work))
  if (!isInside(path, realPath(dirname(to)))) return yield* refuse(`${name} lies behind a link.`)
  yield* attempt(() => fs.mkdir(dirname(to), { recursive: true }))
  if (staysLink(places, name, wanted, from))
    return yield* attempt(async () =>
      fs.symlink(await relocatedLink([[checkout, path]], join(checkout, name), to), to),
    )
  const draft = to + COPY_SUFFIX
  const clear = Effect.ignore(attempt(() => removeTree(draft)))
  yield* clear.pipe(
    Effect.zipRight(clone(from, draft)),
    Effect.zipRight(
      attempt(async () => {
        await relocate(moves, await fs.lstat(draft), from, draft, to)
        await fs.rename(draft, to)
      }),
    ),
    Effect.onError(() => clear),
  )
})

/** Whether the checkout still has what this file or link was copied from. */
const hasOriginal = async (
  { from, moves }: Source,
  to: string,
  stats: Stats,
  copiedAt: number,
): Promise<boolean> => {
  const original = await statOf(from)
  if (stats.isSymbolicLink())
    return !!original?.isSymbolicLink() && (await relocatedLink(moves, from, to)) === (await fs.readlink(to))
  if (!stats.isFile() || !original?.isFile()) return false
  const isSameSize = stats.size === original.size
  const isUntouched = Math.max(stats.ctimeMs, original.ctimeMs) <= copiedAt
  if (isSameSize && isUntouched && Math.abs(stats.mtimeMs - original.mtimeMs) < 2) return true
  const relocated =
    mayHoldPaths(to) && original.size <= MAX_RELOCATED_BYTES && (await relocatedContent(moves, from))
  if (stats.size > MAX_COMPARED_BYTES || !(relocated || isSameSize)) return false
  return (await fs.readFile(to)).equals(relocated || (await fs.readFile(from)))
}

/**
 * Of these names in a worktree, the parts that exist nowhere else. That leaves out copies whose original is still
 * in the checkout, and what the setup command made. A folder with nothing left out stays one name.
 */
export const withoutCopies = (
  path: string,
  names: ReadonlyArray<string>,
): Effect.Effect<ReadonlyArray<string>, Refusal> =>
  tryFilesAsync(`read ${path}`, async () => {
    const record = readRecord(path)
    if (record?.copiedAt === undefined) return names
    const { checkout, copiedAt, setup } = record
    const copies = new Set(record.copies)
    const holdsCopy = (name: string): boolean => record.copies.some((it) => it.startsWith(`${name}/`))
    const sourceFor = (name: string, stats: Stats): Source =>
      stats.isSymbolicLink()
        ? { from: join(checkout, name), moves: [[checkout, path]] }
        : sourceOf({ checkout, path }, name)

    const ownIn = async (name: string, above?: Source): Promise<ReadonlyArray<string>> => {
      const to = join(path, name)
      const stats = await statOf(to)
      if (!stats || CACHE.test(name)) return []
      const source = above ?? (copies.has(name) ? sourceFor(name, stats) : undefined)
      if (!stats.isDirectory()) {
        const isFromSetup = setup && stats.ctimeMs > setup.from && stats.ctimeMs <= setup.to
        return isFromSetup || (source && (await hasOriginal(source, to, stats, copiedAt))) ? [] : [name]
      }
      if (!source && !setup && !holdsCopy(name) && basename(name) !== ".claude") return [name]
      const entries = await fs.readdir(to, { withFileTypes: true })
      if (entries.some((it) => it.name.includes("\uFFFD"))) return [name]
      const look = ({ name: entry }: Dirent): Promise<ReadonlyArray<string>> =>
        ownIn(`${name}/${entry}`, source && { ...source, from: join(source.from, entry) })
      const [files, folders] = Arrays.partition(entries, (it) => it.isDirectory())
      const found: Array<ReadonlyArray<string>> = []
      for (const batch of [...Arrays.chunksOf(files, FILES_AT_ONCE), ...folders.map((it) => [it])])
        found.push(...(await Promise.all(batch.map(look))))
      const own = found.flat()
      const isWhole = own.length === entries.length && own.every((it) => !it.includes("/", name.length + 1))
      return isWhole && own.length > 0 ? [name] : own
    }

    const own: Array<ReadonlyArray<string>> = []
    for (const name of names) own.push(await ownIn(name))
    return own.flat()
  })
