// Builds a broker from core's services and a list of features, and starts it.
import type { Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer, Schedule, Scope } from "effect"
import { coreLayer, type CoreServices, type StoreOptions } from "./Core.ts"
import { Commands } from "./runtime/Commands.ts"
import { Endpoints } from "./runtime/Endpoints.ts"
import type { Feature } from "./runtime/Feature.ts"
import { Hooks } from "./runtime/Hooks.ts"
import type { Operation } from "./runtime/Operation.ts"
import { Paths } from "./runtime/Paths.ts"
import { Tools } from "./runtime/Tools.ts"
import { supervise } from "./runtime/Workers.ts"
import { Store } from "./store/Store.ts"

/** The services that some feature needs and no earlier one provides. A list is sound when this is `never`. */
export type Unmet<List, Have = CoreServices | Paths> = List extends readonly [
  Feature<infer Out, infer In>,
  ...infer Rest,
]
  ? Exclude<In, Have> | Unmet<Rest, Have | Out>
  : never

/** Makes operations reachable, each with the services that exist now. */
const register = Effect.fnUntraced(function* (operations: ReadonlyArray<Operation<unknown>>) {
  const [commands, tools, endpoints] = yield* Effect.all([Commands, Tools, Endpoints])
  const services = Context.omit(Scope.Scope)(yield* Effect.context<Scope.Scope>()) as Context.Context<unknown>
  const provided =
    <Args extends Array<unknown>, A, E>(run: (...args: Args) => Effect.Effect<A, E, unknown>) =>
    (...args: Args): Effect.Effect<A, E> =>
      Effect.provide(run(...args), services)
  const withRun = <Face, Args extends Array<never>, A>(
    face: Face & { run(...args: Args): Effect.Effect<A, Refusal, unknown> },
  ) => ({
    ...face,
    run: provided((...args: Args) => face.run(...args)),
  })
  for (const { chatCommands, handlers, subject, shortcut, ...operation } of operations) {
    for (const it of chatCommands) yield* commands.register(withRun(it))
    for (const it of operation.tools) yield* tools.register(withRun(it))
    for (const it of handlers) yield* endpoints.register(withRun(it))
    if (shortcut) yield* commands.addShortcut(provided(shortcut))
    if (subject)
      yield* commands.addSubject({
        commands: subject.commands.map((it) => withRun(it)),
        describe: subject.describe && provided(subject.describe),
        stopSession: subject.stopSession && provided(subject.stopSession),
      })
  }
})

/** Every service and operation, with nothing resumed and no socket open. `Unmet` checks the list's order. */
export const brokerLayer = (
  features: ReadonlyArray<Feature>,
  options: StoreOptions = {},
): Layer.Layer<CoreServices, Refusal, Paths> =>
  Layer.unwrapEffect(
    Effect.map(Paths, (paths) =>
      features.reduce(
        (below, { layer, operations }) =>
          Layer.scopedDiscard(register(operations)).pipe(
            Layer.provideMerge(layer as Layer.Layer<never>),
            Layer.provideMerge(below),
          ),
        coreLayer(paths, features, options),
      ),
    ),
  )

/** It reads whole tables, so it keeps out of the way of the start. */
const FIRST_HOUSEKEEPING = "1 minute"
const housekeepingSchedule = Schedule.spaced("1 hour")

/** Resumes each feature's work in order, and begins retention. Run it on top of `brokerLayer`. */
export const startBroker = Effect.fnUntraced(function* (features: ReadonlyArray<Feature>) {
  const hooks = yield* Hooks
  for (const feature of features) {
    const start = feature.start as Effect.Effect<unknown, never, Scope.Scope>
    const name = `The start of "${feature.title}"`
    // The other features go on while this one is retried.
    yield* Effect.catchAllDefect(start, () => Effect.forkScoped(Effect.interruptible(supervise(name, start))))
  }
  // A blank store knows none of the messages on disk, so their files would look unused.
  if ((yield* Store).inMemory) return
  const housekeeping = Effect.repeat(hooks.emit("housekeeping", undefined), housekeepingSchedule)
  yield* Effect.forkScoped(Effect.delay(housekeeping, FIRST_HOUSEKEEPING))
})

/** The same broker, started. */
export const startedBrokerLayer = (
  features: ReadonlyArray<Feature>,
  options?: StoreOptions,
): Layer.Layer<CoreServices, Refusal, Paths> =>
  Layer.provideMerge(Layer.scopedDiscard(startBroker(features)), brokerLayer(features, options))
