// What c3 put into a worktree. It is a file outside the worktree, so no agent can edit it, and it needs no database.
import { tryFilesAsync, writePrivate } from "@c3/util/Files"
import { isBehindLink } from "@c3/util/Folders"
import type { Refusal } from "@c3/util/Refusal"
import { Effect, Option, Schema } from "effect"
import { existsSync, readFileSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { setTimeout } from "node:timers/promises"

const Submodule = Schema.Struct({
  /** Its folder, relative to the worktree. */
  name: Schema.String,
  gitDir: Schema.String,
  /** The commit that c3 checked out. */
  commit: Schema.String,
})
export type Submodule = typeof Submodule.Type

const WorktreeRecord = Schema.Struct({
  checkout: Schema.String,
  gitDir: Schema.String,
  submodules: Schema.Array(Submodule),
  /** The files and folders that were copied from the checkout, relative to it. */
  copies: Schema.Array(Schema.String),
  /** Absent until all is copied. */
  copiedAt: Schema.optional(Schema.Number),
  /** When the setup command ran. It can make again what it made then. */
  setup: Schema.optional(Schema.Struct({ from: Schema.Number, to: Schema.Number })),
  /** Settings for each git command in the worktree, as `key=value`. */
  gitSettings: Schema.Array(Schema.String),
})
type WorktreeRecord = typeof WorktreeRecord.Type

const WITHIN_WORKTREE = /^.*?[\\/]worktrees[\\/]c3-task-\d+-[\w-]{4}(?=[\\/]|$)/
/** The clock that stamps files lags the real one by up to 10 ms. */
export const FILE_CLOCK_LAG_MS = 20

const decode = Schema.decodeUnknownOption(Schema.parseJson(WorktreeRecord))

export const recordFileOf = (path: string): string =>
  join(dirname(dirname(path)), "worktree-records", `${basename(path)}.json`)

/** The top of the task's worktree that holds this folder, if one does. */
export const worktreeAround = (folder: string): string | undefined => WITHIN_WORKTREE.exec(folder)?.[0]

/** Undefined for a worktree that an earlier version made. */
export const readRecord = (path: string): WorktreeRecord | undefined => {
  try {
    return Option.getOrUndefined(decode(readFileSync(recordFileOf(path), "utf8")))
  } catch {
    return undefined
  }
}

export const writeRecord = (path: string, record: WorktreeRecord): Effect.Effect<void, Refusal> =>
  Effect.uninterruptible(
    tryFilesAsync(`write ${recordFileOf(path)}`, () =>
      writePrivate(recordFileOf(path), Buffer.from(JSON.stringify(record))),
    ),
  )

export const updateRecord = (path: string, change: Partial<WorktreeRecord>): Effect.Effect<void, Refusal> =>
  Effect.suspend(() => {
    const record = readRecord(path)
    return record ? writeRecord(path, { ...record, ...change }) : Effect.void
  })

/** A time that is after every earlier change to a file, and before every later one. */
export const fileTime: Effect.Effect<number> = Effect.promise(() =>
  setTimeout(FILE_CLOCK_LAG_MS, Date.now() + 1),
)

export const copiesIn = (path: string): ReadonlyArray<string> => readRecord(path)?.copies ?? []

/** Those of c3's submodules whose folder is still a repository, outer ones first. A link could lead to anyone's. */
export const submodulesIn = (path: string): ReadonlyArray<Submodule> =>
  (readRecord(path)?.submodules ?? []).filter(
    ({ name }) => existsSync(join(path, name, ".git")) && !isBehindLink(path, `${name}/.git`),
  )

/** Whether the name is one of these, or lies in a folder that is. Names are git's, with `/`. */
export const isAmong = (names: ReadonlySet<string>, name: string): boolean =>
  names.has(name) || (name.includes("/") && isAmong(names, name.slice(0, name.lastIndexOf("/"))))

/** Drops the slash of a folder, and each name that lies in another. */
export const outermost = (given: ReadonlyArray<string>): ReadonlyArray<string> => {
  const names = new Set(given.map((name) => name.replace(/\/$/, "")))
  return [...names].filter((name) => !isAmong(names, name.slice(0, Math.max(0, name.lastIndexOf("/")))))
}
