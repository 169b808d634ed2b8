// What the web chat's review screens send and get. The page imports only the types.
import { Schema } from "effect"

/** Whose folder: a conversation's, by its route's id, or a task's. */
export const Target = Schema.Union(
  Schema.Struct({ topic: Schema.Number }),
  Schema.Struct({ task: Schema.Number }),
)
export type Target = typeof Target.Type
