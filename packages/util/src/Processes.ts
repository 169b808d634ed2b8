// Runs programs to their end.
import { Data, Effect } from "effect"
import type { ChildProcess, SpawnOptions } from "node:child_process"
import { basename } from "node:path"
import { stripVTControlCharacters } from "node:util"
import { refuse, type Refusal } from "./Refusal.ts"
import { signalChild, startProcess } from "./system/Spawn.ts"
import { age, preview } from "./Text.ts"

export interface Output {
  readonly stdout: Buffer
  readonly stderr: string
}

/** The message is what the program wrote to standard error, or else how it ended. */
export class ProgramFailed extends Data.TaggedError("ProgramFailed")<
  Output & {
    readonly reason: "missing" | "unstartable" | "timeout" | "overflow" | "exit"
    /** Null if it never started, or a signal ended it. */
    readonly exitCode: number | null
    readonly message: string
  }
> {}

export type CommandLine = readonly [program: string, ...args: Array<string>]

export interface RunOptions extends Pick<SpawnOptions, "cwd" | "env"> {
  /** In milliseconds. It may be `Infinity`. */
  readonly timeout?: number | undefined
  /** Standard input is closed after it. */
  readonly input?: Uint8Array | string | undefined
  /** In bytes. A program that prints more is stopped. */
  readonly maxOutput?: number
  /** How many characters are kept of each end of standard error. */
  readonly stderrKept?: number
  /** Gives it a process group, which Ctrl-C does not reach and which is stopped as a whole. */
  readonly ownGroup?: boolean
  readonly killSignal?: NodeJS.Signals
  /** Once it prints this, the program is stopped and has succeeded. */
  readonly until?: string
}

const KILL_AFTER_MS = 5000

/**
 * Runs a program to its end. Interrupting this stops the program and waits for that. The timers are real ones, as
 * the program is. @effect/platform's Command is not used: it takes every child off the terminal, waits for ever for
 * one that ignores SIGTERM, cannot hide a window on Windows, and has no limit on time or output.
 */
export const execute = (
  [program, ...args]: CommandLine,
  options: RunOptions = {},
): Effect.Effect<Output, ProgramFailed> =>
  Effect.async((resume) => {
    const { cwd, env, input, ownGroup = false, until, killSignal = "SIGTERM" } = options
    const { timeout = 30_000, maxOutput = 2 ** 24, stderrKept = 800 } = options
    let child: ChildProcess
    try {
      child = startProcess(program, args, { cwd, env, detached: ownGroup })
    } catch (error) {
      // Some failures are thrown, such as an argument that the system cannot pass.
      const nothing = { stdout: Buffer.alloc(0), stderr: "", exitCode: null }
      return resume(
        new ProgramFailed({ ...nothing, reason: "unstartable", message: (error as Error).message }),
      )
    }
    const chunks: Array<Buffer> = []
    let [bytes, stderr] = [0, ""]
    let stopped: readonly [reason: ProgramFailed["reason"] | "done", message?: string] | undefined
    const kill = (signal: NodeJS.Signals): void => {
      signalChild(child, signal, ownGroup)
      // A descendant that no signal reaches may hold the pipe open.
      if (!ownGroup || signal === "SIGKILL") child.stdout?.destroy()
    }
    const stop = (...why: NonNullable<typeof stopped>): void => {
      if (stopped) return
      stopped = why
      kill(killSignal)
      timers.push(setTimeout(kill, KILL_AFTER_MS, "SIGKILL"))
    }
    const timers =
      timeout === Infinity
        ? []
        : [setTimeout(stop, timeout, "timeout", `It did not finish within ${age(timeout)}.`)]
    child.stdout?.on("data", (chunk: Buffer) => {
      if ((bytes += chunk.length) > maxOutput) stop("overflow", `It printed over ${maxOutput / 2 ** 20} MB.`)
      else if (chunks.push(chunk) && until && Buffer.concat(chunks).includes(until)) stop("done")
    })
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      stderr += text
      if (stderr.length > 2 * stderrKept)
        stderr = `${stderr.slice(0, stderrKept)}…${stderr.slice(-stderrKept)}`
    })
    // A program may exit without reading its input.
    child.stdin?.on("error", () => {}).end(input)
    child.on("error", ({ code, message }: NodeJS.ErrnoException) => {
      stopped ??= code === "ENOENT" ? ["missing", `${program} is not installed.`] : ["unstartable", message]
    })
    // What the program left running may hold its standard error open for ever.
    child.on("exit", () => timers.push(setTimeout(() => child.stderr?.destroy(), 1000)))
    const closed = new Promise<void>((done) =>
      child.on("close", (code, signal) => {
        timers.forEach(clearTimeout)
        done()
        const output = { stdout: Buffer.concat(chunks), stderr }
        const ending = signal ? `It was ended by ${signal}.` : `It exited with code ${code}.`
        const [reason, message = stripVTControlCharacters(stderr).trim() || ending] = stopped ?? [
          code === 0 && !until ? "done" : "exit",
        ]
        const exitCode = child.pid === undefined ? null : code
        resume(
          reason === "done"
            ? Effect.succeed(output)
            : new ProgramFailed({ ...output, reason, exitCode, message }),
        )
      }),
    )
    return Effect.promise(() => (stop("done"), closed))
  })

/** Returns what the program printed. The refusal names the command, for callers that only report a failure. */
export const runProgram = (line: CommandLine, options?: RunOptions): Effect.Effect<string, Refusal> =>
  Effect.mapBoth(execute(line, options), {
    onSuccess: ({ stdout }) => stdout.toString(),
    onFailure: ({ reason, stdout, stderr, message }) => {
      const said = (reason === "exit" && !stderr && stdout.toString()) || message
      return refuse(`\`${line.with(0, basename(line[0])).join(" ")}\` failed: ${preview(said, 400)}`)
    },
  })

export const isAlive = (pid: number): boolean => {
  try {
    return pid > 0 && process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM"
  }
}
