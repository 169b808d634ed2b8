// The points at which core hands work to another machine. With one machine none of them is in use.
import type { Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer } from "effect"
import type { Arrival } from "../ports/Channel.ts"
import type { Content } from "../ports/Content.ts"
import type { Message } from "../ports/Message.ts"
import type { RouteId } from "../ports/Route.ts"
import type { Transaction } from "../store/Transaction.ts"

/** What a hub or a member adds. */
export interface Relay {
  /** The name of the other machine that holds the route, if one does. No session here may claim it. */
  holderOf(route: RouteId): string | undefined
  /** Makes this machine the route's holder. It may wait for an operator's tap, unless one has `asked` for it. */
  acquire(route: RouteId, asked: boolean): Effect.Effect<void, Refusal>
  /** Delivery has found no session for a route that is held elsewhere. */
  wake(route: RouteId): Effect.Effect<void>
  /** Stores an arrival that is another machine's, and returns whether it did. */
  divert?(arrival: Arrival): Effect.Effect<boolean, never, Transaction>
  /** Passes on a command that is another machine's. Otherwise it returns the line to run here. */
  forward?(route: RouteId, message: Message): Effect.Effect<string | { readonly answer?: Content }, Refusal>
}

const make = Effect.sync(() => {
  let relay: Relay | undefined
  return {
    /** Only the machines feature calls it. */
    set: (given: Relay | undefined): void => void (relay = given),
    relay: (): Relay | undefined => relay,
    holderOf: (route: RouteId): string | undefined => relay?.holderOf(route),
    /** Call it before a session is attached to a route, or an agent bound to one. */
    acquire: (route: RouteId, asked: boolean): Effect.Effect<void, Refusal> =>
      Effect.suspend(() =>
        relay?.holderOf(route) === undefined ? Effect.void : relay.acquire(route, asked),
      ),
  }
})

export class OtherMachines extends Context.Tag("c3/core/OtherMachines")<
  OtherMachines,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(OtherMachines, make)
}
