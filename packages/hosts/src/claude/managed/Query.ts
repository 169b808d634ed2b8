// Starts the person's own Claude Code, and makes requests of it.
import type { Child, Program } from "@c3/core/ports/Program"
import { crashed, type RunnerError } from "@c3/core/ports/Runner"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect, type Scope } from "effect"
import { argumentsOf, type QueryOptions, variablesOf } from "./Arguments.ts"
import { connect, type HostQuery } from "./StreamJson.ts"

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
  options: QueryOptions,
): Effect.fn.Return<{ readonly query: HostQuery; readonly child: Child }, RunnerError, Scope.Scope> {
  const child = yield* Effect.try({
    try: () => program.spawn(argumentsOf(options), variablesOf(options)),
    catch: crashed,
  })
  const query = connect(child.process.stdin, child.process.stdout, options)
  const close = Effect.sync(() => query.close())
  yield* Effect.addFinalizer(() => close)
  // An orphan may hold its output open.
  yield* Effect.zipRight(child.exited, close).pipe(Effect.interruptible, Effect.forkScoped)
  return { query, child }
})
