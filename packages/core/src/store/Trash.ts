// Keeps what c3 removes or overwrites. An entry is a folder with a manifest, so it needs no broker or database.
import { isInside } from "@c3/util/Containment"
import { tryFilesAsync } from "@c3/util/Files"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { copyTree, flush, moveTree, removeTree, statOf } from "@c3/util/Trees"
import { Clock, Duration, Effect, Option, Schema } from "effect"
import { randomInt } from "node:crypto"
import { mkdir, readdir, readFile, rename, writeFile } from "node:fs/promises"
import { dirname, join, relative, resolve } from "node:path"
import { RouteId } from "../ports/Route.ts"
import type { Folders } from "../runtime/Paths.ts"

export const TRASH_DAYS = 30

const Branch = Schema.Struct({ repository: Schema.String, name: Schema.String, commit: Schema.String })

const Manifest = Schema.Struct({
  what: Schema.String,
  trashedAt: Schema.Number,
  expiresAt: Schema.Number,
  /** The folder that `names` were in. */
  root: Schema.String,
  names: Schema.Array(Schema.String),
  /** Names that did not exist then. Restoring takes them away again. */
  absent: Schema.Array(Schema.String),
  /** The root is gone for good, so the files are restored to a new folder. */
  rootRemoved: Schema.optional(Schema.Boolean),
  /** The only command that can put it back in place. */
  restoreWith: Schema.optional(Schema.String),
  /** Its commits are in the entry's bundle. */
  branch: Schema.optional(Branch),
  route: Schema.optional(RouteId),
  /** Measured by the sweep. */
  bytes: Schema.optional(Schema.Number),
  /** Folders of installed packages and caches that went when the trash was full. */
  dropped: Schema.optional(Schema.Array(Schema.String)),
})

export type TrashEntry = typeof Manifest.Type & { readonly id: string; readonly folder: string }

interface TrashRequest {
  /** One line for the list, such as "Files as they were before Undo in api". */
  readonly what: string
  /** Absolute paths of files or folders to take away. Missing ones are skipped. */
  readonly move?: ReadonlyArray<string>
  /** Absolute paths that the caller is about to overwrite, delete or create. */
  readonly copy?: ReadonlyArray<string>
  /** The folder that holds the paths, if the caller removes it too. */
  readonly removedRoot?: string
  /** For what must not simply be copied back. It is given the folder that the files are kept in. */
  readonly restoreWith?: (files: string) => string
  /** `writeBundle` runs before anything is moved. */
  readonly branch?:
    | (typeof Branch.Type & { readonly writeBundle: (path: string) => Effect.Effect<unknown, Refusal> })
    | undefined
  /** Where to say so if it must go early. */
  readonly route?: RouteId
  /** From `newTrashId`, for a caller that records its intent first. Repeating the request finishes the entry. */
  readonly id?: string
}

type State = Pick<Folders, "state">

/** No letters that look like digits. */
const ID_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
const ID = /^[a-z0-9]{6}$/
const MANIFEST = "manifest.json"

export const trashFolder = ({ state }: State): string => join(state, "trash")
export const filesOf = ({ folder }: Pick<TrashEntry, "folder">): string => join(folder, "files")
export const bundleOf = ({ folder }: Pick<TrashEntry, "folder">): string => join(folder, "commits.bundle")

/** Random, so that an old message never names a newer entry. */
export const newTrashId = (): string =>
  Array.from({ length: 6 }, () => ID_LETTERS[randomInt(ID_LETTERS.length)]).join("")

export const restoreCommand = ({ id, restoreWith }: TrashEntry): string =>
  restoreWith ?? `c3 trash restore ${id}`

/** The sentence that ends a message about something that went to the trash. */
export const howToRestore = (entry: TrashEntry): string =>
  `The trash keeps it for ${TRASH_DAYS} days. To get it back, run: ${restoreCommand(entry)}`

export const writeManifest = async ({ id: _id, folder, ...manifest }: TrashEntry): Promise<void> => {
  const draft = join(folder, `${MANIFEST}.${process.pid}.tmp`)
  await writeFile(draft, JSON.stringify(manifest, null, 2), { mode: 0o600, flush: true })
  await rename(draft, join(folder, MANIFEST))
  await flush(folder)
}

const decodeManifest = Schema.decodeUnknownOption(Schema.parseJson(Manifest))

/** An entry whose manifest is damaged is still listed, and can be restored to a new folder. */
const readEntry = async (folders: State, id: string): Promise<TrashEntry | undefined> => {
  const folder = join(trashFolder(folders), id)
  const stats = ID.test(id) ? await statOf(folder) : undefined
  if (!stats?.isDirectory()) return undefined
  const manifest = decodeManifest(await readFile(join(folder, MANIFEST), "utf8").catch(() => ""))
  if (Option.isSome(manifest)) return { ...manifest.value, id, folder }
  const root = filesOf({ folder })
  const names = await readdir(root).catch(() => [])
  if (names.length === 0) return undefined
  const trashedAt = Math.round(stats.mtimeMs)
  const expiresAt = trashedAt + Duration.toMillis(Duration.days(TRASH_DAYS))
  const what = "Files whose description is damaged"
  return { id, folder, what, trashedAt, expiresAt, root, names, absent: [], rootRemoved: true }
}

/** Newest first. */
export const listTrash = (folders: State): Effect.Effect<ReadonlyArray<TrashEntry>, Refusal> =>
  tryFilesAsync("read the trash", async () => {
    const entries: Array<TrashEntry | undefined> = []
    const ids = (await statOf(trashFolder(folders))) ? await readdir(trashFolder(folders)) : []
    for (const id of ids) entries.push(await readEntry(folders, id))
    return entries.filter((entry) => entry !== undefined).sort((a, b) => b.trashedAt - a.trashedAt)
  })

