// What people send.
import { Schema } from "effect"

/** The channel has already checked that this sender is allowed at all. */
export const Sender = Schema.Struct({
  id: Schema.Number,
  name: Schema.String,
  /**
   * `agent` is another agent, and `schedule` a job that an operator approved. Neither comes from a channel.
   * `voters` is whoever voted in an agent's poll, and brings no words of its own.
   */
  role: Schema.Literal("operator", "member", "agent", "schedule", "voters"),
})
export type Sender = typeof Sender.Type

export const Attachment = Schema.Struct({
  kind: Schema.Literal("photo", "document", "video", "animation", "audio", "voice", "video_note", "sticker"),
  /** The channel's handle, for `Channel.download`. */
  fileId: Schema.String,
  size: Schema.optional(Schema.Number),
  mime: Schema.optional(Schema.String),
  name: Schema.optional(Schema.String),
  seconds: Schema.optional(Schema.Number),
  /** The channel that `fileId` belongs to, once the message has been moved to another route. */
  channel: Schema.optional(Schema.String),
  /** It belongs to the message that this one replies to. */
  quoted: Schema.optional(Schema.Boolean),
  /** Where it is on this machine, once downloaded. */
  path: Schema.optional(Schema.String),
  /** Whether its words are in the message's text. Absent until that has been tried. */
  transcribed: Schema.optional(Schema.Boolean),
  /** Why it has no path or no transcript, and what the agent can do about it. */
  problem: Schema.optional(Schema.String),
})
export type Attachment = typeof Attachment.Type

export const PollResult = Schema.Struct({
  kind: Schema.Literal("poll"),
  pollId: Schema.String,
  question: Schema.String,
  voters: Schema.Number,
  closed: Schema.Boolean,
  options: Schema.Array(Schema.Struct({ text: Schema.String, votes: Schema.Number })),
})
export type PollResult = typeof PollResult.Type

/** Something a person did to the message with this row's id. The row's `text` says the same in words. */
export const MessageEvent = Schema.Union(
  Schema.Struct({
    kind: Schema.Literal("reaction"),
    added: Schema.Array(Schema.String),
    removed: Schema.Array(Schema.String),
  }),
  Schema.Struct({ kind: Schema.Literal("tap"), tapId: Schema.String, data: Schema.String }),
  PollResult,
)
export type MessageEvent = typeof MessageEvent.Type

/** What a person sent. Stored as JSON in the inbox, so new fields must be optional. */
export const Message = Schema.Struct({
  /** The channel's id, which an edit repeats. It is 0 for a message that c3 made itself. */
  id: Schema.Number,
  sender: Sender,
  text: Schema.String,
  /** Milliseconds since the epoch. */
  sentAt: Schema.Number,
  edited: Schema.optional(Schema.Boolean),
  /** Of an edit: when the original was sent. */
  firstSentAt: Schema.optional(Schema.Number),
  /** The line of a command that came with files. `text` then holds only what preparing them adds. */
  command: Schema.optional(Schema.String),
  /** Set on a row that is no message but a request to stop this session, as a reaction or an edit makes. */
  stops: Schema.optional(Schema.String),
  replyTo: Schema.optional(
    Schema.Struct({
      /** Absent when the original is in another conversation. */
      id: Schema.optional(Schema.Number),
      author: Schema.String,
      authorId: Schema.optional(Schema.Number),
      /** The passage the sender selected, or else the whole original. */
      text: Schema.String,
    }),
  ),
  forwardedFrom: Schema.optional(Schema.String),
  /** What `forwardedFrom` names, when that is not a known user. */
  forwardKind: Schema.optional(Schema.Literal("hidden_user", "chat", "channel")),
  attachments: Schema.optional(Schema.Array(Attachment)),
  /** Messages with the same value were sent as one album, and make one turn. */
  album: Schema.optional(Schema.String),
  event: Schema.optional(MessageEvent),
  /** How many agents have passed this on, when the sender is one. */
  hops: Schema.optional(Schema.Number),
  /** On a member: the number under which the hub keeps its copy, to take it back when the topic moves. */
  relay: Schema.optional(Schema.Number),
  /** The name of the route it was drained from. Its `id` then belongs to that route. */
  movedFrom: Schema.optional(Schema.String),
})
export type Message = typeof Message.Type

/** The id to quote or react to, if the message is one that a person wrote in this route. */
export const quotable = ({ id, movedFrom, event }: Message): number | undefined =>
  id > 0 && movedFrom === undefined && event === undefined ? id : undefined

/** The whole line of a stored command. */
export const commandLine = ({ command, text }: Message): string =>
  command === undefined ? text : `${command}\n\n${text}`.trim()

/** A message's row in the inbox, which is not its id in the chat. */
export const InboxId = Schema.Number.pipe(Schema.brand("InboxId"))
export type InboxId = typeof InboxId.Type
