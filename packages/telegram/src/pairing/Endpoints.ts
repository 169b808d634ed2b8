// The pairing endpoints, apart from their operations so that `c3 setup` need not load the broker.
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

export const PairingKind = Schema.Literal("dm", "group")
export type PairingKind = typeof PairingKind.Type

/** Returns the code to send. A recent, unused code is returned again. */
export const OpenPairing = endpoint(
  "pair/open",
  Schema.Struct({ kind: PairingKind, groupName: Schema.optional(Schema.String) }),
  Schema.Struct({ code: Schema.String, link: Schema.String, bot: Schema.String, expiresAt: Schema.Number }),
)

export const PairingNews = Schema.Union(
  Schema.Struct({ state: Schema.Literal("paired"), id: Schema.Number, name: Schema.String }),
  /** The code arrived in a way that does not count. It still works. */
  Schema.Struct({ state: Schema.Literal("hint"), message: Schema.String }),
)
export type PairingNews = typeof PairingNews.Type

/** Waits for news of the latest code, which may have come already. Refuses if the code is void. */
export const AwaitPairing = endpoint("pair/wait", Schema.Struct({ kind: PairingKind }), PairingNews)

export const GroupCheck = Schema.Struct({
  name: Schema.String,
  chat: Schema.Number,
  isAdmin: Schema.Boolean,
  hasTopics: Schema.Boolean,
  managesTopics: Schema.Boolean,
})
export type GroupCheck = typeof GroupCheck.Type

/** Asks Telegram about a paired group, or else the default one. */
export const CheckGroup = endpoint(
  "pair/check",
  Schema.Struct({ chat: Schema.optional(Schema.Number) }),
  GroupCheck,
)

/** Asks Telegram whether the bot's private chats have topics. */
export const CheckPrivateTopics = endpoint(
  "pair/private-topics",
  Empty,
  Schema.Struct({ areOn: Schema.Boolean, usersCreateThem: Schema.Boolean }),
)

/** Tells the chat that setup chose what to do next, unless it has been told. */
export const Greet = endpoint("pair/greet", Empty, Empty)
