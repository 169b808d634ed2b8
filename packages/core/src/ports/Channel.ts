// The port for a chat service: what core sends to it, and what arrives from it.
import type { Refusal } from "@c3/util/Refusal"
import { type Effect, Schema } from "effect"
import type { Content } from "./Content.ts"
import type { Attachment, Message, MessageEvent, PollResult, Sender } from "./Message.ts"
import { type Place, type Route, Unreachable } from "./Route.ts"

/** Within a chat the outbox sends in this order. */
export const PRIORITIES = ["card", "answer", "notice", "progress"] as const
export type Priority = (typeof PRIORITIES)[number]

export class SendFailed extends Schema.TaggedError<SendFailed>()("SendFailed", {
  /**
   * - `later`: certainly not sent, and worth repeating without end (rate limit, outage, bad token).
   * - `unknown`: the connection was lost after the request left.
   * - `unreachable`: this route takes no messages until a person fixes it.
   * - `rejected`: this message will never be accepted.
   */
  kind: Schema.Literal("later", "unknown", "unreachable", "rejected"),
  /** Of an `unreachable` failure. */
  reason: Schema.optional(Unreachable),
  /** The channel's code threw. Only the outbox sets it. */
  crashed: Schema.optional(Schema.Boolean),
  /** The cause and the fix, fit to show to an operator. */
  message: Schema.String,
}) {}

export class DownloadFailed extends Schema.TaggedError<DownloadFailed>()("DownloadFailed", {
  /** False when trying again cannot help, as for a file that is too big. */
  retry: Schema.Boolean,
  message: Schema.String,
}) {}

export interface SendOptions {
  readonly priority: Priority
  readonly replyTo: number | undefined
  readonly silent: boolean
  /** An earlier try may have arrived: mark this one as a possible repeat. */
  readonly repeat: boolean
  /** The same on every try of one outbox row, for a channel that can tell a repeat itself. */
  readonly key?: number
  /** When that row was stored. */
  readonly storedAt?: number
  /** An agent wrote it, and not c3. */
  readonly byAgent?: boolean
}

export interface ChatGroup {
  readonly name: string
  readonly chat: number
  readonly isDefault: boolean
}

export const ChannelHealth = Schema.Struct({
  channel: Schema.String,
  /** One line: who the channel is signed in as, and when it last heard from its service. */
  summary: Schema.String,
  /** Each names a cause and its fix. Empty when all is well. */
  problems: Schema.Array(Schema.String),
  /** For the problems that the channel's doctor check looks for. */
  codes: Schema.optional(Schema.Array(Schema.String)),
})
export type ChannelHealth = typeof ChannelHealth.Type

/** A temporary view of a running turn. Nothing in it is stored or repeated, and it yields to all other calls. */
export interface ProgressView {
  /** The wait before each `show`, for a channel where showing costs nothing and disturbs nobody. */
  readonly gapMs?: number
  /** Milliseconds until `show` may be called with this id. */
  delay(route: Route, messageId: number | undefined): Effect.Effect<number>
  /** One silent try. Posts a message, or edits the one whose id it returned before. */
  show(route: Route, content: Content, messageId: number | undefined): Effect.Effect<number, SendFailed>
  remove(route: Route, messageId: number): Effect.Effect<void, SendFailed>
}

/**
 * Where people are. A `Part` is the channel's own JSON for one message or album; the outbox stores it and hands
 * it back, possibly to a later version of c3.
 */
