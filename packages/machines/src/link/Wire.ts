// What a hub and a member send each other. They may differ by a release, so a new field must be optional.
import { PRIORITIES } from "@c3/core/ports/Channel"
import { Message, MessageEvent, Sender } from "@c3/core/ports/Message"
import { Place, Unreachable } from "@c3/core/ports/Route"
import { Schema } from "effect"

/** Goes up only with a change that an older end cannot work with. */
export const PROTOCOL = 1

/** The name of a member's one channel. */
export const CHANNEL = "hub"

/** A route as both ends know it. The hub's channels do not share chat ids. */
export const Where = Place.pick("chat", "thread")
export type Where = typeof Where.Type

export const whereOf = ({ chat, thread }: Where): Where => ({ chat, thread })

/** Stands for a message's id in a link. */
export const ANY_MESSAGE = 987_654_321

const Listed = Schema.Struct({
  ...Place.omit("channel").fields,
  /** The hub's id for it, which stays when its chat gets a new one. */
  id: Schema.Number,
  unreachable: Schema.NullOr(Unreachable),
  /** The machine that holds it. */
  holder: Schema.String,
  link: Schema.optional(Schema.String),
  /** With `ANY_MESSAGE` in it. */
  messageLink: Schema.optional(Schema.String),
})
export type Listed = typeof Listed.Type

/** All that a member knows of the hub. */
export const Directory = Schema.Struct({
  /** Goes up with each one that a link carries, so that a late one never undoes a change of holder. */
  revision: Schema.Number,
  hub: Schema.String,
  /** The member's own name. */
  you: Schema.String,
  places: Schema.Array(Listed),
  groups: Schema.Array(
    Schema.Struct({ name: Schema.String, chat: Schema.Number, isDefault: Schema.Boolean }),
  ),
  operator: Schema.optional(Where),
  zone: Schema.optional(Schema.String),
  /** The longest that any of the hub's channels has. */
  doubleTapMs: Schema.optional(Schema.Number),
})
export type Directory = typeof Directory.Type

/** Something that a person did, on its way to a member. The hub stores it as JSON. */
export const Item = Schema.Union(
  Schema.TaggedStruct("Message", {
    message: Message,
    typed: Schema.Boolean,
    key: Schema.String,
    possibleRepeat: Schema.optional(Schema.Boolean),
  }),
  Schema.TaggedStruct("Tap", {
    tapId: Schema.String,
    messageId: Schema.Number,
    sender: Sender,
    data: Schema.String,
  }),
  Schema.TaggedStruct("Event", { messageId: Schema.Number, sender: Sender, event: MessageEvent }),
)
export type Item = typeof Item.Type

export const Addressed = Schema.Struct({
  place: Place.omit("channel"),
  item: Item,
  /** The same on every try. */
  key: Schema.String,
})
export type Addressed = typeof Addressed.Type

const Short = Schema.String.pipe(Schema.maxLength(200))

/** A file that the member offers for as long as its call lasts. */
export const Offer = Schema.Struct({
  handle: Short,
  name: Short,
  /** The hub's filter for secrets must go over it. An operator has allowed any other as it is. */
  isFiltered: Schema.Boolean,
})
export type Offer = typeof Offer.Type

/**
 * A `Content`, in whose media a `path` is the handle of an offer. One that is too long for a frame is an offer itself.
 * The hub decodes it apart from the call, so that it can refuse for good what a newer release has written.
 */
export const Parcel = Schema.Struct({
  content: Schema.Unknown,
  offers: Schema.Array(Offer).pipe(Schema.maxItems(100)),
})
export type Parcel = typeof Parcel.Type

export const Posting = Schema.Struct({
  /** The same on every try. */
  key: Short,
  /** It differs if the content has changed since an earlier try, as that of a card that was answered at the desk. */
  version: Schema.optional(Short),
  to: Where,
  parcel: Parcel,
  priority: Schema.Literal(...PRIORITIES),
  replyTo: Schema.optional(Schema.Int),
  silent: Schema.Boolean,
  byAgent: Schema.Boolean,
})
export type Posting = typeof Posting.Type

export const Greeting = Schema.Struct({
  protocol: Schema.Number,
  /** Made when it joined, so that two machines cannot share a name. */
  id: Short,
  name: Short,
  version: Short,
})
export type Greeting = typeof Greeting.Type
