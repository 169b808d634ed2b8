// Finds the runners of this build and of the config, and their programs on this machine.
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import type { Program } from "@c3/core/ports/Program"
import { type Runner, RunnerError, runnerError } from "@c3/core/ports/Runner"
import { sameName } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { expandHome, isDirectory } from "@c3/util/Folders"
import { findProgram } from "@c3/util/Programs"
import { refuse } from "@c3/util/Refusal"
import { Context, Duration, Effect, Layer, type Scope } from "effect"
import { existsSync } from "node:fs"
import { basename, dirname, isAbsolute } from "node:path"
import type { Agent, Login } from "./Api.ts"
import { cleanEnvironment, makeProgram } from "./Launcher.ts"
import { agentsSection } from "./Settings.ts"

const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD)$/i
const HOST_WAIT = Duration.seconds(20)
const MODELS_SHOWN = 20

const make = Effect.fnUntraced(function* (
  builtIn: ReadonlyArray<Runner>,
  configured: (name: string) => Runner | undefined,
) {
  const config = yield* Config
  const paths = yield* Paths
  /** Asking a host takes seconds, so a model that it has accepted is not asked about again. */
  const knownModels = new Set<string>()
  /** Only a success is kept, so that installing what was missing needs no restart. */
  const withSandbox = new Set<string>()

  yield* (yield* Secrets).addSource(() =>
    Object.values(config.read(agentsSection).runners).flatMap(({ env = {} }) =>
      Object.entries(env).flatMap(([name, value]) => (SECRET_NAME.test(name) ? value : [])),
    ),
  )

  const all = (): ReadonlyArray<Runner> => [
    ...builtIn,
    ...Object.entries(config.read(agentsSection).runners).flatMap(([name, { command }]) =>
      command === undefined || builtIn.some((it) => it.name === name) ? [] : (configured(name) ?? []),
    ),
  ]
  const find = (name: string): Runner | undefined =>
    all().find((it) => [it.name, it.label].some((known) => sameName(known, name)))

  const locate = Effect.fnUntraced(function* (runner: Runner, cwd: string) {
    const settings = config.read(agentsSection).runners[runner.name]
    const [name = "", ...leading] = [settings?.command ?? runner.program].flat()
    const env = {
      ...cleanEnvironment(process.env, runner.loginVariables),
      ...pinnedEnvironment(paths),
      ...settings?.env,
    }
    const given = expandHome(name)
    const path = findProgram(
      isAbsolute(given) ? basename(given) : given,
      isAbsolute(given) ? { PATH: dirname(given) } : env,
    )
    if (path === undefined)
      return yield* runnerError(
        "missing",
        `${runner.label} is not installed: c3 found no program "${name}". ${runner.install}\n` +
          `If it is installed, put its full path in agents.runners.${runner.name}.command in c3's config.`,
      )
    if (!isDirectory(cwd))
      return yield* runnerError(
        "missing",
        `${cwd} ${existsSync(cwd) ? "is not a directory" : "no longer exists"}. Choose another with /cwd.`,
      )
    return { path, cwd, env, leading }
  })

  const installed = Effect.suspend(() => Effect.filter(all(), (it) => Effect.isSuccess(locate(it, "/"))))
  const program = (runner: Runner, cwd: string): Effect.Effect<Program, RunnerError, Scope.Scope> =>
    Effect.flatMap(locate(runner, cwd), ({ leading, ...found }) => makeProgram(found, leading))

  const loginOf = (runner: Runner): Effect.Effect<Login> => {
    const { name, label, checkLogin } = runner
    const login = (state: Login["state"], detail: string): Login => ({ runner: name, label, state, detail })
    if (!checkLogin) return Effect.succeed(login("unknown", "It has no way to check its login."))
    return Effect.scoped(Effect.flatMap(program(runner, "/"), checkLogin)).pipe(
      Effect.match({
        onSuccess: (how) => login("ok", how),
        onFailure: ({ message }) => login("failed", message),
      }),
      Effect.timeout(HOST_WAIT),
      Effect.orElseSucceed(() => login("unknown", "It did not answer in time.")),
    )
  }

  const askForSandbox = (runner: Runner): Effect.Effect<string | undefined> => {
    const { label, checkSandbox } = runner
    if (!checkSandbox) return Effect.succeed(`${label} has no sandbox that c3 can use.`)
    return Effect.scoped(Effect.flatMap(program(runner, "/"), checkSandbox)).pipe(
      Effect.match({ onSuccess: () => undefined, onFailure: ({ message }) => message }),
      Effect.timeout(HOST_WAIT),
      Effect.orElseSucceed(() => `${label} did not say in time whether its sandbox works.`),
    )
  }

  const sandboxProblem = Effect.fnUntraced(function* (runner: Runner) {
    if (withSandbox.has(runner.name)) return undefined
    const problem = yield* askForSandbox(runner)
    if (problem === undefined) withSandbox.add(runner.name)
    return problem
  })

  return {
    find,
    /** Why its commands cannot run in a sandbox here, with what to install. Undefined if they can. */
    sandboxProblem,
    installed,
    /** `leading` are the arguments from the config, which come first. */
    locate,
    program,
    /** Asks each installed runner for its login, in the environment that its agents get. */
    logins: Effect.flatMap(installed, Effect.forEach(loginOf, { concurrency: "unbounded" })),
    /** With no name, the configured default or else the first that is installed. */
    choose: Effect.fnUntraced(function* (given: string | undefined) {
      const name = given ?? config.read(agentsSection).runner
      const runner = name === undefined ? ((yield* installed)[0] ?? all()[0]) : find(name)
      const names = all().map((it) => it.name)
      return runner ?? (yield* refuse(`There is no runner "${name}". Choose from: ${names.join(", ")}.`))
    }),
    /** A host that cannot list its models is left to refuse the name itself. */
    checkModel: Effect.fnUntraced(function* ({ runner: name, cwd, model }: Agent) {
      const runner = find(name)
      if (model === null || !runner?.models || knownModels.has(`${name} ${model}`)) return
      const models = yield* Effect.scoped(Effect.flatMap(program(runner, cwd), runner.models)).pipe(
        Effect.timeout(HOST_WAIT),
        Effect.orElseSucceed(() => undefined),
      )
      if (!models) return
      if (models.accepts(model)) return void knownModels.add(`${name} ${model}`)
      const names = new Set(["default", ...models.listed.slice(0, MODELS_SHOWN).map(({ id }) => id)])
      return yield* refuse(`${runner.label} has no model "${model}". Choose from: ${[...names].join(", ")}.`)
    }),
  }
})

export class Runners extends Context.Tag("c3/agents/Runners")<
  Runners,
  Effect.Effect.Success<ReturnType<typeof make>>
>() {
  static readonly layer = (...args: Parameters<typeof make>) => Layer.effect(Runners, make(...args))
}
