// What a card asks, and how it ends.
import { Duration, Schema } from "effect"

export const Question = Schema.Struct({
  text: Schema.String,
  options: Schema.Array(
    Schema.Struct({
      label: Schema.String,
      description: Schema.optional(Schema.String),
      /** What choosing it would look like, such as code or a layout. */
      preview: Schema.optional(Schema.String),
    }),
  ),
  multiple: Schema.Boolean,
})
export type Question = typeof Question.Type

/** What a call would do to one file. */
export const FileChange = Schema.Struct({
  /** Relative to the session's folder if the file is inside it. */
  path: Schema.String,
  /** Unified hunks, with no file header. `util/Diffs` makes them. */
  diff: Schema.String,
  /** Anything else that it does, such as "new file", "deleted", "moved to b.ts" or "every occurrence". */
  note: Schema.optional(Schema.String),
})
export type FileChange = typeof FileChange.Type

/** What a card asks. Stored as JSON, so new fields must be optional. */
export const PromptRequest = Schema.Union(
  Schema.Struct({
    kind: Schema.Literal("permission"),
    tool: Schema.String,
    /** Everything that will run, literally. Core spells out invisible characters. */
    input: Schema.String,
    /** Exactly what an Always tap grants. Absent means that Always is not offered. */
    always: Schema.optional(Schema.String),
    /** Who asks, when it is not the main conversation. */
    asker: Schema.optional(Schema.String),
    /** Why it needs a tap in any mode. */
    warning: Schema.optional(Schema.String),
    /** For a call that only changes files: their paths. The card hides the content of the secret ones. */
    edits: Schema.optional(Schema.Array(Schema.String)),
    /** The card shows these in place of `input`, so give them only if they are all that the call does. */
    changes: Schema.optional(Schema.Array(FileChange)),
    /** What the model says the call is for. The card marks it as the model's claim. */
    description: Schema.optional(Schema.String),
  }),
  Schema.Struct({
    kind: Schema.Literal("plan"),
    markdown: Schema.String,
    always: Schema.optional(Schema.String),
  }),
  Schema.Struct({
    kind: Schema.Literal("questions"),
    questions: Schema.NonEmptyArray(Question),
    skippable: Schema.Boolean,
  }),
  /** c3's own check before it does something for an agent. */
  Schema.Struct({ kind: Schema.Literal("confirmation"), title: Schema.String, detail: Schema.String }),
  /** The host has already refused this call by itself. Allow grants one identical retry. */
  Schema.Struct({
    kind: Schema.Literal("denial"),
    tool: Schema.String,
    input: Schema.String,
    cwd: Schema.String,
    reason: Schema.String,
    asker: Schema.optional(Schema.String),
  }),
)
export type PromptRequest = typeof PromptRequest.Type

/** What became of the retry that a denial's card granted. */
export const GrantEnd = Schema.Literal("used", "unused", "cancelled", "blocked")
export type GrantEnd = typeof GrantEnd.Type

export const Verdict = Schema.Union(
  Schema.Struct({
    choice: Schema.Literal("allow", "always", "skip"),
    grantEnd: Schema.optional(GrantEnd),
    /** It comes from a tap on "Allow this turn", on this card or an earlier one. A host treats it as any allow. */
    forTurn: Schema.optional(Schema.Boolean),
  }),
  Schema.Struct({ choice: Schema.Literal("deny"), feedback: Schema.optional(Schema.String) }),
  /** For each question in order, the chosen labels or the one typed answer. */
  Schema.Struct({
    choice: Schema.Literal("answer"),
    answers: Schema.Array(Schema.Array(Schema.String)),
    /** The name of who answered, when that was not an operator. */
    byMember: Schema.optional(Schema.String),
  }),
)
export type Verdict = typeof Verdict.Type

export const allows = (verdict: Verdict | undefined): boolean =>
  verdict?.choice === "allow" || verdict?.choice === "always"

/** What the person wrote with a denial. */
export const feedbackOf = (verdict: Verdict): string | undefined =>
  verdict.choice === "deny" ? verdict.feedback : undefined

/** What the model is told of a denial. */
export const deniedWith = (feedback: string | undefined): string =>
  `The user denied this from chat${feedback ? `, and said: ${feedback}` : "."}`

/** How a prompt ended without a verdict from chat taking effect. */
export const Closure = Schema.Literal(
  "allowed-at-desk",
  "denied-at-desk",
  "answered-at-desk",
  /** The turn or the session ended first, or the host withdrew it. */
  "cancelled",
  "expired",
)
export type Closure = typeof Closure.Type

/** Someone at the keyboard gets this long to answer before the phone buzzes. */
export const KEYBOARD_DELAY = Duration.seconds(15)
export const MAX_OPEN_PER_OWNER = 100
