// Reads a folder's git branch from its HEAD file, with no git process.
import { readFileSync, statSync } from "node:fs"
import { dirname, join, resolve } from "node:path"

const MAX_BYTES = 4096

/** Reading a pipe or a huge file would hold the event loop. */
const readSmall = (path: string): string | undefined => {
  const stats = statSync(path, { throwIfNoEntry: false })
  return stats?.isFile() && stats.size <= MAX_BYTES ? readFileSync(path, "utf8").trim() : undefined
}

const headOf = (folder: string): string | undefined => {
  const dotGit = join(folder, ".git")
  const stats = statSync(dotGit, { throwIfNoEntry: false })
  if (!stats) return dirname(folder) === folder ? undefined : headOf(dirname(folder))
  // In a worktree or a submodule, `.git` is a file that names the real folder.
  const gitFolder = stats.isDirectory() ? dotGit : /^gitdir: (.+)$/.exec(readSmall(dotGit) ?? "")?.[1]
  return gitFolder && readSmall(resolve(folder, gitFolder, "HEAD"))
}

/** A detached HEAD reads as the start of its commit's id. Undefined outside a repository. */
export const branchOf = (folder: string): string | undefined => {
  try {
    const [, branch, commit] =
      /^(?:ref: refs\/heads\/(\S+)|([0-9a-f]{40,64}))$/.exec(headOf(folder) ?? "") ?? []
    // A repository that keeps its refs in a reftable has only this placeholder in HEAD.
    return branch === ".invalid" ? undefined : (branch ?? commit?.slice(0, 7))
  } catch {
    return undefined
  }
}
