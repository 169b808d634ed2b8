import { Schema } from "effect"

/** The `thread` of a conversation that is a whole chat. */
export const NO_THREAD = 0

export const Address = Schema.Struct({ channel: Schema.String, chat: Schema.Number, thread: Schema.Number })
export type Address = typeof Address.Type

/** A conversation as its channel describes it. */
export const Place = Schema.Struct({
  ...Address.fields,
  /** A `peer` is another broker. It has an outbox, and no people and no inbox. */
  kind: Schema.Literal("topic", "dm", "group", "peer"),
  name: Schema.String,
})
export type Place = typeof Place.Type

/** A conversation that c3 knows. Its id is never reused. */
export const Route = Schema.Struct({
  ...Place.fields,
  id: Schema.Number,
  /** Why nothing can be posted here, and the fix. Null while it works. */
  unreachable: Schema.NullOr(Schema.String),
})
export type Route = typeof Route.Type
