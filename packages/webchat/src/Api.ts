// The endpoint that `c3 web link`, setup and the demo call.
import { endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

/** The link comes back only if it was not sent to the operator on another channel. */
export const MakeLink = endpoint(
  "web/link",
  Schema.Struct({ print: Schema.Boolean }),
  Schema.Struct({ link: Schema.optional(Schema.String), isLocalOnly: Schema.Boolean }),
)
