// What `c3 link enrol` reads and answers. The two machines may differ by a release, so new fields must be optional.
import { Schema } from "effect"

export const ANSWER_MARKER = "c3-enrolled "

export const Request = Schema.Struct({
  protocol: Schema.Number,
  /** What the machine that runs the command is to become. */
  role: Schema.Literal("hub", "member"),
  /** The id of the machine that asks. */
  id: Schema.String,
  /** The member's name. A member that is not given one chooses its own. */
  name: Schema.optional(Schema.String),
  /** The value of `--hosts`, for a member. */
  hosts: Schema.optional(Schema.String),
  /** To be allowed the link and nothing else. */
  publicKey: Schema.optional(Schema.String.pipe(Schema.pattern(/^ssh-ed25519 [A-Za-z\d+/=]+$/))),
})
export type Request = typeof Request.Type

export const Answer = Schema.Union(
  Schema.Struct({ refused: Schema.String }),
  Schema.Struct({
    id: Schema.String,
    /** Its own name. */
    name: Schema.String,
    /** Its Node and its launcher. */
    program: Schema.Tuple(Schema.String, Schema.String),
    notes: Schema.Array(Schema.String),
  }),
)
export type Answer = typeof Answer.Type
