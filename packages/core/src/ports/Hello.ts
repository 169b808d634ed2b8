// What an adapter says of itself and its host when it connects.
import { Schema } from "effect"

/** The adapter's first line on every connection. Old adapters outlive upgrades, so only add optional fields. */
export const Hello = Schema.Struct({
  c3: Schema.Literal("hello"),
  version: Schema.Number,
  /** Random, and the same for the life of the adapter process. It is the session's id. */
  instance: Schema.String,
  pid: Schema.Number,
  /** The adapter's parent, normally the host itself. */
  parentPid: Schema.Number,
  cwd: Schema.String,
  /** Only the variables that identify a host or its session: see `apps/adapter/src/hello.ts`. */
  env: Schema.Record({ key: Schema.String, value: Schema.String }),
  /** The words after `c3 adapter`. */
  args: Schema.Array(Schema.String),
  /** `clientInfo` of the host's `initialize`. */
  client: Schema.Struct({ name: Schema.String, version: Schema.optional(Schema.String) }),
  /** True when this adapter has been connected before. */
  reconnect: Schema.Boolean,
})
export type Hello = typeof Hello.Type
