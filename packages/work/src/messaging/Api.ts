import { endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

const Outcome = Schema.Struct({ summary: Schema.String })

export const SendMessage = endpoint(
  "messaging.send",
  Schema.Struct({ to: Schema.String, text: Schema.String }),
  Outcome,
)
export const OptIn = endpoint(
  "messaging.opt-in",
  Schema.Struct({ topic: Schema.String, setting: Schema.String }),
  Outcome,
)
