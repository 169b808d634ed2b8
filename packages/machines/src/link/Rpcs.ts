// The calls that cross the link, in each direction.
import { DownloadFailed, SendFailed } from "@c3/core/ports/Channel"
import { Content } from "@c3/core/ports/Content"
import { PollResult } from "@c3/core/ports/Message"
import { Refusal } from "@c3/util/Refusal"
import { Rpc, type RpcClient, type RpcClientError, RpcGroup } from "@effect/rpc"
import { Schema } from "effect"
import { Directory, Greeting, Parcel, Posting, Where } from "./Wire.ts"

const Bytes = Schema.Uint8ArrayFromBase64
const MessageId = Schema.Int
const Relays = Schema.Array(Schema.Int).pipe(Schema.maxItems(1000))
const Line = Schema.String.pipe(Schema.maxLength(1000))
const message = { to: Where, messageId: MessageId }
const request = { name: Schema.String, body: Schema.Unknown }
const Found = Schema.Struct({ at: Where, directory: Directory })

/** What a member may ask of the hub. All but `Hello` need that to have succeeded. */
export class HubRpcs extends RpcGroup.make(
  Rpc.make("Hello", { payload: Greeting, success: Directory, error: Refusal }),
  /** Returns the message's id once it is in the chat. The hub commits it once, however often it is asked. */
  Rpc.make("Post", { payload: Posting, success: MessageId, error: SendFailed }),
  Rpc.make("Edit", { payload: { ...message, parcel: Parcel }, error: SendFailed }),
  Rpc.make("ProgressDelay", {
    payload: { to: Where, messageId: Schema.optional(MessageId) },
    success: Schema.Number,
  }),
  Rpc.make("ShowProgress", {
    payload: { to: Where, content: Content, messageId: Schema.optional(MessageId) },
    success: MessageId,
    error: SendFailed,
  }),
  Rpc.make("RemoveProgress", { payload: message, error: SendFailed }),
  Rpc.make("Mark", {
    payload: {
      to: Where,
      messageIds: Schema.Array(MessageId).pipe(Schema.maxItems(100)),
      state: Schema.Literal("taken", "answered"),
    },
  }),
  Rpc.make("ShowWorking", { payload: { to: Where, working: Schema.Boolean } }),
  Rpc.make("Toast", { payload: { tapId: Line, text: Line } }),
  Rpc.make("React", { payload: { ...message, emoji: Line }, error: Refusal }),
  Rpc.make("CountVotes", { payload: message, success: Schema.NullOr(PollResult) }),
  Rpc.make("CreateTopic", {
    payload: { chat: Schema.Number, name: Line },
    success: Found,
    error: Refusal,
  }),
  Rpc.make("FindTopic", { payload: Where, success: Found, error: Refusal }),
  /** Makes the member the route's holder. It may wait for an operator's tap. */
  Rpc.make("Hold", {
    payload: { to: Where, ifFree: Schema.optional(Schema.Boolean) },
    success: Directory,
    error: Refusal,
  }),
  /**
   * Names messages that wait on the member in a route that it has lost, and those of them that a session was offered.
   * Returns those that the hub has no copy of.
   */
  Rpc.make("HandBack", {
    payload: { relays: Relays, offered: Schema.optional(Relays) },
    success: Schema.Array(Schema.Int),
  }),
  Rpc.make("Download", {
    payload: { fileId: Line },
    success: Bytes,
    error: DownloadFailed,
    stream: true,
  }),
  Rpc.make("Transcribe", { payload: { fileId: Line }, success: Schema.String, error: Refusal }),
  /** Calls one of the hub's operations for members. */
  Rpc.make("Request", { payload: request, success: Schema.Unknown, error: Refusal }),
) {}

/** What the hub asks of a member, which trusts it. */
export class MemberRpcs extends RpcGroup.make(
  /**
   * Each item is an `Addressed`. Returns once they are committed, with the indexes of those that this release cannot
   * read. A repeat changes nothing.
   */
  Rpc.make("Receive", {
    payload: { items: Schema.Array(Schema.Unknown) },
    success: Schema.Array(Schema.Int),
  }),
  /** Returns once the member has handed back what waits in the routes that it does not hold. */
  Rpc.make("Update", { payload: { directory: Directory } }),
  /** Gives up a route, and hands back its messages. Without `force` it returns what still uses the route instead. */
  Rpc.make("Release", {
    payload: { to: Where, force: Schema.Boolean },
    success: Schema.NullOr(Schema.String),
  }),
  Rpc.make("Upload", { payload: { handle: Schema.String }, success: Bytes, error: Refusal, stream: true }),
  /** Calls one of the member's endpoints. */
  Rpc.make("Call", { payload: request, success: Schema.Unknown, error: Refusal }),
  /** The hub has removed this member. */
  Rpc.make("Dismiss"),
) {}

type RpcsOf<Group> = RpcGroup.Rpcs<Group>
export type HubClient = RpcClient.RpcClient<RpcsOf<typeof HubRpcs>, RpcClientError.RpcClientError>
export type MemberClient = RpcClient.RpcClient<RpcsOf<typeof MemberRpcs>, RpcClientError.RpcClientError>
export type HubHandlers = RpcGroup.HandlersFrom<RpcsOf<typeof HubRpcs>>
export type MemberHandlers = RpcGroup.HandlersFrom<RpcsOf<typeof MemberRpcs>>
