// Lists and stages a folder's uncommitted changes. `git add` would take copies too, and run git in nested repositories.
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { lstatSync } from "node:fs"
import { join } from "node:path"
import { commitOf, namesIn, runGit } from "../tasks/Git.ts"
import { copiesOfSecrets } from "./SecretCopies.ts"
import { copiesIn, isAmong, submodulesIn } from "./WorktreeRecord.ts"

export interface Change {
  /** The two letters of `git status --porcelain`. */
  readonly code: string
  readonly name: string
  /** The name with one character for each byte, since it may not be UTF-8. */
  readonly bytes: string
}

/** Keeps a command line short. Any further names are only filtered out. */
const MAX_EXCLUDED = 200
/** A sandbox guards these names by mounting an empty file there, which stays if it is killed. */
const MOUNT_POINT =
  /(^|\/)(\.(bash(rc|_profile)|z(shrc|profile)|profile|git(config|modules)|ripgreprc|mcp\.json|vscode|idea|claude|codex|agents)|\.claude\/[^/]+)$/

/** Each changed, deleted or untracked file, apart from those in `skipped`. A nested repository is one name. */
export const changesIn = Effect.fnUntraced(function* (cwd: string, skipped: ReadonlyArray<string> = []) {
  const status = ["status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty"]
  const excluded = skipped.slice(0, MAX_EXCLUDED).map((name) => `:(exclude,literal)${name}`)
  const output = yield* runGit(cwd, ["--no-optional-locks", ...status, "--", ".", ...excluded], {
    encoding: "latin1",
  })
  const skip = new Set(skipped)
  return namesIn(output)
    .map((entry): Change => {
      const bytes = entry.slice(3).replace(/\/$/, "")
      return { code: entry.slice(0, 2), name: Buffer.from(bytes, "latin1").toString(), bytes }
    })
    .filter(({ name }) => !isAmong(skip, name))
})

/** Makes the index hold these files as they are in the folder. `env` can name another index. */
export const stage = Effect.fnUntraced(function* (
  cwd: string,
  changes: ReadonlyArray<Change>,
  env: Record<string, string> = {},
) {
  const update = (
    flags: ReadonlyArray<string>,
    some: ReadonlyArray<Change>,
  ): Effect.Effect<unknown, Refusal> => {
    const input = Buffer.from(some.map(({ bytes }) => `${bytes}\0`).join(""), "latin1")
    return some[0] ? runGit(cwd, ["update-index", ...flags, "-z", "--stdin"], { input, env }) : Effect.void
  }
  const isDeleted = ({ code }: Change): boolean => /^([^U]D|D )$/.test(code)
  yield* update(["--force-remove"], changes.filter(isDeleted))
  yield* update(
    ["--add", "--remove", "--replace"],
    changes.filter((it) => !isDeleted(it)),
  )
})

/** Runs a git command on the files with these `bytes`. With none it runs nothing, where git would act on all. */
export const gitOnFiles = (
  cwd: string,
  files: ReadonlyArray<string>,
  ...args: ReadonlyArray<string>
): Effect.Effect<unknown, Refusal> =>
  files.length === 0
    ? Effect.void
    : runGit(cwd, ["--literal-pathspecs", ...args, "--pathspec-from-file=-", "--pathspec-file-nul"], {
        input: Buffer.from(files.join("\0"), "latin1"),
      })

/** What a task has changed in its worktree, apart from what c3 or a sandbox put there. No commit may hold `secrets`. */
export const sortedChangesIn = Effect.fnUntraced(function* (path: string) {
  const changes = yield* changesIn(path, copiesIn(path))
  const unmoved = yield* Effect.filter(
    submodulesIn(path).filter(({ name }) => changes.some((it) => it.name === name)),
    ({ name, commit }) => Effect.map(commitOf(join(path, name), "HEAD"), (head) => head === commit),
  )
  const isMountPoint = ({ code, name }: Change): boolean =>
    code === "??" && MOUNT_POINT.test(name) && !lstatSync(join(path, name), { throwIfNoEntry: false })?.size
  const own = changes.filter((it) => !isMountPoint(it) && !unmoved.some(({ name }) => name === it.name))
  const added = own.filter(({ code }) => /^[?A]/.test(code)).map(({ name }) => name)
  const secrets = yield* copiesOfSecrets(path, added)
  return { edits: own.filter(({ name }) => !secrets.includes(name)), secrets }
})

/** What the task has changed in its worktree, and c3 has yet to commit. */
export const editsIn = (path: string): Effect.Effect<ReadonlyArray<Change>, Refusal> =>
  Effect.map(sortedChangesIn(path), ({ edits }) => edits)
