import { endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

export const PairingKind = Schema.Literal("dm", "group")
export type PairingKind = typeof PairingKind.Type

/** Gives the code to send. A window that is still fresh is shown again and not replaced. */
export const OpenPairing = endpoint(
  "pair/open",
  Schema.Struct({ kind: PairingKind, groupName: Schema.optional(Schema.String) }),
  Schema.Struct({ code: Schema.String, link: Schema.String, bot: Schema.String, expiresAt: Schema.Number }),
)

export const PairingNews = Schema.Union(
  Schema.Struct({ state: Schema.Literal("paired"), id: Schema.Number, name: Schema.String }),
  /** The code arrived in a way that does not count. The window is still open. */
  Schema.Struct({ state: Schema.Literal("hint"), message: Schema.String }),
)
export type PairingNews = typeof PairingNews.Type

/** Waits for news of the latest window, which may have come already. Refuses if it closed unpaired. */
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
