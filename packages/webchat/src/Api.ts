// The endpoints that the CLI and the demo call.
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

/** The link comes back only if it was not sent to the operator on another channel. */
export const MakeLink = endpoint(
  "web/link",
  Schema.Struct({ print: Schema.Boolean }),
  Schema.Struct({ link: Schema.optional(Schema.String), isLocalOnly: Schema.Boolean }),
)

export const LogOut = endpoint("web/logout", Empty, Schema.Struct({ browsers: Schema.Number }))

export const GetAuthority = endpoint(
  "web/ca",
  Empty,
  Schema.Struct({ path: Schema.String, url: Schema.String, fingerprint: Schema.String }),
)
