// Runs a loop's check or a setup command, with a time limit and bounded output.
import { cleanEnvironment, makeProgram } from "@c3/agents/Launcher"
import { shellWord } from "@c3/util/Programs"
import { ON_WINDOWS } from "@c3/util/system/Platform"
import type { Environment, ShellCall } from "@c3/util/system/Ports"
import { System } from "@c3/util/system/System"
import { count } from "@c3/util/Text"
import { Duration, Effect, Option } from "effect"
import { delimiter, join } from "node:path"
import type { Wrapper } from "./Confinement.ts"
import { condense, makeOutputLog } from "./FailureCause.ts"

interface ShellRequest {
  readonly command: string
  readonly cwd: string
  readonly seconds: number
  readonly wrapper: Wrapper | undefined
  /** A Python virtual environment to activate. */
  readonly venv?: string | undefined
  readonly onOutput?: (text: string) => void
}

const OUTPUT_KEPT = 6000

const activated = (venv: string): Environment => ({
  VIRTUAL_ENV: venv,
  PATH: [join(venv, ON_WINDOWS ? "Scripts" : "bin"), process.env.PATH].join(delimiter),
})

/** The environment is activated inside the sandbox, whose own programs must not come from the worktree. */
const confined = (wrapper: Wrapper, command: string, venv: string | undefined): ShellCall => {
  const activate = venv
    ? `export VIRTUAL_ENV=${shellWord(venv)} PATH=${shellWord(join(venv, "bin"))}:"$PATH"; `
    : ""
  // One stream keeps the lines in their order.
  return { line: [...wrapper, `exec 2>&1; ${activate}${command}`] }
}

/** `ending` completes a sentence about the command, as in "exited with code 1". All that it started is ended. */
export const runShell = Effect.fnUntraced(function* ({
  command,
  cwd,
  seconds,
  wrapper,
  venv,
  onOutput,
}: ShellRequest) {
  const inherited = cleanEnvironment(process.env)
  const { line, env } = wrapper ? confined(wrapper, command, venv) : (yield* System).shell(command, inherited)
  const [path, ...args] = line
  const shell = yield* makeProgram({
    path,
    cwd,
    env: { ...inherited, ...(venv && !wrapper && activated(venv)), ...env },
  })
  const { process: child, exited } = shell.spawn(args)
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
