// The git side of a merge: build the commit in a scratch worktree, then land it, which moves the user's branch to it.
import { tryFilesAsync } from "@c3/util/Files"
import { isBehindLink } from "@c3/util/Folders"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { shorten } from "@c3/util/Text"
import { statOf } from "@c3/util/Trees"
import { Array as Arrays, Data, Effect, Schema } from "effect"
import { constants, existsSync } from "node:fs"
import { access, mkdir, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises"
import { basename, join, resolve } from "node:path"
import { editedSubmodules } from "../worktrees/Submodules.ts"
import { overBroughtChanges } from "../worktrees/Uncommitted.ts"
import { FILE_CLOCK_LAG_MS } from "../worktrees/WorktreeRecord.ts"
import { markersAdded, markersInHistory } from "./Conflicts.ts"
import {
  askGit,
  branchAt,
  commitOf,
  git,
  gitPath,
  identity,
  isAncestor,
  namesIn,
  onBehalfOf,
  runGit,
  tipOf,
} from "./Git.ts"
import {
  describeWork,
  diffOf,
  ignoredIn,
  isRebasing,
  mergeInto,
  removeFolder,
  type Worktree,
} from "./Worktree.ts"

/** The task's own work blocks the merge, so its agent can fix that. */
class NeedsWork extends Data.TaggedError("NeedsWork")<{ readonly message: string }> {}

/** A move of the destination branch from `tip` to `result`. It is stored before it is made. */
export const Landing = Schema.Struct({
  /** Absent for a detached HEAD. */
  branch: Schema.optional(Schema.String),
  tip: Schema.String,
  checkedOut: Schema.Boolean,
  result: Schema.String,
  squashed: Schema.Boolean,
})
export type Landing = typeof Landing.Type

/** Git takes the index's lock as soon as it starts. A later lock is someone else's. */
const LOCK_TAKEN_WITHIN_MS = 30_000

export const scratchOf = ({ path }: Worktree): string => `${path}-merge`

export const conflictIn = (files: ReadonlyArray<string>, what = "There is a conflict"): NeedsWork =>
  new NeedsWork({ message: `${what} in:\n${shorten(files.slice(0, 100).join("\n"), 800)}` })

/** The branch that the task started from or, failing that, whatever is checked out if it has the task's start. */
const destinationOf = Effect.fnUntraced(function* ({ checkout, target, base, branch }: Worktree) {
  const current = yield* branchAt(checkout)
  const tip = target && (yield* tipOf(checkout, target))
  if (target && tip) return { branch: target, tip, checkedOut: current === target }
  if ((yield* isRebasing(checkout)) || existsSync(yield* gitPath(checkout, "BISECT_LOG")))
    return yield* refuse(`${checkout} is in the middle of a rebase or bisect. Finish that first.`)
  const head = yield* git(checkout, "rev-parse", "HEAD")
  if (!(yield* isAncestor(checkout, base, head)))
    return yield* refuse(
      `What the task started from is no longer checked out. To merge it elsewhere, run: git merge ${branch}`,
    )
  return { branch: current, tip: head, checkedOut: true }
})

const refuseMarkers = Effect.fnUntraced(function* ({ checkout, branch }: Worktree, tip: string, to: string) {
  const files = yield* markersAdded(checkout, tip, to)
  if (files.length === 0) return
  const { message } = conflictIn(files, "There are conflict markers")
  return yield* new NeedsWork({ message: `${message}\nIf they belong there, run: git merge ${branch}` })
})

/** The checkout's hooks that can refuse a commit, in the order that they run. */
const HOOKS = ["pre-merge-commit", "pre-commit", "prepare-commit-msg", "commit-msg"] as const
const DEPENDENCIES = new Set(["node_modules", ".venv", "venv"])

interface Hook {
  readonly name: (typeof HOOKS)[number]
  readonly path: string
}

/** c3's own `-c` hides `core.hooksPath`, so the last value before that one is the person's. */
const hooksFolder = Effect.fnUntraced(function* (checkout: string) {
  const values = yield* runGit(checkout, ["config", "-z", "--type=path", "--get-all", "core.hooksPath"])
  const own = values.split("\0").at(-3)
  return resolve(checkout, own ?? join(yield* runGit(checkout, ["rev-parse", "--git-common-dir"]), "hooks"))
})

/** Hooks come from the checkout, never from the task's files. */
const hooksOf = Effect.fnUntraced(function* (checkout: string) {
  const folder = yield* hooksFolder(checkout)
  return yield* Effect.filter(
    HOOKS.map((name): Hook => ({ name, path: join(folder, name) })),
    ({ path }) => Effect.isSuccess(Effect.tryPromise(() => access(path, constants.X_OK))),
  )
})

/** Hooks run the project's installed tools. It links entries, as a linked folder would not match `node_modules/` in .gitignore. */
const linkDependencies = Effect.fnUntraced(function* (checkout: string, scratch: string) {
  const folders = (yield* ignoredIn(checkout)).filter(
    (name) => DEPENDENCIES.has(basename(name)) && !isBehindLink(scratch, name),
  )
  for (const folder of folders)
    yield* tryFilesAsync(`link ${folder}`, async () => {
      await mkdir(join(scratch, folder))
      for (const name of await readdir(join(checkout, folder)))
        // Only Windows reads the type. Any other kind of link needs Developer Mode there.
        await symlink(join(checkout, folder, name), join(scratch, folder, name), "junction")
    }).pipe(Effect.ignore)
})

/** An alias gives the hook git's environment and shell on every version of git. */
const runHook = (scratch: string, { name, path }: Hook, messageFile: string) => {
  const args = { "prepare-commit-msg": [messageFile, "message"], "commit-msg": [messageFile] }[name as string]
  const alias = ["-c", 'alias.c3-hook=!run() { "$@" >&2; }; run', "c3-hook"]
  return runGit(scratch, [...alias, path, ...(args ?? [])], { env: { GIT_EDITOR: ":" } })
}

/** Returns the commit message as the hooks left it. */
const runHooks = Effect.fnUntraced(function* (scratch: string, hooks: ReadonlyArray<Hook>, message: string) {
  const file = yield* gitPath(scratch, "COMMIT_EDITMSG")
  yield* tryFilesAsync("write the commit message", () => writeFile(file, `${message}\n`))
  for (const hook of hooks)
    yield* Effect.mapError(runHook(scratch, hook, file), (failure) => {
      const said = `Your ${hook.name} hook refused it:\n${failure.message}`
      return hook.name.endsWith("-msg")
        ? refuse(`${said}\nTo word the commit yourself, add a message after /merge and the number.`)
        : new NeedsWork({ message: said })
    })
  return yield* tryFilesAsync("read the commit message", () => readFile(file, "utf8"))
})

/** Returns the merged tree and its message. In a scratch worktree no conflict, hook or crash touches anyone's files. */
const combine = (worktree: Worktree, tip: string, head: string, hooks: ReadonlyArray<Hook>, text: string) => {
  const { checkout } = worktree
  const scratch = scratchOf(worktree)
  return Effect.gen(function* () {
    yield* removeFolder(checkout, scratch)
    yield* runGit(checkout, ["worktree", "add", "--quiet", "--detach", scratch, tip])
    // Many hooks skip a merge, so they are shown the change as an ordinary commit.
    const merge = ["merge", "--ff", "--squash", "--no-verify-signatures", head]
    yield* Effect.catchAll(
      runGit(scratch, [...(yield* identity(checkout)), ...merge]),
      Effect.fnUntraced(function* (failure) {
        const files = namesIn((yield* askGit(scratch, "diff", "-z", "--name-only", "--diff-filter=U")) ?? "")
        return yield* files.length > 0 ? conflictIn(files) : failure
      }),
    )
    yield* refuseMarkers(worktree, tip, yield* git(scratch, "write-tree"))
    if (hooks.length > 0) yield* linkDependencies(checkout, scratch)
    const message = yield* runHooks(scratch, hooks, text)
    return { tree: yield* git(scratch, "write-tree"), message }
  }).pipe(Effect.ensuring(Effect.ignore(removeFolder(checkout, scratch))))
}

/** Makes the commit that holds `head`, and changes nothing of the person's. It is safe to interrupt. */
export const prepareMerge = Effect.fnUntraced(function* (
  worktree: Worktree,
  head: string,
  /** `given` is the user's own message, which a fast-forward would drop. `subject` is the agent's. */
  messages: { readonly given: string; readonly subject: string | undefined },
): Effect.fn.Return<Landing, Refusal | NeedsWork> {
  const { checkout, path } = worktree
  if (yield* isRebasing(path)) return yield* new NeedsWork({ message: "It is in the middle of a rebase." })
  const [, nested] = /^:\d+ 160000 .*\t(.*)$/m.exec(yield* diffOf(worktree, "--raw")) ?? []
  if (nested !== undefined)
    return yield* refuse(
      `${nested} is a repository of its own, whose commits may exist only in ${path}. ` +
        `Push or copy them, then run: git merge ${worktree.branch}`,
    )
  const [edited] = yield* editedSubmodules(path)
  if (edited !== undefined)
    return yield* refuse(
      `It changed files in the submodule ${edited}, which Merge cannot bring. ` +
        `Commit and push them in ${join(path, edited)}, or reply to have the agent take them back.`,
    )
  const destination = yield* destinationOf(worktree)
  const { tip } = destination
  if (yield* isAncestor(checkout, head, tip)) return { ...destination, result: tip, squashed: false }
  const hooks = yield* hooksOf(checkout)
  const signs = (yield* askGit(checkout, "config", "--type=bool", "commit.gpgSign")) === "true"
  // The task's own commits passed no hook and have no signature. One may hold a key that a later one removed.
  const squashed =
    signs || hooks.length > 0 || Boolean(messages.given) || (yield* markersInHistory(checkout, tip, head))
  if (!squashed && (yield* isAncestor(checkout, tip, head))) {
    yield* refuseMarkers(worktree, tip, head)
    return { ...destination, result: head, squashed }
  }

  const { subject, body } = yield* describeWork(worktree, messages.subject)
  const text = messages.given || `${squashed ? "" : "Merge: "}${subject}\n\n${body}`.trim()
  const { tree, message } = yield* combine(worktree, tip, head, hooks, text)
  if (squashed && tree === (yield* git(checkout, "rev-parse", `${tip}^{tree}`)))
    return { ...destination, result: tip, squashed }
  const parents = squashed ? ["-p", tip] : ["-p", tip, "-p", head]
  const commit = ["commit-tree", signs ? "--gpg-sign" : "--no-gpg-sign", ...parents, tree]
  const result = yield* runGit(
    checkout,
    [...onBehalfOf(worktree.path), ...(yield* identity(checkout)), ...commit],
    { input: message },
  ).pipe(
    Effect.mapError((failure) =>
      signs
        ? refuse(`Git could not sign the commit. Unlock your key, then merge again.\n${failure.message}`)
        : failure,
    ),
  )
  return { ...destination, result, squashed }
})

export const hasLanded = ({ checkout }: Worktree, { branch, result }: Landing): Effect.Effect<boolean> =>
  isAncestor(checkout, result, branch === undefined ? "HEAD" : `refs/heads/${branch}`)

const requireUnmoved = Effect.fnUntraced(function* (worktree: Worktree, landing: Landing) {
  const now = yield* destinationOf(worktree)
  if (now.branch !== landing.branch || now.tip !== landing.tip || now.checkedOut !== landing.checkedOut)
    return yield* refuse(`${worktree.checkout} changed meanwhile. Merge again.`)
})

/** Moves the destination, or changes nothing. */
export const land = Effect.fnUntraced(function* (worktree: Worktree, landing: Landing) {
  const { checkout } = worktree
  const { branch, tip, result, checkedOut } = landing
  if (result === tip) return
  yield* requireUnmoved(worktree, landing)
  const marked = onBehalfOf(worktree.path)
  // Git refuses this for a branch that any worktree has checked out or is rebasing.
  if (!checkedOut) return yield* git(checkout, ...marked, "branch", "--force", branch as string, result)
  // A fast-forward stops before it overwrites any change or any untracked or ignored file.
  const merge = ["merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore"]
  const move = git(checkout, ...marked, ...merge, result)
  return yield* Effect.mapError(overBroughtChanges(worktree, landing, move), ({ message }) =>
    refuse(`Git would not update ${checkout}. Uncommitted work may be in the way:\n${message}`),
  )
})

/** Removes a file that git died in the middle of writing. It holds nothing but the start of what `result` has. */
const removeIfTorn = Effect.fnUntraced(function* (
  checkout: string,
  result: string,
  name: string,
  at: number,
) {
  const path = join(checkout, name)
  const stats = yield* tryFilesAsync(`read ${path}`, () => statOf(path))
  if (!stats?.isFile() || stats.mtimeMs < at - FILE_CLOCK_LAG_MS || isBehindLink(checkout, name)) return
  const whole = yield* runGit(checkout, ["cat-file", "--filters", `${result}:${name}`], {
    encoding: "latin1",
  })
  yield* tryFilesAsync(`remove ${path}`, async () => {
    if (stats.size <= whole.length && whole.startsWith(await readFile(path, "latin1"))) await rm(path)
  })
})

/** The changed files that are already as `result` has them, apart from those that it deletes, and the others. */
const writtenFiles = Effect.fnUntraced(function* (worktree: Worktree, { tip, result }: Landing) {
  const { checkout } = worktree
  const changed = namesIn(
    yield* git(checkout, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=d", tip, result),
  )
  const env = { GIT_INDEX_FILE: `${scratchOf(worktree)}-index` }
  yield* Effect.addFinalizer(() => Effect.promise(() => rm(env.GIT_INDEX_FILE, { force: true })))
  yield* Effect.promise(() => rm(`${env.GIT_INDEX_FILE}.lock`, { force: true }))
  yield* runGit(checkout, ["read-tree", result], { env })
  yield* Effect.ignore(runGit(checkout, ["update-index", "-q", "--refresh"], { env }))
  const differing = new Set(namesIn(yield* runGit(checkout, ["diff-files", "-z", "--name-only"], { env })))
  return Arrays.partition(changed, (name) => differing.has(name))
}, Effect.scoped)

/**
 * Finishes a landing whose git process died partway, as in a power cut. The files that it wrote look like
 * the person's edits until they are staged. Any other change still stops it.
 */
export const resumeLanding = Effect.fnUntraced(function* (worktree: Worktree, landing: Landing, at: number) {
  const { checkout } = worktree
  if (yield* hasLanded(worktree, landing)) return
  yield* requireUnmoved(worktree, landing)
  if (landing.checkedOut) {
    const lock = yield* gitPath(checkout, "index.lock")
    yield* tryFilesAsync(`remove ${lock}`, async () => {
      const takenAt = (await statOf(lock))?.mtimeMs ?? 0
      if (takenAt > at - 1000 && takenAt < at + LOCK_TAKEN_WITHIN_MS) await rm(lock)
    })
    const [written, others] = yield* writtenFiles(worktree, landing)
    for (const name of others) yield* Effect.ignore(removeIfTorn(checkout, landing.result, name, at))
    const input = written.map((name) => `${name}\0`).join("")
    yield* runGit(checkout, ["update-index", "--add", "--replace", "-z", "--stdin"], { input })
  }
  yield* land(worktree, landing)
})

export const describeLanding = ({ branch = "the detached HEAD", ...landing }: Landing): string => {
  if (landing.result === landing.tip) return `${branch} already has all of it.`
  const where = `It is in ${branch}${landing.squashed ? ", as one commit" : ""}.`
  return landing.checkedOut ? where : `${where} Your checkout is on something else, and was not touched.`
}

/** Merges the destination into the worktree, so that its agent can resolve the conflicts by editing files. */
export const mergeDestinationIn = Effect.fnUntraced(function* (worktree: Worktree) {
  const { path } = worktree
  if ((yield* commitOf(path, "MERGE_HEAD")) || (yield* isRebasing(path))) return
  yield* mergeInto(path, (yield* destinationOf(worktree)).tip, "--no-ff")
})
