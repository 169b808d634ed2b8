// Events for optional observers, and for a module to wake one above it. Required work is called directly.
import { Context, Effect, Layer } from "effect"
import type { Route, RouteId } from "../ports/Route.ts"

/** What features can listen for. Packages add their own events by augmenting this interface.
 * @public */
export interface HookEvents {
  /** The config file changed and is valid. */
  readonly configChanged: void
  /** Something that decides whether this route's inbox can be delivered has changed. */
  readonly routeChanged: { readonly route: RouteId }
  /** Messages can be posted to it again, or at its new address. */
  readonly routeReachable: { readonly route: Route }
  /** The messages posted in this route so far can no longer be edited or tapped. */
  readonly messagesLost: { readonly route: RouteId }
  /** Runs soon after the start and then hourly, for retention. */
  readonly housekeeping: void
}

type Listener<Event> = (event: Event) => Effect.Effect<void>

const make = Effect.sync(() => {
  const listeners = new Map<keyof HookEvents, Array<Listener<never>>>()
  return {
    /** Listeners run in the emitter's fiber, so they must be quick. */
    on: <Name extends keyof HookEvents>(
      name: Name,
      listener: Listener<HookEvents[Name]>,
    ): Effect.Effect<void> => {
      const logCrash = (defect: unknown) => Effect.logError(`A listener for ${name} crashed`, defect)
      const guarded: Listener<never> = (event) => {
        try {
          const work = listener(event)
          // Most listeners have nothing to do for most events, and this runs for each message.
          return work === Effect.void ? work : Effect.catchAllDefect(work, logCrash)
        } catch (defect) {
          return logCrash(defect)
        }
      }
      return Effect.sync(() => listeners.set(name, [...(listeners.get(name) ?? []), guarded]))
    },
    /** A listener that crashes is logged, and stops neither the others nor the emitter. */
    emit: Effect.fnUntraced(function* <Name extends keyof HookEvents>(name: Name, event: HookEvents[Name]) {
      for (const listener of listeners.get(name) ?? []) {
        const work = listener(event as never)
        if (work !== Effect.void) yield* work
      }
    }),
  }
})

export class Hooks extends Context.Tag("c3/core/Hooks")<Hooks, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Hooks, make)
}
