// What c3's extensions for Pi and Copilot CLI send. Their side is `extension` in `apps/adapter`.
import type { Facts } from "@c3/core/ports/Facts"
import { Closure } from "@c3/core/ports/Prompt"
import { Usage } from "@c3/core/ports/Usage"
import { Schema } from "effect"
import { maybe, Values } from "../shared/Decoder.ts"
import { Done } from "../shared/PluginJobs.ts"

const Text = maybe(Schema.String)

const entry = <Kind extends string, Fields extends Schema.Struct.Fields>(kind: Kind, fields: Fields) =>
  Schema.Struct({ kind: Schema.Literal(kind), turn: Schema.String, ...fields })

export const Entry = Schema.Union(
  entry("start", { origin: Schema.Literal("chat", "keyboard", "background") }),
  /** The conversation has taken in a message that c3 framed. */
  entry("chat", { text: Schema.String }),
  /** It has no text in mid-turn. */
  entry("typed", { text: Text }),
  entry("said", { seq: Schema.Number, text: Schema.String }),
  entry("tool", { name: Schema.String, text: Text }),
  entry("retry", { text: Schema.String }),
  entry("end", {
    outcome: Schema.Literal("answered", "interrupted", "failed"),
    text: Schema.String,
    usage: maybe(Usage),
    backgroundWork: Schema.Boolean,
  }),
  Schema.Struct({ kind: Schema.Literal("closed"), key: Schema.String, closure: Closure }),
)
export type Entry = typeof Entry.Type

export const Dialog = Schema.Struct({
  key: Schema.String,
  type: Schema.String,
  data: Schema.optional(Schema.Unknown),
  asker: Text,
})
export type Dialog = typeof Dialog.Type

const Past = Schema.Union(
  Schema.Struct({ prompt: Schema.String, isTyped: Schema.Boolean, at: maybe(Schema.Number) }),
  Schema.Struct({ said: Schema.String, tools: Schema.Number }),
)
export type Past = typeof Past.Type

export const RESULTS = {
  look: Schema.Struct({
    /** Each is decoded by itself, so that one which c3 cannot read holds up no other. */
    entries: Schema.Array(Schema.Struct({ seq: Schema.Number }, Values)),
    dialogs: Schema.Array(Dialog),
    /** The tokens of the messages that wait in the host's own queue. */
    unread: Schema.Array(Schema.String),
    turn: Text,
    facts: Schema.Unknown,
    isFresh: Schema.Boolean,
  }),
  history: Schema.Array(Past),
  models: Schema.Array(
    Schema.Struct({ id: Schema.String, label: Schema.String, efforts: maybe(Schema.Array(Schema.String)) }),
  ),
  /** Whether the dialog took it. */
  answer: Schema.Boolean,
}

/** Each look has all of them, so one that is left out is no longer known. */
export const NO_FACTS: Facts = { mode: undefined, effort: undefined, contextPercent: undefined }

export const Notice = Schema.Union(Schema.Struct({ kind: Schema.Literal("changed") }), Done)
