import { Context, Effect, Layer } from "effect"
import type { Button } from "../ports/Content.ts"

/** Whoever can start a session for a route that has messages and no holder. */
export interface StandbyProvider {
  /** Whether it answers for this route, so that no Held notice is needed. It may run inside a transaction. */
  covers(route: number): Effect.Effect<boolean>
  /** Called whenever a covered route is found waiting, so it must be quick and safe to repeat. */
  wake(route: number): Effect.Effect<void>
  /** Offers for the Held notice of a route that it does not cover. */
  buttons(route: number): Effect.Effect<ReadonlyArray<Button>>
  /** Whether it would resume this conversation, so that it must hear of a terminal that opens it. */
  keeps(conversation: string): boolean
}

export class Standby extends Context.Tag("c3/core/Standby")<
  Standby,
  StandbyProvider & { readonly provide: (provider: StandbyProvider) => Effect.Effect<void> }
>() {
  static readonly layer = Layer.sync(Standby, () => {
    let provider: StandbyProvider | undefined
    return Standby.of({
      provide: (next) => Effect.sync(() => void (provider = next)),
      covers: (route) => provider?.covers(route) ?? Effect.succeed(false),
      wake: (route) => provider?.wake(route) ?? Effect.void,
      buttons: (route) => provider?.buttons(route) ?? Effect.succeed([]),
      keeps: (conversation) => provider?.keeps(conversation) ?? false,
    })
  })
}
