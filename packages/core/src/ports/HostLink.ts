// All that a host's driver may ask of core. `ipc/link` implements it.
import type { Refusal } from "@c3/util/Refusal"
import { Context, type Duration, type Effect } from "effect"
import type { ReportUnreadable } from "./HostChanges.ts"
import type { ToolCall } from "./HostDriver.ts"
import type { InboxView, Reserved } from "./InboxView.ts"
import type { Closure, GrantEnd, PromptRequest } from "./Prompt.ts"
import type { RouteId } from "./Route.ts"
import type { Session, SessionInfo } from "./Session.ts"
import type { Connection, SessionState } from "./SessionState.ts"

/** Describes a session that c3 can neither wake nor control. */
export interface Pulling {
  /** Why it takes no pushes. */
  readonly reason?: string
  /** The refusal of a control, such as /stop. */
  readonly whyNot?: string
  readonly conversation?: string | undefined
}

/** Delivery for a host that cannot be woken, but whose hook can prolong a turn. */
export interface TurnEnd {
  /** Looks for receipts in the transcript, and in a prompt that the host has submitted. */
  confirm(session: SessionState, prompt?: string): Effect.Effect<void>
  /** Returns the text with which the turn should go on, if messages wait. */
  next(
    session: SessionState,
    transcript: string | undefined,
    mayGoOn: boolean,
  ): Effect.Effect<string | undefined>
  /** Wrap each tool call in this, so that a `reply` counts as the answer even before its receipt. */
  aroundTool(
    session: SessionState,
    call: ToolCall,
    run: Effect.Effect<string, Refusal>,
  ): Effect.Effect<string, Refusal>
}

/** Shows on an allowed denial's card what became of the approval. */
export type ShowEnd = (end: GrantEnd) => Effect.Effect<void>

/** Cards that offer to overrule a call that the host itself has denied. */
export interface DenialCards {
  /** `closed` runs once the outcome is committed. It gets a `ShowEnd` only if an operator allowed the call. */
  open(
    card: {
      readonly owner: string
      readonly key: string
      readonly route: RouteId
      readonly request: Extract<PromptRequest, { kind: "denial" }>
      readonly expiresAfter: Duration.Duration
      readonly outlivesTurn: boolean
    },
    closed: (allowed: ShowEnd | undefined) => Effect.Effect<void>,
  ): Effect.Effect<void>
  /** Cancels every other card and unused approval, such as the last broker's. */
  keepOnly(isKept: (key: string) => boolean): Effect.Effect<void>
}

/** Names a topic. With nothing given, it means the session's own. */
export interface ObserveRequest {
  readonly name?: string | undefined
  readonly target?: string | undefined
  readonly topicId?: number | undefined
  readonly group?: string | undefined
  readonly limit?: number | undefined
}

/** Reads topics' queues. The first look at a topic that the session does not hold needs a tap, on a card with `key`. */
export interface Queues {
  /** Returns a topic's waiting messages as text for a model. */
  describe(session: SessionState, request: ObserveRequest, key: string): Effect.Effect<string, Refusal>
  /** With no `key` it asks for no tap, and leaves out the messages that would need one. */
  view(session: SessionState, topic: number | undefined, key?: string): Effect.Effect<InboxView, Refusal>
  /** Sets the attached topic's messages aside, until `confirm` or the link's `release`. */
  reserve(session: SessionState): Effect.Effect<Reserved, Refusal>
  confirm(session: SessionState, token: string): Effect.Effect<void>
}

export class HostLink extends Context.Tag("c3/core/HostLink")<
  HostLink,
  {
    /** The one way to connect a session. The driver ends it, usually in its gateway's `beforeEnd`. */
    connect(info: SessionInfo, port: Session): Effect.Effect<Connection>
    /** Connects a session that only fetches and replies. */
    connectPulling(info: SessionInfo, pulling: Pulling): Effect.Effect<Connection>
    /** A host's sessions, connected or away. */
    sessions(host: string): ReadonlyArray<SessionState>
    /** Stops waiting for a session that the driver knows will not return. */
    endIfAway(session: SessionState): Effect.Effect<void>

    /** Whether a conversation that is identified would return to a topic that it held. */
    hasTopic(host: string, conversation: string): Effect.Effect<boolean>
    /** The person has turned to another conversation. This one returns to its topic when it is resumed. */
    stepAside(session: SessionState): Effect.Effect<void>
    /** Attaches the session, unless another holds the route. */
    claim(session: SessionState, route: RouteId): Effect.Effect<void>
    /**
     * For a command that the person typed at the terminal, and never for a model's call. It attaches when the choice
     * is plain, and returns the sentence to show. With undefined, leave the command to the model. It may wait on `askAtDesk`.
     */
    attachAtDesk(session: SessionState, words: string): Effect.Effect<string | undefined>
    detachAtDesk(session: SessionState): Effect.Effect<string>
    statusAtDesk(session: SessionState): Effect.Effect<string>

    /** The tokens offered to a session that still lack a receipt. Look for them after a reconnect. */
    unconfirmed(sessionId: string): Effect.Effect<ReadonlyArray<string>>
    /** Lets another session give the receipts that this one owes. Returns false if it owes none. */
    passOffers(from: string, to: string): Effect.Effect<boolean>
    /** Returns a batch that the host has not taken in to the queue. */
    release(session: SessionState, token: string): Effect.Effect<void>
    /** Closes cards whose keys the driver no longer knows, such as those from before a reconnect. */
    closePrompts(
      sessionId: string,
      matches: (key: string, outlivesTurn: boolean) => boolean,
      closure: Closure,
    ): Effect.Effect<void>
    /** Posts to the routes that wait for an answer from the session, now or after background work. */
    tellWaiting(session: SessionState, text: string): Effect.Effect<void>

    readonly unreadable: ReportUnreadable
    readonly turnEnd: TurnEnd
    readonly denials: DenialCards
    readonly queues: Queues
  }
>() {}
