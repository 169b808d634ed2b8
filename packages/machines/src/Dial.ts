// How one machine reaches another over SSH.
import { Schema } from "effect"

/** Stored as JSON, so new fields must be optional. */
export const Dial = Schema.Struct({
  /** The SSH program and its options. */
  ssh: Schema.NonEmptyArray(Schema.String),
  /** Such as `me@server`. */
  target: Schema.String,
  /** The Node and the launcher that ran c3 there when the two were joined. */
  program: Schema.Array(Schema.String),
})
export type Dial = typeof Dial.Type
