// Finds what a sandboxed command may not change in its own folder, since other programs obey it outside the sandbox.
import { realPath } from "@c3/util/Folders"
import { HOST_FOLDERS, OTHER_HOST_SETTINGS } from "@c3/util/HostSettings"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { readdir } from "node:fs/promises"
import { join, resolve } from "node:path"
import { readSmallFile, withinRepository } from "./FolderSettings.ts"

const MAX_SUBMODULES = 200
/** Each host guards only its own, and the person may use several in one folder. */
const HOST_SETTINGS = [
  ".claude/settings.json",
  ".claude/settings.local.json",
  ".claude/hooks",
  ...HOST_FOLDERS.filter((it) => it !== ".claude"),
  ...OTHER_HOST_SETTINGS,
]

/**
 * What git reads its hooks and settings from, for this folder and its submodules. Git later runs those outside the
 * sandbox, and Claude Code by itself lets a command in a worktree write to the main repository.
 */
const gitPathsOf = async (folder: string): Promise<ReadonlyArray<string>> => {
  const checkouts = [(await withinRepository(folder)).at(-1) ?? folder]
  const paths: Array<string> = []
  for (const checkout of checkouts) {
    const mark = join(checkout, ".git")
    if (!existsSync(mark)) {
      // Git would enter a repository that a command made in a submodule's empty folder.
      const isEmptySubmodule =
        checkout !== checkouts[0] && (await readdir(checkout).catch(() => undefined))?.length === 0
      if (isEmptySubmodule) paths.push(checkout)
      continue
    }
    const named = /^gitdir: (.+)/.exec((await readSmallFile(mark)) ?? "")?.[1]
    const own = named === undefined ? mark : resolve(checkout, named)
    paths.push(mark, own, resolve(own, (await readSmallFile(join(own, "commondir")))?.trim() ?? "."))
    const modules = (await readSmallFile(join(checkout, ".gitmodules"))) ?? ""
    for (const [, path = ""] of modules.matchAll(/^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]+)/gm))
      if (checkouts.length < MAX_SUBMODULES) checkouts.push(join(checkout, path.trim()))
  }
  return [...new Set(paths.map(realPath))]
}

/** Only those that exist, since a host would put a placeholder at any other. */
export const protectedPathsOf = (writable: ReadonlyArray<string>): Effect.Effect<ReadonlyArray<string>> =>
  Effect.promise(async () => {
    const settings = writable.flatMap((folder) => HOST_SETTINGS.map((name) => join(folder, name)))
    const git = await Promise.all(writable.map(gitPathsOf))
    return [...git.flat(), ...settings.filter((it) => existsSync(it)).map(realPath)]
  })
