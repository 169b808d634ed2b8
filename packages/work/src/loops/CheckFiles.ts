// Finds the changed files that a loop's check is made of. A check that passes means less if the agent changed those.
import { statOf } from "@c3/util/Trees"
import { Effect } from "effect"
import { join, posix, relative } from "node:path"
import { askGit, checkoutOf, git, namesIn } from "../tasks/Git.ts"
import type { Task } from "../tasks/Task.ts"
import { forkPointOf, type Worktree } from "../tasks/Worktree.ts"
import { withoutCopies } from "../worktrees/Copies.ts"
import { dependencyOf } from "../worktrees/LocalFiles.ts"
import { copiesIn } from "../worktrees/WorktreeRecord.ts"

const TEST =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|testdata|e2e)\/|(^|\/)(test_[^/]*|tests?\.\w+|conftest\.py)$|[._-](test|spec)\.\w+$|Tests?\.\w+$/
const RUNNER_SETTINGS =
  /(^|\/)((vitest|jest|playwright|eslint|karma)\.config\.\w+|\.(mocharc|eslintrc)[^/]*|tsconfig[^/]*\.json|(pytest|tox|mypy)\.ini|\.?ruff\.toml|phpunit\.xml|\.rspec)$/
/** Files that a program reads its commands or its tests' settings from. */
const READ_BY: ReadonlyArray<readonly [program: RegExp, file: RegExp]> = [
  [/\bg?make\b/, /(^|\/)((GNU)?[Mm]akefile|[^/]*\.mk)$/],
  [/\bjust\b/, /(^|\/)\.?[Jj]ustfile$/],
  [/\b(pytest|ruff|mypy|tox)\b/, /(^|\/)(pyproject\.toml|setup\.cfg)$/],
]
const RUNS_SCRIPTS = /\b(npm|pnpm|yarn|bun)\b|node --run/
const MAX_COMPARED = 2000

const scriptsAt = (path: string, commit: string, file: string): Effect.Effect<string> =>
  Effect.map(
    askGit(path, "cat-file", "blob", `${commit}:${file}`),
    (text = "") => /"scripts"\s*:\s*\{(?:[^}"]|"(?:\\.|[^"\\])*")*\}/.exec(text.slice(0, 100_000))?.[0] ?? "",
  )

/** `folder` is where the command runs, relative to the repository. */
const partOf = (command: string, folder: string): ((name: string) => boolean) => {
  const named = new Set(command.split(/[\s;&|<>()"'=,\\]+/).map((word) => posix.join(folder, word)))
  return (name) =>
    named.has(name) ||
    TEST.test(name) ||
    RUNNER_SETTINGS.test(name) ||
    READ_BY.some(([program, file]) => program.test(command) && file.test(name))
}

const inWorktree = Effect.fnUntraced(function* (worktree: Worktree, command: string) {
  const { checkout, path, cwd, brought } = worktree
  const fork = yield* forkPointOf(worktree)
  const since = (commit: string) =>
    Effect.map(git(path, "diff-tree", "-r", "-z", "--name-only", commit, "HEAD"), namesIn)
  // What the person brought is not the agent's change.
  const afterBringing = brought === undefined ? undefined : new Set(yield* since(brought))
  const changed = (yield* since(fork)).filter((name) => afterBringing?.has(name) ?? true)
  const folder = relative(path, cwd).replaceAll("\\", "/")
  const manifest = posix.join(folder, "package.json")
  const [before, after] = RUNS_SCRIPTS.test(command)
    ? yield* Effect.forEach([brought ?? fork, "HEAD"], (commit) => scriptsAt(path, commit, manifest))
    : []
  // A script of the manifest's may in turn name a file. Only the one that the command names is followed.
  const name = /\b(?:npm|pnpm|yarn|bun)(?: run)? ([\w:-]+)|--run ([\w:-]+)/.exec(command)?.slice(1).join("")
  const script = new RegExp(`"${name}"\\s*:\\s*"((?:\\\\.|[^"\\\\])*)"`).exec(after ?? "")?.[1] ?? ""
  const own = changed.filter(partOf(`${command} ${script}`, folder))
  // An installed package that was edited can make a check pass here and fail after Merge.
  const packages = copiesIn(path).filter((it) => dependencyOf(checkout, it) !== undefined)
  const edited = yield* Effect.filter((yield* withoutCopies(path, packages)).slice(0, MAX_COMPARED), (it) =>
    Effect.promise(
      async () => !/\/\.(?!bin\/)[^/]*$/.test(it) && (await statOf(join(checkout, it))) !== undefined,
    ),
  )
  return [...(before === after ? [] : [manifest]), ...own, ...edited]
})

/** With no commit to compare with, a file counts if it is uncommitted and newer than the loop. */
const inPlace = Effect.fnUntraced(function* ({ directory, createdAt }: Task, command: string) {
  const listed = ["ls-files", "-z", "--modified", "--others", "--exclude-standard"]
  const inRepository = yield* Effect.isSuccess(checkoutOf(directory))
  const candidates = inRepository
    ? namesIn(yield* git(directory, ...listed))
    : command.split(/\s+/).map((it) => posix.normalize(it))
  return yield* Effect.filter(candidates.filter(partOf(command, "")).slice(0, MAX_COMPARED), (name) =>
    Effect.promise(() =>
      statOf(join(directory, name)).then(
        (stats) => (stats ? stats.isFile() && stats.mtimeMs > createdAt : inRepository),
        () => false,
      ),
    ),
  )
})

export const changedCheckFiles = (task: Task, command: string) =>
  task.worktree ? inWorktree(task.worktree, command) : inPlace(task, command)
