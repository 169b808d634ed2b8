// Puts what exists only in a worktree into the trash, and restores its branch from there.
import type { RouteId } from "@c3/core/ports/Route"
import type { Folders } from "@c3/core/runtime/Paths"
import { bundleOf, putInTrash, type TrashEntry } from "@c3/core/store/Trash"
import { tryFilesAsync } from "@c3/util/Files"
import { isBehindLink } from "@c3/util/Folders"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { readdir, rm } from "node:fs/promises"
import { basename, join, resolve } from "node:path"
import { withoutCopies } from "../worktrees/Copies.ts"
import { embedSubmodules, hasOwnCommits } from "../worktrees/Submodules.ts"
import { outermost, submodulesIn } from "../worktrees/WorktreeRecord.ts"
import { askGit, commitOf, git, identity, isAncestor, namesIn, tipOf } from "./Git.ts"
import { commitFiles, type Location, uncommittedNamesIn, type Worktree } from "./Worktree.ts"

/** One commit with all of the work: uncommitted files, and the branch too if HEAD has left it. */
export const snapshotOf = Effect.fnUntraced(function* ({ checkout, path, branch }: Location) {
  const tip = yield* tipOf(checkout, branch)
  if (!existsSync(path)) return tip
  // Without this file git would act on whatever repository lies above the folder.
  if (!existsSync(join(path, ".git"))) return yield* refuse(`${path} has lost its .git file.`)
  const head = yield* commitFiles(path)
  if (tip === undefined || (yield* isAncestor(path, tip, head))) return head
  const joined = ["commit-tree", "--no-gpg-sign", "-p", head, "-p", tip, "-m", "Keep both lines of work"]
  return yield* git(path, ...(yield* identity(path)), ...joined, `${head}^{tree}`)
})

/** What exists only in the worktree and no commit of it holds: ignored files, and the work in repositories within it. */
export const uncommittableIn = Effect.fnUntraced(function* (path: string) {
  if (!existsSync(path)) return []
  const submodules = submodulesIn(path)
  const nested = namesIn(yield* git(path, "ls-files", "-z", "--stage"))
    .filter((entry) => entry.startsWith("160000 "))
    .map((entry) => entry.slice(entry.indexOf("\t") + 1))
    .filter((name) => existsSync(join(path, name, ".git")) && !submodules.some((it) => it.name === name))
    .filter((name) => !isBehindLink(path, name))
  const withCommits = yield* Effect.filter(submodules, (it) => hasOwnCommits(path, it))
  const loose = yield* uncommittedNamesIn(path)
  if ([...loose, ...nested].some((name) => name.includes("\uFFFD")))
    return yield* refuse("A file's name is not UTF-8.")
  return outermost([
    ...(yield* withoutCopies(path, loose)),
    ...nested,
    ...withCommits.map(({ name }) => name),
  ])
})

/** Whether the destination branch, or the task's base, contains this commit. */
export const isKeptBy = ({ checkout, target, base }: Worktree, commit: string): Effect.Effect<boolean> =>
  Effect.exists([target ? `refs/heads/${target}` : "HEAD", base], (it) => isAncestor(checkout, commit, it))

const writeBundle = ({ checkout, path, base }: Worktree, commit: string, file: string) => {
  const ref = `refs/c3/${basename(path)}`
  return tryFilesAsync(`write ${file}`, () => rm(`${file}.lock`, { force: true })).pipe(
    Effect.zipRight(git(checkout, "update-ref", ref, commit)),
    Effect.zipRight(git(checkout, "bundle", "create", file, ref, `^${base}`)),
    Effect.ensuring(askGit(checkout, "update-ref", "-d", ref)),
  )
}

/**
 * After this, removing the worktree and its branch loses nothing. A repeated call with the same `id` finishes the same
 * trash entry. `name` is for the branch when it is restored.
 */
export const trashWork = Effect.fnUntraced(function* (
  folders: Folders,
  worktree: Worktree,
  entry: { readonly id: string; readonly what: string; readonly route: RouteId; readonly name: string },
) {
  const { checkout, path } = worktree
  yield* embedSubmodules(path)
  const { commit, names } = yield* Effect.orElse(
    Effect.all({ commit: snapshotOf(worktree), names: uncommittableIn(path) }),
    // Where git cannot say what is only here, all of it is kept.
    () =>
      Effect.all({
        commit: tipOf(checkout, worktree.branch),
        names: tryFilesAsync(`read ${path}`, () => readdir(path)).pipe(
          Effect.map((all) => all.filter((name) => name !== ".git")),
        ),
      }),
  )
  const branch =
    commit === undefined || (yield* isKeptBy(worktree, commit))
      ? undefined
      : {
          repository: checkout,
          name: entry.name,
          commit,
          writeBundle: (file: string) => writeBundle(worktree, commit, file),
        }
  if (!branch && names.length === 0) return undefined
  const move = names.map((name) => resolve(path, name))
  return yield* putInTrash(folders, { ...entry, removedRoot: path, move, branch })
})

/** Returns the branch's name. It never moves an existing branch. */
export const restoreBranch = Effect.fnUntraced(function* (
  entry: TrashEntry,
  { repository, name, commit }: NonNullable<TrashEntry["branch"]>,
) {
  const bundle = bundleOf(entry)
  if (!(yield* commitOf(repository, commit)))
    yield* Effect.mapError(git(repository, "bundle", "unbundle", bundle), ({ message }) =>
      refuse(
        `Cannot put the commits back in ${repository}: ${message}\nIn a clone of it, run: git bundle unbundle ${bundle} && git branch ${name} ${commit}`,
      ),
    )
  for (const candidate of [name, `${name}-${entry.id}`]) {
    const tip = yield* tipOf(repository, candidate)
    if (tip === undefined) yield* git(repository, "branch", candidate, commit)
    if (tip === undefined || tip === commit) return candidate
  }
  return yield* refuse(`${name} exists already. In ${repository}, run: git branch NAME ${commit}`)
})
