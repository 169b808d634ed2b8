// Runs a loop's check or a setup command, with a time limit and bounded output.
import { cleanEnvironment, makeProgram } from "@c3/agents/Launcher"
import { ON_WINDOWS } from "@c3/util/Programs"
import { count } from "@c3/util/Text"
import { Duration, Effect, Option } from "effect"
import type { Wrapper } from "./Confinement.ts"
import { condense, makeOutputLog } from "./FailureCause.ts"

interface ShellRequest {
  readonly command: string
  readonly cwd: string
  readonly seconds: number
  readonly wrapper: Wrapper | undefined
  readonly onOutput?: (text: string) => void
}

const OUTPUT_KEPT = 6000

/** `ending` completes a sentence about the command, as in "exited with code 1". All that it started is ended. */
export const runShell = Effect.fnUntraced(function* ({
  command,
  cwd,
  seconds,
  wrapper,
  onOutput,
}: ShellRequest) {
  const [path, ...leading] = wrapper ?? ([ON_WINDOWS ? "sh" : "/bin/sh", "-c"] as const)
  const shell = yield* makeProgram({ path, cwd, env: cleanEnvironment(process.env) }, leading)
  // One stream keeps the lines in their order.
  const { process: child, exited } = shell.spawn([`exec 2>&1; ${command}`])
  const log = makeOutputLog()
  const keep = (text: string): void => (log.add(text), onOutput?.(text))
  child.stdin.end()
  child.stdout.setEncoding("utf8").on("data", keep).resume()
  child.stderr.on("data", keep)
  const ending = Option.match(yield* Effect.timeoutOption(exited, Duration.seconds(seconds)), {
    onNone: () => `timed out after ${count(seconds, "second")}, and was killed`,
    onSome: (how) => how.replace(/^it |:[^]*/g, ""),
  })
  return {
    passed: child.exitCode === 0,
    output: condense(log.text().replaceAll(`file://${cwd}/`, "./").replaceAll(`${cwd}/`, "./"), OUTPUT_KEPT),
    ending,
  }
}, Effect.scoped)
