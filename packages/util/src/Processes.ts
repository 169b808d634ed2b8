import { Effect } from "effect"
import { execFile, type ExecFileOptions } from "node:child_process"
import { basename } from "node:path"
import { refuse, type Refusal } from "./Refusal.ts"
import { preview } from "./Text.ts"

export const isAlive = (pid: number): boolean => {
  try {
    return pid > 0 && process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM"
  }
}

/** Runs a program to its end, with no shell, and gives what it printed. */
export const runProgram = (
  [program, ...args]: readonly [string, ...Array<string>],
  options: ExecFileOptions = {},
): Effect.Effect<string, Refusal> =>
  Effect.async((resume, signal) => {
    execFile(
      program,
      args,
      { timeout: 30_000, ...options, signal, encoding: "utf8" },
      (error, stdout, stderr) =>
        resume(
          error
            ? refuse(
                `\`${[basename(program), ...args].join(" ")}\` failed: ${preview(stderr || stdout || error.message, 400)}`,
              )
            : Effect.succeed(stdout),
        ),
    ).stdin?.end()
  })

/** What `ps` prints, or nothing where there is no `ps` or no such process. */
export const ps = (...args: ReadonlyArray<string>): Effect.Effect<string> =>
  Effect.orElseSucceed(runProgram(["ps", ...args], { maxBuffer: 2 ** 24 }), () => "")

/** A process's parent, grandparent and so on. */
export const ancestorPids = (pid: number): Effect.Effect<ReadonlyArray<number>> =>
  Effect.map(ps("-A", "-o", "pid=", "-o", "ppid="), (listing) => {
    const parents = new Map(
      Array.from(listing.matchAll(/(\d+)\s+(\d+)/g), ([, child, parent]) => [Number(child), Number(parent)]),
    )
    const ancestors = new Set<number>()
    for (let at = parents.get(pid); at && !ancestors.has(at); at = parents.get(at)) ancestors.add(at)
    return [...ancestors]
  })
