// Gives a worktree the checkout's submodules, with no network, and finds what a task did in them.
import { tryFilesAsync } from "@c3/util/Files"
import type { Refusal } from "@c3/util/Refusal"
import { copyTree, removeTree } from "@c3/util/Trees"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { mkdir, writeFile } from "node:fs/promises"
import { dirname, join, resolve } from "node:path"
import { askGit, commitOf, git, gitPath, namesIn, runGit } from "../tasks/Git.ts"
import { changesIn } from "./Staging.ts"
import { readRecord, type Submodule, submodulesIn, updateRecord } from "./WorktreeRecord.ts"

/** The commit that a repository's index names for a submodule. */
const pinnedCommit = (root: string, folder: string): Effect.Effect<string | undefined> =>
  Effect.map(
    askGit(root, "--literal-pathspecs", "ls-files", "--stage", "--", folder),
    (entry = "") => /^160000 (\w+) 0\t/.exec(entry)?.[1],
  )

/** The clone borrows the objects of the person's own, which it never writes to. */
const cloneSubmodule = Effect.fnUntraced(function* (from: string, path: string, submodule: Submodule) {
  const { name, gitDir, commit } = submodule
  const to = join(path, name)
  const shared = resolve(from, yield* git(from, "rev-parse", "--git-common-dir"))
  yield* tryFilesAsync(`make ${gitDir}`, () => mkdir(dirname(gitDir), { recursive: true }))
  const clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--origin=origin"]
  yield* runGit(from, [
    "-c",
    "protocol.file.allow=always",
    ...clone,
    `--separate-git-dir=${gitDir}`,
    from,
    to,
  ])
  yield* updateRecord(path, { submodules: [...(readRecord(path)?.submodules ?? []), submodule] })
  // Git does not borrow from a shallow repository by itself.
  yield* tryFilesAsync(`write in ${gitDir}`, () =>
    writeFile(join(gitDir, "objects/info/alternates"), `${join(shared, "objects")}\n`),
  )
  const url = yield* askGit(from, "config", "remote.origin.url")
  if (url) yield* git(to, "config", "remote.origin.url", url)
  yield* git(to, "config", "lfs.storage", join(shared, "lfs"))
  yield* runGit(to, ["checkout", "--quiet", "--force", "--detach", commit])
})

interface Added {
  readonly added: ReadonlyArray<Submodule>
  /** Those whose commit the checkout does not have. */
  readonly missing: ReadonlyArray<string>
}

/** Adds each submodule that the checkout has filled in, at any depth. `prefix` is empty or ends in a slash. */
export const addSubmodules = Effect.fnUntraced(function* (
  checkout: string,
  path: string,
  prefix = "",
): Effect.fn.Return<Added, Refusal> {
  const root = join(path, prefix)
  const added: Array<Submodule> = []
  const missing: Array<string> = []
  const listed = ["config", "-z", "--file=.gitmodules", "--get-regexp", String.raw`^submodule\..*\.path$`]
  const entries = existsSync(join(root, ".gitmodules")) ? ((yield* askGit(root, ...listed)) ?? "") : ""
  for (const entry of namesIn(entries)) {
    const [, key = "", folder = ""] = /^submodule\.(.*)\.path\n([^]*)$/.exec(entry) ?? []
    const name = prefix + folder
    const [from, to] = [join(checkout, name), join(path, name)]
    const isWanted = existsSync(join(from, ".git")) && existsSync(to) && !existsSync(join(to, ".git"))
    const commit = isWanted && !key.split(/[\\/]/).includes("..") && (yield* pinnedCommit(root, folder))
    if (!commit) continue
    if (!(yield* commitOf(from, commit))) {
      missing.push(name)
      continue
    }
    // It is where `git submodule` would put it, and goes when git forgets the worktree.
    const submodule = { name, gitDir: yield* gitPath(root, `modules/${key}`), commit }
    yield* cloneSubmodule(from, path, submodule)
    const nested = yield* addSubmodules(checkout, path, `${name}/`)
    added.push(submodule, ...nested.added)
    missing.push(...nested.missing)
  }
  return { added, missing }
})

/** After a merge into the worktree, checks out the commits that it names. A submodule with edits stays as it is. */
export const followSubmodules = Effect.fnUntraced(function* (path: string) {
  const all = submodulesIn(path)
  const submodules = yield* Effect.forEach(
    all,
    Effect.fnUntraced(function* (submodule) {
      const { name } = submodule
      const outer = all.findLast((it) => name.startsWith(`${it.name}/`))?.name
      const commit = yield* pinnedCommit(join(path, outer ?? ""), outer ? name.slice(outer.length + 1) : name)
      if (!commit || (yield* commitOf(join(path, name), "HEAD")) !== submodule.commit) return submodule
      const moved = yield* askGit(join(path, name), "checkout", "--quiet", "--detach", commit)
      return moved === undefined ? submodule : { ...submodule, commit }
    }),
  )
  if (all.length > 0) yield* updateRecord(path, { submodules })
})

/** Whether it has commits that the person's own clone lacks, on any branch or tag or in its stash. */
export const hasOwnCommits = (path: string, { name, commit }: Submodule): Effect.Effect<boolean, Refusal> =>
  Effect.map(
    git(join(path, name), "rev-list", "-1", "--all", "--not", commit, "--remotes", "--alternate-refs"),
    Boolean,
  )

/** The submodules in which a tracked file has changed. No commit of the repository around them holds that. */
export const editedSubmodules = (
  path: string,
  names = submodulesIn(path).map(({ name }) => name),
): Effect.Effect<ReadonlyArray<string>, Refusal> =>
  Effect.filter(names, (name) =>
    Effect.map(changesIn(join(path, name)), (all) => all.some(({ code }) => code !== "??")),
  )

/** Puts a submodule's own commits into its folder, so that they go wherever the folder goes. */
export const embedSubmodules = Effect.fnUntraced(function* (path: string) {
  for (const submodule of submodulesIn(path)) {
    // Where git cannot say, the caller keeps the whole folder.
    if (!(yield* Effect.orElseSucceed(hasOwnCommits(path, submodule), () => false))) continue
    const inner = join(path, submodule.name, ".git")
    yield* tryFilesAsync(`keep the commits of ${submodule.name}`, async () => {
      await removeTree(inner)
      await copyTree(submodule.gitDir, inner)
    })
    yield* askGit(path, "config", `--file=${join(inner, "config")}`, "--unset", "core.worktree")
  }
})
