// What core knows of a session, as everyone else may read it. Only `Sessions` changes it.
import { Data, type Effect, Schema } from "effect"
import type { Facts } from "./Facts.ts"
import { RouteId } from "./Route.ts"
import type { Session, SessionEvent, SessionInfo } from "./Session.ts"

export interface Pushing {
  readonly port: Session
  readonly transport: string
  /** Pushes that have failed since the last receipt. */
  readonly failures: number
}

/** How core can reach a session. `sessions/ReachState.ts` has the transitions. */
export type ReachState = Data.TaggedEnum<{
  /** Known, but not connected. With `untilExit` it may return for as long as its process lives. */
  Away: { readonly since: number; readonly untilExit: boolean }
  /** Connected, and has yet to say how it takes messages. */
  Starting: { readonly port: Session; readonly since: number }
  /** It takes a push now. */
  Ready: Pushing
  /** It takes a push once its turn is over. */
  Busy: Pushing
  /** The last push got no receipt. The route tries again at `retryAt`. */
  BackingOff: Pushing & { readonly reason: string; readonly failedAt: number; readonly retryAt: number }
  /** It only fetches. */
  PullOnly: { readonly port: Session; readonly reason: string }
}>
export const ReachState = Data.taggedEnum<ReachState>()

/** A route that waits for a turn's answer, with the ids of its latest messages. */
const Asker = Schema.Struct({ route: RouteId, messages: Schema.Array(Schema.Number) })

/** The id of a turn's record. */
export const TurnId = Schema.Number.pipe(Schema.brand("TurnId"))
export type TurnId = typeof TurnId.Type

export const Turn = Schema.Struct({
  id: TurnId,
  /** The host's id for it, once known. */
  hostId: Schema.NullOr(Schema.String),
  /** Null until the host has reported its start. */
  origin: Schema.NullOr(Schema.Literal("chat", "keyboard", "background")),
  /** Empty in a desk turn. */
  askers: Schema.Array(Asker),
  /** When a `reply` last made the phone buzz. */
  buzzedAt: Schema.NullOr(Schema.Number),
  /** Null while it runs. `unknown` is a turn whose end the host never reported. */
  outcome: Schema.NullOr(Schema.Literal("answered", "interrupted", "failed", "unknown")),
  /** What c3 has to add to its end, such as that a command still runs. */
  note: Schema.NullOr(Schema.String),
})
export type Turn = typeof Turn.Type

const UsageLimit = Schema.Struct({
  until: Schema.Number,
  /** The host gave the time. */
  isKnown: Schema.Boolean,
  /** When the route was told. */
  toldAt: Schema.optional(Schema.Number),
})
type UsageLimit = typeof UsageLimit.Type

/** What a session's turns leave for later ones. Stored as JSON, so new fields must be optional. */
export const Carryover = Schema.Struct({
  /** Routes whose turns left background work running. */
  followUp: Schema.Array(RouteId),
  /** The host's id for the last turn that ended. A driver catches up from there. */
  lastId: Schema.NullOr(Schema.String),
  /** The most `hops` among what the last chat turn took in. */
  hops: Schema.optional(Schema.Number),
  /** Whether it took in the words of someone who is not an operator. */
  heardMember: Schema.optional(Schema.Boolean),
  /** It holds messages back. */
  limit: Schema.optional(UsageLimit),
  /** Set by `/away`, until someone types at this terminal. Its turns are shown here while it holds no route. */
  away: Schema.optional(RouteId),
  /** Its host reports what is typed, so a desk turn with nothing typed was begun by a timer or a hook. */
  reportsTyping: Schema.optional(Schema.Boolean),
})
export type Carryover = typeof Carryover.Type

/** What is not worth storing. */
export interface Transient {
  /** The last receipt. */
  readonly confirmed: { readonly transport: string; readonly at: number } | undefined
  /** It runs tools without asking anyone. */
  readonly autoApproves: boolean
  /** The turn that is running, from its record. */
  readonly running: Turn | undefined
  /** The running turn has called a tool. */
  readonly acted: boolean
  /** Why the host is retrying a request to its model. */
  readonly retrying: string | undefined
  readonly facts: Facts
  /** Since when it has waited on a dialog or a card. */
  readonly waitingSince: number | undefined
}

export interface Durable {
  readonly conversation: string | null
  readonly route: RouteId | null
  readonly turn: Carryover
}

export interface Snapshot extends Transient, Durable {
  readonly info: SessionInfo
  readonly state: ReachState
}

/** A read-only view of a session. It is the same object until the session ends, and each field is immutable. */
export interface SessionState extends Snapshot {
  /** Undefined while it is away. */
  readonly port: Session | undefined
  /** The host has reported a turn's start, or has taken in a message whose answer it will report. */
  readonly working: boolean
}

/** One connection of a session. Once a newer one has taken its place, its calls do nothing. */
export interface Connection {
  readonly session: SessionState
  /** Returns once the event is committed. */
  readonly report: (event: SessionEvent) => Effect.Effect<void>
  /** The session may come back. It keeps its claim for a minute, while its process lives. */
  readonly disconnect: Effect.Effect<void>
  /** The same with no time limit, for a process that is the session itself. */
  readonly disconnectUntilExit: Effect.Effect<void>
  readonly end: Effect.Effect<void>
}

/** Whether pushes reach it, now or after its turn. */
export const isPushable = (session: SessionState | undefined): boolean =>
  session?.state._tag === "Ready" || session?.state._tag === "Busy"

/** The routes that wait for the running turn's answer, the latest last. */
export const askingRoutes = ({ running }: SessionState): ReadonlyArray<RouteId> =>
  running?.askers.map(({ route }) => route) ?? []

/** The usage limit that holds its messages back at this time, if any. */
export const limitAt = ({ turn: { limit } }: SessionState, now: number): UsageLimit | undefined =>
  limit && limit.until > now ? limit : undefined

/** No message from chat waits for its answer, though a person may have asked to follow it. */
export const isDeskTurn = ({ askers, origin }: Turn): boolean =>
  askers.length === 0 || (origin === "keyboard" && askers.every(({ messages }) => messages.length === 0))
