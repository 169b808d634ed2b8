// Brings the person's uncommitted changes into a worktree, and lets a merge land on top of those same changes.
import { temporaryFolder } from "@c3/util/Files"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { isSecretFile } from "@c3/util/SecretFiles"
import { shortHash } from "@c3/util/ShortHash"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { setImmediate } from "node:timers/promises"
import { subjectOfDiff } from "../tasks/CommitMessages.ts"
import { askGit, branchAt, git, identity, isAncestor, namesIn, runGit } from "../tasks/Git.ts"
import { mergeInto, type Worktree } from "../tasks/Worktree.ts"
import { type Change, changesIn, gitOnFiles, stage } from "./Staging.ts"
import { editedSubmodules } from "./Submodules.ts"
import { copiesIn, submodulesIn } from "./WorktreeRecord.ts"

/**
 * A nested repository or a submodule cannot be brought, since no commit of the checkout holds its files. Nor is an
 * untracked secret file, since what is brought gets committed.
 */
const sortChanges = Effect.fnUntraced(function* ({ checkout, path }: Worktree) {
  const files: Array<Change> = []
  const repositories: Array<string> = []
  const secrets: Array<string> = []
  for (const [at, change] of (yield* changesIn(checkout, copiesIn(path))).entries()) {
    if (existsSync(join(checkout, change.name, ".git"))) repositories.push(change.name)
    else if (change.code === "??" && isSecretFile(change.name)) secrets.push(change.name)
    else files.push(change)
    if (at % 1000 === 999) yield* Effect.promise(() => setImmediate())
  }
  return { files, repositories, secrets }
})

/** What the checkout has not committed. `files` can be brought, and `version` changes with their names. */
export const uncommittedIn = Effect.fnUntraced(function* (worktree: Worktree) {
  const { files, repositories, secrets } = yield* sortChanges(worktree)
  const names = [...new Set(files.map(({ name }) => name))].sort()
  const submodules = submodulesIn(worktree.path).map(({ name }) => name)
  const edited = yield* Effect.orElseSucceed(editedSubmodules(worktree.checkout, submodules), () => [])
  return {
    files: names,
    secrets,
    repositories: [...new Set([...repositories, ...edited])],
    version: shortHash(names.join("\0")),
  }
})

/** The checkout's files as a tree. Its own index is not touched. */
const snapshotOf = Effect.fnUntraced(function* (worktree: Worktree) {
  const { checkout } = worktree
  const { files } = yield* sortChanges(worktree)
  const env = { GIT_INDEX_FILE: join(yield* temporaryFolder("c3-index-"), "index") }
  const head = yield* git(checkout, "rev-parse", "HEAD")
  yield* runGit(checkout, ["read-tree", head], { env })
  yield* stage(checkout, files, env)
  return { head, files, tree: yield* runGit(checkout, ["write-tree"], { env }) }
}, Effect.scoped)

/** Refuses if the checkout's changes are no longer changes to what the task started from. */
export const requireSameBranch = Effect.fnUntraced(function* ({ checkout, target, base }: Worktree) {
  if ((yield* branchAt(checkout)) !== target || !(yield* isAncestor(checkout, base, "HEAD")))
    return yield* refuse(
      "Your checkout has left the branch that the task started from, so nothing was brought.",
    )
})

/** Makes the changes a commit, merges that into a worktree with no edits, and returns it. Conflicts may remain. */
export const bringUncommitted = Effect.fnUntraced(function* (worktree: Worktree) {
  const { checkout } = worktree
  const { head, tree } = yield* snapshotOf(worktree)
  const subject = yield* subjectOfDiff(checkout, "diff-tree", "-r", head, tree)
  const options = ["commit-tree", "--no-gpg-sign", "-p", head, "-m", subject, tree]
  const commit = yield* git(checkout, ...(yield* identity(checkout)), ...options)
  yield* mergeInto(worktree.path, commit, "--ff")
  return commit
})

/**
 * Git will not move a branch over changed files. Those that are still as they were brought are in the task's commits,
 * so they are first set to what `result` has. If `move` fails, they are put back.
 */
export const overBroughtChanges = Effect.fnUntraced(function* <A>(
  worktree: Worktree,
  { tip, result }: { readonly tip: string; readonly result: string },
  move: Effect.Effect<A, Refusal>,
) {
  const { checkout, brought } = worktree
  const index = brought && (yield* askGit(checkout, "write-tree"))
  if (!brought || !index) return yield* move
  const { files, tree } = yield* snapshotOf(worktree)
  const between = (from: string, to: string) =>
    Effect.map(
      runGit(checkout, ["diff-tree", "-r", "-z", "--name-only", from, to], { encoding: "latin1" }),
      (output) => new Set(namesIn(output)),
    )
  const [merged, editedSince, differing] = yield* Effect.all([
    between(tip, result),
    between(brought, tree),
    between(tree, result),
  ])
  const covered = files.map(({ bytes }) => bytes).filter((it) => merged.has(it) && !editedSince.has(it))
  const rewritten = covered.filter((it) => differing.has(it))
  const stageFrom = (source: string) => gitOnFiles(checkout, covered, "reset", "--quiet", source)
  const write = (source: string) =>
    gitOnFiles(checkout, rewritten, "restore", "--staged", "--worktree", `--source=${source}`)
  return yield* stageFrom(tree).pipe(
    Effect.zipRight(write(result)),
    Effect.zipRight(askGit(checkout, "update-index", "-q", "--refresh")),
    Effect.zipRight(move),
    Effect.tapError(() => Effect.zipRight(Effect.ignore(write(tree)), Effect.ignore(stageFrom(index)))),
  )
})
