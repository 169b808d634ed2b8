// Loads the Claude Agent SDK, and starts the person's own Claude Code through it.
import type { Options, Query, SDKUserMessage } from "@anthropic-ai/claude-agent-sdk"
import type { Child, Program } from "@c3/core/ports/Program"
import { crashed, RunnerError, runnerError } from "@c3/core/ports/Runner"
import { homeOf } from "@c3/util/Files"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect, type Scope } from "effect"
import { join } from "node:path"

type Sdk = typeof import("@anthropic-ai/claude-agent-sdk")

/** It is optional, large and not in the bundle, so only a broker that runs Claude Code loads it. */
export const loadSdk: Effect.Effect<Sdk, RunnerError> = Effect.tryPromise({
  try: () => import("@anthropic-ai/claude-agent-sdk"),
  catch: () =>
    runnerError(
      "missing",
      "c3 was installed without the Claude Agent SDK. Install c3 again with npm's --include=optional, and restart it.",
    ),
})

/** The SDK has these requests without declaring them. */
export interface HostQuery extends Query {
  getSettings(): Promise<unknown>
  listPermissionRules(): Promise<unknown>
}

export const configFolder = (env: Program["env"]): string =>
  env.CLAUDE_CONFIG_DIR || join(homeOf(env), ".claude")

export const ANSWER_WAIT = Duration.seconds(10)

/** A request that c3 can do without. Undefined if it fails or takes too long. */
export const optional = <A>(request: () => Promise<A>): Effect.Effect<A | undefined> =>
  Effect.tryPromise(request).pipe(
    Effect.timeout(ANSWER_WAIT),
    Effect.orElseSucceed(() => undefined),
  )

/** A request that the person has asked for. */
export const request = <A>(call: () => Promise<A>): Effect.Effect<A, Refusal> =>
  Effect.tryPromise({ try: call, catch: (error) => refuse(`Claude Code refused: ${crashed(error).message}`) })

export const openQuery = Effect.fnUntraced(function* (
  program: Program,
  prompt: AsyncIterable<SDKUserMessage>,
  own: Options,
): Effect.fn.Return<
  { readonly query: HostQuery; readonly child: () => Child | undefined },
  RunnerError,
  Scope.Scope
> {
  const sdk = yield* loadSdk
  let child: Child | undefined
  const options: Options = {
    ...own,
    cwd: program.cwd,
    env: { ...program.env, ...own.env },
    pathToClaudeCodeExecutable: program.path,
    // They hold no secret, and older versions can take them in no other way.
    settingsDelivery: "argv",
    // For a script, the SDK puts its path among the arguments of an interpreter.
    spawnClaudeCodeProcess: ({ args, env }) =>
      (child = program.spawn(args.slice(args.indexOf(program.path) + 1), env)).process,
  }
  const query = yield* Effect.acquireRelease(
    Effect.try({ try: () => sdk.query({ prompt, options }) as HostQuery, catch: crashed }),
    (it) => Effect.sync(() => it.close()),
  )
  return { query, child: () => child }
})