export interface Channel<Part = unknown> {
  readonly name: string
  /** No one else's service can read what is sent here, so only c3's own secrets are masked. */
  readonly isPrivate?: boolean
  /** It hands content to another c3, which applies the rest of the filter for secrets. */
  readonly filtersLater?: boolean
  /** For a channel that is either not listed at all, or the only one that is. */
  isOnly?(): boolean
  /** Two taps this close together may be one double tap. Absent where the client guards against those itself. */
  readonly doubleTapMs?: number
  /** The Held notice while c3's store is out of order, if the channel's service keeps messages meanwhile. */
  readonly heldUpstream?: string
  /** The cause and the fix in this channel's words, if it has routes that can become unreachable. */
  explainUnreachable?(reason: Unreachable): string
  /** Whether an unreachable route is gone for good. Core forgets such a route in time. */
  isDeleted?(route: Route): boolean
  /** At least one part. Buttons go on the last, as its `buttons` field, which core may change later. */
  render(content: Content): ReadonlyArray<Part>
  /** Milliseconds until this chat's limits allow such a call. Reserves nothing: only `send` and `edit` count against them. */
  delay(chat: number, call: "send" | "edit", priority: Priority, files?: number): Effect.Effect<number>
  /** One try, with no waiting. Returns the new message's id. */
  send(route: Route, part: Part, options: SendOptions): Effect.Effect<number, SendFailed>
  /** Replaces text and buttons. An edit that changes nothing succeeds. */
  edit(route: Route, messageId: number, part: Part): Effect.Effect<void, SendFailed>
  react(route: Route, messageId: number, emoji: string): Effect.Effect<void, Refusal>
  /** One try. A channel that is handed its files, and saves them in `Downloads`, has no need of it. */
  download?(attachment: Attachment): Effect.Effect<Uint8Array, DownloadFailed>
  /** The latest count of a poll of ours. Only a channel that has this is given polls. */
  pollResult?(route: Route, messageId: number): Effect.Effect<PollResult | undefined>
  /** Pins a message of ours, with no notification. */
  pin?(route: Route, messageId: number): Effect.Effect<void, Refusal>
  /** Without it, the channel shows no progress. */
  readonly progress?: ProgressView

  /** The next three return at once and are best effort: the channel merges or drops them. */
  mark(route: Route, messageIds: ReadonlyArray<number>, state: "taken" | "answered"): Effect.Effect<void>
  showWorking(route: Route, working: boolean): Effect.Effect<void>
  /** Empty text only stops the button's spinner. */
  toast(tapId: string, text: string): Effect.Effect<void>

  /** An address that opens the route, or one message in it, where the channel has such links. */
  link(route: Route, messageId?: number): string | undefined
  readonly groups: Effect.Effect<ReadonlyArray<ChatGroup>>
  /** The private conversation with the first operator, once there is one. Anyone's has their `Sender.id` as its chat. */
  readonly operatorPlace: Effect.Effect<Place | undefined>
  /** Where a session goes that asks for this channel by name. Without it, the person picks a topic. */
  readonly entrance?: Place
  /** A session has attached here on request. Returns a sentence for it to pass on, which holds no secret. */
  readonly welcome?: Effect.Effect<string | undefined>
  createTopic(chat: number, name: string): Effect.Effect<Place, Refusal>
  /** Checks that a topic c3 has not seen exists, without posting in it. */
  findTopic(chat: number, thread: number): Effect.Effect<Place, Refusal>
  readonly health: Effect.Effect<ChannelHealth>
}

/** A new or edited message. `place.name` is used only when the route is new. */
export interface MessageArrived {
  readonly kind: "message"
  readonly place: Place
  readonly message: Message
  /** False for captions and forwards, which never run as commands or answer a card. */
  readonly typed: boolean
  /** Tells a repeat in place of the message's id, where the same message may rightly come again. */
  readonly key?: string | undefined
  /** More is probably coming: hold the route's delivery for this long, so that it all makes one turn. */
  readonly expectMoreMs?: number
}

/** A card is looked up by `data`, and any other button by its message. */
export interface ButtonTapped {
  readonly kind: "tap"
  readonly tapId: string
  readonly channel: string
  readonly chat: number
  readonly messageId: number
  /** Where the message is, if the channel knows. It serves when c3 has no record of that message. */
  readonly thread?: number | undefined
  readonly sender: Sender
  readonly data: string
}

/** A reaction or a poll's result. It goes to the route of the message that it is about. */
export interface EventArrived {
  readonly kind: "event"
  readonly channel: string
  readonly chat: number
  readonly messageId: number
  readonly sender: Sender
  readonly event: MessageEvent
}

export type Arrival = MessageArrived | ButtonTapped | EventArrived
