// Runs git unattended: no prompts, no hooks and no background work.
import { cleanEnvironment } from "@c3/agents/Launcher"
import { isInside } from "@c3/util/Containment"
import { execute, type ProgramFailed, type RunOptions } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { signalGroup } from "@c3/util/system/Spawn"
import { thisSystem } from "@c3/util/system/System"
import { Effect, Record, Schedule } from "effect"
import { existsSync } from "node:fs"
import { basename, join, resolve } from "node:path"
import { readRecord, worktreeAround } from "../worktrees/WorktreeRecord.ts"
import { type Lifetime, removeLocks } from "./DeadLocks.ts"

/** Marks c3's own git processes, for `awaitOrphans`. */
const SIGNATURE = "c3.unattended=true"

/** Ends the name of a copy that is being made, and so marks the process that makes it. */
export const COPY_SUFFIX = ".c3-partial"

/** Starts the command that removes a worktree's files, and so marks its process. */
export const REMOVE = ["rm", "-rf", "--"] as const

/** A hook in a worktree can be a file that the agent edited. Merge runs the checkout's own hooks itself. */
export const UNATTENDED = [
  SIGNATURE,
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.quotePath=false",
  "merge.autoStash=false",
  "submodule.recurse=false",
  "color.ui=false",
  "gc.auto=0",
  "maintenance.auto=false",
].flatMap((setting) => ["-c", setting])

const REDIRECTS = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX)$/
export const DEADLINE_MS = 10 * 60_000

type Options = Pick<RunOptions, "input" | "env"> & { readonly encoding?: BufferEncoding }

/**
 * Git's first arguments for a folder. In a task's worktree the `.git` file is the agent's to edit, and could name a
 * repository whose settings run a program. So there they name the repository that c3 made.
 */
const gitOptionsFor = (cwd: string): ReadonlyArray<string> => {
  const path = worktreeAround(cwd)
  const record = path === undefined ? undefined : readRecord(path)
  if (path === undefined || !record) return ["-C", cwd, ...UNATTENDED]
  const { name = "", gitDir = record.gitDir } =
    record.submodules.findLast((it) => isInside(join(path, it.name), cwd)) ?? {}
  // The person may have moved the repository.
  const pinned = existsSync(gitDir) ? [`--git-dir=${gitDir}`, `--work-tree=${join(path, name)}`] : []
  return ["-C", cwd, ...pinned, ...UNATTENDED, ...record.gitSettings.flatMap((setting) => ["-c", setting])]
}

/** The broker's environment, without c3's secrets or anything that points git at another repository. */
export const gitEnvironment = (): Record<string, string> => ({
  ...Record.filter(cleanEnvironment(process.env), (_, name) => !REDIRECTS.test(name)),
  GIT_TERMINAL_PROMPT: "0",
})

const spawnGit = Effect.fnUntraced(function* (cwd: string, args: ReadonlyArray<string>, options: Options) {
  const { stdout } = yield* execute(["git", ...gitOptionsFor(cwd), ...args], {
    input: options.input,
    env: { ...gitEnvironment(), ...options.env },
    ownGroup: true,
    timeout: DEADLINE_MS,
    maxOutput: 20 * 2 ** 20,
  })
  return stdout.toString(options.encoding).replace(/\n$/, "")
})

/** Removes the locks that a git process of c3's left when it died in this folder. */
export const clearLocks = (cwd: string, lifetime: Lifetime): Effect.Effect<void> =>
  spawnGit(cwd, ["rev-parse", "--git-dir", "--git-common-dir"], {}).pipe(
    Effect.map((folders) => folders.split("\n").map((folder) => resolve(cwd, folder))),
    Effect.tryMapPromise({
      try: ([gitDir = "", commonDir = ""]) => removeLocks(gitDir, commonDir, lifetime),
      catch: String,
    }),
    // Git names a lock that is still in its way.
    Effect.ignore,
  )

/** As by the system, when memory runs out. */
const wasKilled = ({ reason, exitCode }: ProgramFailed): boolean => reason === "exit" && exitCode === null

const executeGit = (cwd: string, args: ReadonlyArray<string>, options: Options) =>
  Effect.suspend(() => {
    // Real time, since it is compared with a file's.
    const from = Date.now()
    return Effect.tapError(spawnGit(cwd, args, options), (failure) =>
      wasKilled(failure) ? clearLocks(cwd, { from, to: Date.now(), withIndex: true }) : Effect.void,
    )
  })

