import type { Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer, type Scope } from "effect"

/** It only moves forward. While draining, intake goes on, and pushes and new cards wait for the next broker. */
export type Phase = "running" | "draining" | "closing"

/** Work that a restart would cut off. */
export interface Hold {
  /** Where to say so if that happens. */
  readonly route: number | null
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
    readonly close: Effect.Effect<void>
    /** A restart waits for this until the scope closes. */
    readonly hold: (hold: Hold) => Effect.Effect<void, never, Scope.Scope>
    readonly holds: () => ReadonlyArray<Hold>
  }
>() {
  static readonly layer = Layer.sync(Lifecycle, () => {
    let phase: Phase = "running"
    const requested = Effect.unsafeMakeLatch()
    const holds = new Set<Hold>()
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
      close: Effect.sync(() => void (phase = "closing")),
      hold: (hold) =>
        Effect.asVoid(
          Effect.acquireRelease(
            Effect.sync(() => holds.add(hold)),
            () => Effect.sync(() => holds.delete(hold)),
          ),
        ),
      holds: () => [...holds],
    })
  })
}
