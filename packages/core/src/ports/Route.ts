// Conversations, and their addresses.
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

/** Why a route takes no messages. These codes are stored. `refused` is any cause that has no code of its own. */
export const Unreachable = Schema.Literal(
  "deleted",
  "closed",
  "topicsOff",
  "removed",
  "muted",
  "blocked",
  "unknownChat",
  "unpaired",
  "refused",
)
export type Unreachable = typeof Unreachable.Type

/** Never reused. */
export const RouteId = Schema.Number.pipe(Schema.brand("RouteId"))
export type RouteId = typeof RouteId.Type

/** A conversation that c3 knows. */
export const Route = Schema.Struct({
  ...Place.fields,
  id: RouteId,
  /** Null while it works. `Channels.whyUnreachable` puts it in words. */
  unreachable: Schema.NullOr(Unreachable),
})
export type Route = typeof Route.Type
