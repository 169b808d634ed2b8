// Runs one shell command to its end, and then ends whatever it left running.
import { cleanEnvironment, makeProgram } from "@c3/agents/Launcher"
import { System } from "@c3/util/system/System"
import { age } from "@c3/util/Text"
import { Duration, Effect, Record } from "effect"
import type { Output } from "./Output.ts"

const MAX_PRINTED = 100 * 2 ** 20
const UNATTENDED = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_TERMINAL_PROMPT: "0",
  GIT_EDITOR: ":",
}

export interface Ending {
  readonly mark: "✅" | "❌" | "⏹"
  readonly text: string
}

const NO_BASH: Ending = { mark: "❌", text: "It needs bash. Install Git for Windows, which has it" }

interface Request {
  readonly command: string
  readonly cwd: string
  readonly limit: Duration.Duration
  /** No variable that holds one of these is passed on. */
  readonly secrets: ReadonlyArray<string>
  readonly output: Output
  readonly stopped: Effect.Effect<void>
}

/** It returns only once all its processes have ended. They also end if the broker is killed. */
export const runShell = Effect.fnUntraced(function* ({
  command,
  cwd,
  limit,
  secrets,
  output,
  stopped,
}: Request) {
  const inherited = Record.filter(
    cleanEnvironment(process.env),
    (value) => !secrets.some((it) => value.includes(it)),
  )
  const bash = (yield* System).bash(command, inherited)
  if (!bash) return NO_BASH
  const [path, ...args] = bash.line
  const shell = yield* makeProgram({ path, cwd, env: { ...inherited, ...UNATTENDED, ...bash.env } })
  const { process: child, exited } = shell.spawn(args)
  const flooded = Effect.unsafeMakeLatch()
  child.stdout
    .on("data", (chunk: Buffer) => {
      if (output.add(chunk) <= MAX_PRINTED) return
      child.stdout.pause()
      flooded.unsafeOpen()
    })
    .resume()

  const endingOf = (how: string): Ending => {
    if (child.exitCode === 0) return { mark: "✅", text: "Done" }
    if (child.pid === undefined) return { mark: "❌", text: `It could not start: ${how}` }
    return {
      mark: "❌",
      text: child.signalCode ? `Ended by ${child.signalCode}` : `Failed with exit code ${child.exitCode}`,
    }
  }
  const stopAt = (event: Effect.Effect<unknown>, text: string) =>
    Effect.as<Ending>({ mark: "⏹", text })(event)
  return yield* Effect.raceAll([
    Effect.map(exited, endingOf),
    stopAt(stopped, "Stopped"),
    stopAt(Effect.sleep(limit), `Stopped at its time limit of ${age(Duration.toMillis(limit))}`),
    stopAt(flooded.await, "Stopped, as it printed over 100 MB"),
  ])
}, Effect.scoped)
