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
  /** Makes this machine the route's holder. If it is in use, this waits for an operator's tap, or with `ifFree` refuses. */
  acquire(route: RouteId, ifFree: boolean): Effect.Effect<void, Refusal>
  /** Delivery has found no session for a route that is held elsewhere. */
  wake(route: RouteId): Effect.Effect<void>
  /** Has the hub, which has the speech keys, transcribe a recording again. */
  transcribe?(fileId: string): Effect.Effect<string, Refusal>
  /** Stores an arrival that is another machine's, and returns whether it did. */
  divert?(arrival: Arrival): Effect.Effect<boolean, never, Transaction>
  /** Passes on a command that is another machine's. Otherwise it returns the line to run here. */
  forward?(route: RouteId, message: Message): Effect.Effect<string | { readonly answer?: Content }, Refusal>
}

/** A terminal, an agent or a task, as its machine last described it. */
export interface RemoteWork {
  readonly machine: string
  readonly kind: "terminal" | "agent" | "task"
  /** A terminal's key, an agent's route, or a task's number. */
  readonly key: string
  /** A terminal's folder, an agent's topic, or such as "Task #6 (web)". */
  readonly name: string
  /** A terminal's host, an agent's name, or the start of a task's goal. */
  readonly detail: string
  readonly state: "waiting" | "working" | "finished" | "idle"
  /** A word more, such as "failed" or "queued". */
  readonly note?: string | undefined
  /** When it began to wait, or finished. */
  readonly since?: number | undefined
  /** Null for a terminal that is not attached. */
  readonly route: RouteId | null
  /** Its card, or its result. */
  readonly messageId?: number | undefined
  /** For a button that attaches the terminal. */
  readonly version?: string | undefined
}

/** What a hub knows of its members. */
interface Members {
  readonly ownName: string
  /** Of those that are connected. */
  readonly work: ReadonlyArray<RemoteWork>
  readonly away: ReadonlyArray<string>
}

const make = Effect.sync(() => {
  let relay: Relay | undefined
  let members: Members | undefined
  return {
    /** Only the machines feature calls it. */
    set: (given: Relay | undefined): void => void (relay = given),
    setMembers: (given: Members | undefined): void => void (members = given),
    /** Undefined unless this is a hub. */
    members: (): Members | undefined => members,
    relay: (): Relay | undefined => relay,
    holderOf: (route: RouteId): string | undefined => relay?.holderOf(route),
    /** Call it before a session is attached to a route, or an agent bound to one. */
    acquire: (route: RouteId, ifFree = false): Effect.Effect<void, Refusal> =>
      Effect.suspend(() =>
        relay?.holderOf(route) === undefined ? Effect.void : relay.acquire(route, ifFree),
      ),
  }
})

export class OtherMachines extends Context.Tag("c3/core/OtherMachines")<
  OtherMachines,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(OtherMachines, make)
}
