// Whether the broker is running, draining for a restart or closing, and what a restart must wait for.
import type { Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer, type Scope } from "effect"
import type { RouteId } from "../ports/Route.ts"

/** It only moves forward. While draining, intake goes on, and pushes and new cards wait for the next broker. */
export type Phase = "running" | "draining" | "closing"

/** Work that a restart would cut off. */
export interface RestartBlocker {
  /** Where to say so if that happens. */
  readonly route: RouteId | null
  /** Completes "c3 restarted, which cancelled …". */
  readonly what: string
  readonly cancel?: Effect.Effect<void>
}

export class Lifecycle extends Context.Tag("c3/core/Lifecycle")<
  Lifecycle,
  {
    readonly phase: () => Phase
    /** Fails, with the reason, when a restart would lose something or the next broker could not start. */
    readonly canRestart: Effect.Effect<void, Refusal>
    readonly guardRestart: (guard: Effect.Effect<void, Refusal>) => Effect.Effect<void>
    /** Begins the drain. Asking again changes nothing, deadlines included. */
    readonly requestRestart: Effect.Effect<void>
    readonly restartRequested: Effect.Effect<void>
    /** Open it to stop the broker without a drain. */
    readonly stop: Effect.Latch
    readonly close: Effect.Effect<void>
    /** A restart waits for this until the scope closes. */
    readonly blockRestart: (blocker: RestartBlocker) => Effect.Effect<void, never, Scope.Scope>
    readonly blockers: () => ReadonlyArray<RestartBlocker>
  }
>() {
  static readonly layer = Layer.sync(Lifecycle, () => {
    let phase: Phase = "running"
    const requested = Effect.unsafeMakeLatch()
    const blockers = new Set<RestartBlocker>()
    const guards: Array<Effect.Effect<void, Refusal>> = []
    return Lifecycle.of({
      canRestart: Effect.suspend(() => Effect.all(guards, { discard: true })),
      guardRestart: (guard) => Effect.sync(() => void guards.push(guard)),
      phase: () => phase,
      requestRestart: Effect.sync(() => {
        if (phase !== "running") return
        phase = "draining"
        requested.unsafeOpen()
      }),
      restartRequested: requested.await,
      stop: Effect.unsafeMakeLatch(),
      close: Effect.sync(() => void (phase = "closing")),
      blockRestart: (blocker) =>
        Effect.acquireRelease(
          Effect.sync(() => void blockers.add(blocker)),
          () => Effect.sync(() => blockers.delete(blocker)),
        ),
      blockers: () => [...blockers],
    })
  })
}
