// Runs the commit hooks of the user's checkout on a merge that is staged in another folder.
import { tryFilesAsync } from "@c3/util/Files"
import { Effect } from "effect"
import { constants } from "node:fs"
import { access, mkdir, readdir, symlink } from "node:fs/promises"
import { basename, join, resolve } from "node:path"
import { runGit } from "./Git.ts"
import { ignoredIn } from "./Worktree.ts"

/** The hooks that can refuse a commit, in the order that they run. */
const HOOKS = ["pre-merge-commit", "pre-commit", "prepare-commit-msg", "commit-msg"] as const
const DEPENDENCIES = new Set(["node_modules", ".venv", "venv"])

export interface Hook {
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
export const hooksOf = Effect.fnUntraced(function* (checkout: string) {
  const folder = yield* hooksFolder(checkout)
  return yield* Effect.filter(
    HOOKS.map((name): Hook => ({ name, path: join(folder, name) })),
    ({ path }) => Effect.isSuccess(Effect.tryPromise(() => access(path, constants.X_OK))),
  )
})

/** Hooks run the project's installed tools. It links entries, as a linked folder would not match `node_modules/` in .gitignore. */
export const linkDependencies = Effect.fnUntraced(function* (checkout: string, scratch: string) {
  const folders = (yield* ignoredIn(checkout)).filter((name) => DEPENDENCIES.has(basename(name)))
  for (const folder of folders)
    yield* tryFilesAsync(`link ${folder}`, async () => {
      await mkdir(join(scratch, folder))
      for (const name of await readdir(join(checkout, folder)))
        await symlink(join(checkout, folder, name), join(scratch, folder, name))
    }).pipe(Effect.ignore)
})

/** An alias gives the hook git's environment and shell on every version of git. */
export const runHook = (scratch: string, { name, path }: Hook, messageFile: string) => {
  const args = { "prepare-commit-msg": [messageFile, "message"], "commit-msg": [messageFile] }[name as string]
  const alias = ["-c", 'alias.c3-hook=!run() { "$@" >&2; }; run', "c3-hook"]
  return runGit(scratch, [...alias, path, ...(args ?? [])], { env: { GIT_EDITOR: ":" } })
}
