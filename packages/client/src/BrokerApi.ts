// Endpoints that the CLI of another version calls during an upgrade, so their names and shapes are fixed.
import { Empty, endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

export const Stop = endpoint("stop", Empty, Schema.Struct({ pid: Schema.Number }))

export const Restart = endpoint(
  "restart",
  Empty,
  Schema.Struct({ pid: Schema.Number, watchdogSeconds: Schema.Number }),
)

export const StoreTrouble = endpoint(
  "store-trouble",
  Empty,
  Schema.Struct({ reason: Schema.optional(Schema.String) }),
)