/** Returns the output without its last line feed. Interrupting it sends SIGTERM, at which git removes its locks. */
export const runGit = (
  cwd: string,
  args: ReadonlyArray<string>,
  options: Options = {},
): Effect.Effect<string, Refusal> =>
  Effect.mapError(executeGit(cwd, args, options), ({ message }) => refuse(message))

/** Like `runGit`, but cannot be interrupted. */
export const git = (cwd: string, ...args: ReadonlyArray<string>): Effect.Effect<string, Refusal> =>
  Effect.uninterruptible(runGit(cwd, args))

/** The top folder of the checkout. Git exits with 128 for every fatal error, so its untranslated words decide. */
export const checkoutOf = (cwd: string): Effect.Effect<string, Refusal> =>
  Effect.mapBoth(executeGit(cwd, ["rev-parse", "--show-toplevel"], { env: { LC_ALL: "C" } }), {
    // On Windows git writes forward slashes.
    onSuccess: (top) => resolve(top),
    onFailure: ({ stderr, message }) =>
      refuse(stderr.includes("not a git repository") ? "It is not in a git repository." : message),
  })

/** Splits what `-z` prints. */
export const namesIn = (output: string): ReadonlyArray<string> => output.split("\0").filter(Boolean)

/** Lets `awaitOrphans` find a command whose arguments would not name the worktree. */
export const onBehalfOf = (path: string): ReadonlyArray<string> => ["-c", `c3.worktree=${basename(path)}`]

const orphanPoll = Schedule.spaced("200 millis").pipe(Schedule.upTo(DEADLINE_MS))

/** Git outlives a broker that is killed. This waits for what it still does for a worktree, or with `stop` ends it. */
export const awaitOrphans = (path: string, stop: boolean): Effect.Effect<void, Refusal> =>
  Effect.flatMap(thisSystem.processes, (processes) => {
    const orphans = processes.filter(
      ({ commandLine }) =>
        [SIGNATURE, COPY_SUFFIX, REMOVE.join(" ")].some((mark) => commandLine.includes(mark)) &&
        commandLine.includes(basename(path)),
    )
    if (stop) for (const { pid } of orphans) signalGroup(pid, "SIGTERM")
    return orphans.length > 0
      ? refuse("A git process that c3 started earlier is still running.")
      : Effect.void
  }).pipe(Effect.retry(orphanPoll))

/** Where git keeps a file of its own, such as `MERGE_HEAD`. */
export const gitPath = (cwd: string, name: string): Effect.Effect<string, Refusal> =>
  Effect.map(git(cwd, "rev-parse", "--git-path", name), (path) => resolve(cwd, path))

/** Undefined if git fails, which for many commands just means no. A git that was killed has not answered, and is asked again. */
export const askGit = (cwd: string, ...args: ReadonlyArray<string>): Effect.Effect<string | undefined> =>
  executeGit(cwd, args, {}).pipe(
    Effect.retry({ while: wasKilled, times: 2 }),
    Effect.orElseSucceed(() => undefined),
    Effect.uninterruptible,
  )

export const branchAt = (cwd: string): Effect.Effect<string | undefined> =>
  Effect.map(askGit(cwd, "symbolic-ref", "-q", "HEAD"), (ref) => ref?.replace(/^refs\/heads\//, ""))

export const commitOf = (cwd: string, revision: string): Effect.Effect<string | undefined> =>
  askGit(cwd, "rev-parse", "-q", "--verify", `${revision}^{commit}`)

export const tipOf = (cwd: string, branch: string): Effect.Effect<string | undefined> =>
  commitOf(cwd, `refs/heads/${branch}`)

/** Empty if nothing is uncommitted. It takes no lock, so it never gets in another git's way. */
export const statusOf = (cwd: string): Effect.Effect<string, Refusal> =>
  git(cwd, "--no-optional-locks", "status", "--porcelain", "-unormal")

export const isAncestor = (cwd: string, older: string, newer: string): Effect.Effect<boolean> =>
  Effect.map(askGit(cwd, "merge-base", "--is-ancestor", older, newer), (answer) => answer !== undefined)

/** Arguments that let git commit as c3 where the person has set no identity. */
export const identity = (cwd: string): Effect.Effect<ReadonlyArray<string>> =>
  Effect.map(askGit(cwd, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"), (known) =>
    known ? [] : ["-c", "user.name=c3", "-c", "user.email=c3@localhost"],
  )
