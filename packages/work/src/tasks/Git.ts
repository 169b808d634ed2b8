// Runs git with nobody at the keyboard.
import { cleanEnvironment } from "@c3/agents/Launcher"
import { ps } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Schedule } from "effect"
import { spawn } from "node:child_process"
import { resolve } from "node:path"
import { stripVTControlCharacters } from "node:util"

/** Tells c3's own git processes from the person's. */
const SIGNATURE = "c3.unattended=true"

/** A hook in a worktree can be a file that the agent edited. Merge runs the checkout's own hooks itself. */
const UNATTENDED = [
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
const DEADLINE_MS = 10 * 60_000
const KILL_AFTER_MS = 5000
const MAX_OUTPUT = 20 * 2 ** 20
/** Of each end of an error. Git gives its reason first, and a hook last. */
const ERROR_KEPT = 800

/** Git removes its locks at SIGTERM. Windows has no process groups. */
const signalGroup = (pid: number | undefined, signal: NodeJS.Signals): void => {
  try {
    if (pid) process.kill(process.platform === "win32" ? pid : -pid, signal)
  } catch {
    // It has ended.
  }
}

interface Options {
  readonly input?: string
  readonly env?: Readonly<Record<string, string>>
}

/**
 * Gives the output without its last line feed. Git has a process group of its own, so Ctrl-C on the broker does not
 * reach it. Interrupting this ends git and waits for that.
 */
export const runGit = (
  cwd: string,
  args: ReadonlyArray<string>,
  { input, env }: Options = {},
): Effect.Effect<string, Refusal> =>
  Effect.async<string, Refusal>((resume) => {
    const inherited = Object.entries(cleanEnvironment(process.env)).filter(([name]) => !REDIRECTS.test(name))
    const child = spawn("git", ["-C", cwd, ...UNATTENDED, ...args], {
      env: { ...Object.fromEntries(inherited), GIT_TERMINAL_PROMPT: "0", ...env },
      detached: process.platform !== "win32",
      windowsHide: true,
    })
    const chunks: Array<Buffer> = []
    let bytes = 0
    let said = ""
    let problem: string | undefined
    const timers = [setTimeout(() => stop("It did not finish within 10 minutes."), DEADLINE_MS)]
    const stop = (why: string): void => {
      if (problem !== undefined) return
      problem = why
      signalGroup(child.pid, "SIGTERM")
      timers.push(setTimeout(() => signalGroup(child.pid, "SIGKILL"), KILL_AFTER_MS))
    }
    child.stdout.on("data", (chunk: Buffer) =>
      (bytes += chunk.length) > MAX_OUTPUT ? stop("Git printed over 20 MB.") : chunks.push(chunk),
    )
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      said += text
      if (said.length > 2 * ERROR_KEPT) said = `${said.slice(0, ERROR_KEPT)}…${said.slice(-ERROR_KEPT)}`
    })
    child.stdin.on("error", () => {}).end(input)
    child.on("error", ({ code, message }: NodeJS.ErrnoException) => {
      problem = code === "ENOENT" ? "git is not installed." : message
    })
    // What a hook left running may hold its standard error open for ever.
    child.on("exit", () => timers.push(setTimeout(() => child.stderr.destroy(), 1000)))
    const closed = new Promise<void>((done) =>
      child.on("close", (code, signal) => {
        timers.forEach(clearTimeout)
        done()
        if (code === 0 && problem === undefined)
          return resume(Effect.succeed(Buffer.concat(chunks).toString().replace(/\n$/, "")))
        const ending = signal ? `It was ended by ${signal}.` : `It exited with code ${code}.`
        resume(refuse(problem ?? (stripVTControlCharacters(said).trim() || ending)))
      }),
    )
    return Effect.promise(() => (stop("It was stopped."), closed))
  })

/** Never cut short. */
export const git = (cwd: string, ...args: ReadonlyArray<string>): Effect.Effect<string, Refusal> =>
  Effect.uninterruptible(runGit(cwd, args))

/** Splits what `-z` prints. */
export const namesIn = (output: string): ReadonlyArray<string> => output.split("\0").filter(Boolean)

/** Lets `awaitOrphans` find a command whose arguments would not name the branch. */
export const onBehalfOf = (branch: string): ReadonlyArray<string> => ["-c", `c3.branch=${branch}`]

const orphanPoll = Schedule.spaced("200 millis").pipe(Schedule.upTo(DEADLINE_MS))

/** Git outlives a broker that is killed. This waits for what it still does for a branch, or with `stop` ends it. */
export const awaitOrphans = (branch: string, stop: boolean): Effect.Effect<void, Refusal> =>
  Effect.flatMap(ps("-A", "-ww", "-o", "pid=", "-o", "args="), (listing) => {
    const orphans = listing.split("\n").filter((line) => line.includes(SIGNATURE) && line.includes(branch))
    if (stop) for (const line of orphans) signalGroup(Number.parseInt(line), "SIGTERM")
    return orphans.length > 0
      ? refuse("A git process that c3 started earlier is still running.")
      : Effect.void
  }).pipe(Effect.retry(orphanPoll))

/** Where git keeps a file of its own, such as `MERGE_HEAD`. */
export const gitPath = (cwd: string, name: string): Effect.Effect<string, Refusal> =>
  Effect.map(git(cwd, "rev-parse", "--git-path", name), (path) => resolve(cwd, path))

/** For a question whose answer may be no. */
export const askGit = (cwd: string, ...args: ReadonlyArray<string>): Effect.Effect<string | undefined> =>
  Effect.orElseSucceed(git(cwd, ...args), () => undefined)

export const branchAt = (cwd: string): Effect.Effect<string | undefined> =>
  Effect.map(askGit(cwd, "symbolic-ref", "-q", "HEAD"), (ref) => ref?.replace(/^refs\/heads\//, ""))

export const commitOf = (cwd: string, revision: string): Effect.Effect<string | undefined> =>
  askGit(cwd, "rev-parse", "-q", "--verify", `${revision}^{commit}`)

export const isAncestor = (cwd: string, older: string, newer: string): Effect.Effect<boolean> =>
  Effect.isSuccess(git(cwd, "merge-base", "--is-ancestor", older, newer))

/** Arguments that let git commit as c3 where the person has set no identity. */
export const identity = (cwd: string): Effect.Effect<ReadonlyArray<string>> =>
  Effect.map(askGit(cwd, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"), (known) =>
    known ? [] : ["-c", "user.name=c3", "-c", "user.email=c3@localhost"],
  )
