// The endpoint that has a running broker do the import.
import { endpoint } from "@c3/core/runtime/Endpoints"
import { Schema } from "effect"

/** Where the Go C3's files are. */
const Source = Schema.Struct({ state: Schema.String, queue: Schema.String, config: Schema.String })
export type Source = typeof Source.Type

const ImportRequest = Schema.Struct({ source: Source, dryRun: Schema.Boolean })
export type ImportRequest = typeof ImportRequest.Type

const Unreadable = Schema.Struct({
  file: Schema.String,
  line: Schema.optional(Schema.Number),
  reason: Schema.String,
})
export type Unreadable = typeof Unreadable.Type

/** The counts are of what this run added, or in a dry run would add. */
const Imported = Schema.Struct({
  topics: Schema.Number,
  resumes: Schema.Number,
  mappings: Schema.Number,
  messages: Schema.Number,
  /** Of `messages`, the voice notes that still need a transcript. */
  pendingVoice: Schema.Number,
  /** Of `messages`, those from people who may not write to an agent now. */
  setAside: Schema.Number,
  /** Rows that an earlier import, or c3's own poller, had brought in. */
  alreadyHere: Schema.Number,
  /** The update that polling now starts from, if the import moved it. */
  offset: Schema.NullOr(Schema.Number),
  unreadable: Schema.Array(Unreadable),
  unknownKeys: Schema.Array(Schema.String),
  notes: Schema.Array(Schema.String),
})
export type Imported = typeof Imported.Type

export const Import = endpoint("import", ImportRequest, Imported)
