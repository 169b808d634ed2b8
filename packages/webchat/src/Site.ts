// Keeps the server in step with the config. While the channel is off, the server's code is not loaded.
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Duration, Effect, Either, Exit, Fiber, FiberSet, Layer, Scope } from "effect"
import type { ServerNeeds } from "./server/Requests.ts"
import type { Listening } from "./server/Server.ts"
import { HOME, webSection } from "./Settings.ts"

const OFF = "The web chat is off. To turn it on, run: c3 setup --web"
/** For a port that is taken, or a tailnet address that is not up yet. */
const RETRY_AFTER = Duration.seconds(10)

const make = Effect.gen(function* () {
  const config = yield* Config
  const hooks = yield* Hooks
  const routes = yield* Routes
  const needs = yield* Effect.context<ServerNeeds>()
  const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1)
  let state: Either.Either<Listening, Refusal> = Either.left(refuse(OFF))
  let scope = yield* Scope.make()
  let applied: string | undefined
  yield* Effect.addFinalizer(() => Scope.close(scope, Exit.void))

  const isOn = (): boolean => config.read(webSection) !== undefined

  const follow = Effect.gen(function* () {
    const settings = config.read(webSection)
    const wanted = JSON.stringify(settings)
    if (wanted === applied && (!settings || (Either.isRight(state) && !(yield* state.right.isStale)))) return
    yield* Scope.close(scope, Exit.void)
    scope = yield* Scope.make()
    state = Either.left(refuse(OFF))
    if (settings) {
      yield* routes.ensure(HOME)
      const { listen } = yield* Effect.promise(() => import("./server/Server.ts"))
      state = yield* listen(settings).pipe(Scope.extend(scope), Effect.provide(needs), Effect.either)
      if (Either.isLeft(state) && wanted !== applied) yield* Effect.logWarning(state.left.message)
    }
    applied = wanted
  }).pipe(exclusively)

  const worker = yield* makeWorkers("The server of the", (): Effect.Effect<Next> =>
    Effect.map(follow, () => (isOn() && Either.isLeft(state) ? RETRY_AFTER : "idle")),
  )
  const wake = Effect.suspend(() => (isOn() || applied ? worker.wake("web chat") : Effect.void))
  for (const event of ["configChanged", "housekeeping"] as const) yield* hooks.on(event, () => wake)

  // In a fiber of its own, so that a caller who hangs up leaves no server half started.
  const fork = yield* FiberSet.makeRuntime()
  const settled = Effect.suspend(() => Fiber.await(fork(follow)))
  return {
    isOn,
    /** Waits for the first attempt to listen, so that a broker that reports ready has its port open. */
    start: Effect.when(Effect.zipRight(wake, settled), isOn),
    /** Waits for a start that is in flight. The refusal says why it does not listen, and the fix. */
    listening: Effect.flatMap(settled, () => state),
  }
})

export class Site extends Context.Tag("c3/webchat/Site")<Site, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Site, make)
}