export const findInTrash = (folders: State, id: string): Effect.Effect<TrashEntry, Refusal> =>
  Effect.flatMap(
    tryFilesAsync("read the trash", () => readEntry(folders, id.trim().toLowerCase().replace(/\.$/, ""))),
    (entry) =>
      entry ? Effect.succeed(entry) : refuse(`The trash has no entry "${id}". To list it, run: c3 trash`),
  )

const commonFolder = (paths: ReadonlyArray<string>): string => {
  let root = dirname(paths[0] ?? resolve("/"))
  for (const path of paths)
    while (!isInside(root, dirname(path)) && dirname(root) !== root) root = dirname(root)
  return root
}

/**
 * Once this succeeds, the caller may overwrite or delete the paths. After a failure or a crash, each path is whole
 * in its own place or in the entry, because the manifest is written first.
 */
export const putInTrash = Effect.fn("Trash.put")(function* (folders: State, request: TrashRequest) {
  const { what, move = [], copy = [], removedRoot, branch, route, id = newTrashId() } = request
  const trashedAt = yield* Clock.currentTimeMillis
  const folder = join(trashFolder(folders), id)
  const root = removedRoot ?? commonFolder([...move, ...copy])
  const attempt = <A>(work: () => Promise<A>) => tryFilesAsync(`keep a copy in ${trashFolder(folders)}`, work)

  const entry = yield* attempt(async () => {
    const earlier = await readEntry(folders, id)
    const names = new Set(earlier?.names)
    const absent = new Set(earlier?.absent)
    const copied = new Set(copy)
    // A folder comes before what is in it.
    for (const path of [...move, ...copy].sort()) {
      if (!isInside(root, path)) throw new Error(`${path} is not in ${root}`)
      if (await statOf(path)) names.add(relative(root, path))
      else if (copied.has(path)) absent.add(relative(root, path))
    }
    const isCovered = (name: string): boolean =>
      dirname(name) !== name && (names.has(dirname(name)) || isCovered(dirname(name)))
    const made: TrashEntry = {
      id,
      folder,
      what,
      trashedAt,
      expiresAt: trashedAt + Duration.toMillis(Duration.days(TRASH_DAYS)),
      root,
      names: [...names].filter((name) => !isCovered(name)),
      absent: [...absent].filter((name) => !isCovered(name)),
      rootRemoved: removedRoot !== undefined,
      restoreWith: request.restoreWith?.(filesOf({ folder })),
      branch: branch
        ? { repository: branch.repository, name: branch.name, commit: branch.commit }
        : earlier?.branch,
      route,
    }
    await mkdir(filesOf(made), { recursive: true, mode: 0o700 })
    await writeManifest(made)
    await flush(trashFolder(folders))
    return made
  })
  if (branch) {
    yield* branch.writeBundle(bundleOf(entry))
    yield* attempt(() => flush(bundleOf(entry)))
  }
  const moved = new Set(move.map((path) => resolve(path)))
  yield* attempt(async () => {
    for (const name of entry.names) {
      const [from, to] = [resolve(root, name), join(filesOf(entry), name)]
      if (!(await statOf(from)) || (await statOf(to))) continue
      await (moved.has(from) ? moveTree : copyTree)(from, to)
    }
  })
  return entry
}, Effect.uninterruptible)

/**
 * Copies an entry's files back, and leaves the entry. Whatever is in their place goes to the trash first.
 * With `to` they go into that folder, where nothing may be in the way. `displaced` is the entry of what was there.
 */
export const restoreFromTrash = Effect.fn("Trash.restore")(function* (
  folders: State,
  entry: TrashEntry,
  to?: string,
) {
  if (to === undefined && entry.restoreWith !== undefined)
    return yield* refuse(`To put this back, run: ${entry.restoreWith}\nFor a copy of it, add --to FOLDER.`)
  const inPlace = to === undefined && !entry.rootRemoved
  const root = inPlace ? entry.root : resolve(to ?? join(folders.state, "restored", entry.id))
  const attempt = <A>(work: () => Promise<A>) => tryFilesAsync(`restore ${entry.id}`, work)
  const existing = (folder: string, names: ReadonlyArray<string>) =>
    attempt(async () => {
      const found: Array<string> = []
      for (const name of names) if (await statOf(join(folder, name))) found.push(name)
      return found
    })
  const names = yield* existing(filesOf(entry), entry.names)
  const inTheWay = yield* existing(root, inPlace ? [...names, ...entry.absent] : names)
  if (!inPlace && inTheWay[0] !== undefined)
    return yield* refuse(`${join(root, inTheWay[0])} exists already. Name another folder with --to.`)
  const taken = new Set(inTheWay)
  const displaced =
    inTheWay.length === 0
      ? undefined
      : yield* putInTrash(folders, {
          what: `Files as they were before ${entry.id} was restored`,
          move: inTheWay.map((name) => join(root, name)),
          copy: names.filter((name) => !taken.has(name)).map((name) => join(root, name)),
        })
  yield* attempt(async () => {
    for (const name of names) await copyTree(join(filesOf(entry), name), join(root, name))
  })
  return { root, names, displaced }
}, Effect.uninterruptible)

/** Deletes an entry for good. It is renamed first, so that a crash leaves no half of one in the list. */
export const removeFromTrash = ({ id, folder }: TrashEntry): Effect.Effect<void, Refusal> =>
  tryFilesAsync(`delete ${id} from the trash`, async () => {
    await rename(folder, `${folder}.deleted`)
    await removeTree(`${folder}.deleted`)
  })
