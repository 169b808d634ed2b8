// The part of OpenCode's API that c3 reads, as the plugin in `apps/adapter` passes it on.
import { Schema } from "effect"
import { maybe, Values } from "../../shared/Decoder.ts"
import { Done } from "../../shared/PluginJobs.ts"

const Text = maybe(Schema.String)
const Flag = maybe(Schema.Boolean)

/** Every kind of part has `type`, and only its own kind's other fields. */
const Part = Schema.Struct({
  type: Schema.String,
  id: Text,
  text: Text,
  /** OpenCode wrote the text, and not the person. */
  synthetic: Flag,
  time: maybe(Schema.Struct({ end: maybe(Schema.Number) })),
  /** Of a compaction. */
  auto: Flag,
  /** Of a command that runs as a subagent. */
  command: Text,
  tool: Text,
  callID: Text,
  state: maybe(Schema.Struct({ status: Schema.String, input: Values, error: Text })),
})
export type Part = typeof Part.Type

/** The person's message, or one step of the model's answer to the message `parentID`. */
export const Message = Schema.Struct({
  info: Schema.Struct({
    id: Schema.String,
    role: Schema.String,
    time: Schema.Struct({ created: Schema.Number, completed: maybe(Schema.Number) }),
    parentID: Text,
    finish: Text,
    /** The step is a compaction. */
    summary: Flag,
    error: maybe(Schema.Struct({ name: Schema.String, data: maybe(Schema.Struct({ message: Text })) })),
    cost: maybe(Schema.Number),
    tokens: maybe(
      Schema.Struct({
        input: Schema.Number,
        output: Schema.Number,
        reasoning: Schema.Number,
        cache: Schema.Struct({ read: Schema.Number, write: Schema.Number }),
      }),
    ),
  }),
  parts: Schema.Array(Part),
})
export type Message = typeof Message.Type

/** What OpenCode calls a session. Its agent and model are those of its last message. */
export const Saved = Schema.Struct({
  id: Schema.String,
  parentID: Text,
  title: Schema.String,
  agent: Text,
  model: maybe(Schema.Struct({ id: Schema.String, providerID: Schema.String, variant: Text })),
  time: Schema.Struct({ created: Schema.Number }),
})
export type Saved = typeof Saved.Type

const asking = {
  id: Schema.String,
  sessionID: Schema.String,
  tool: maybe(Schema.Struct({ messageID: Schema.String, callID: Schema.String })),
}

export const Permission = Schema.Struct({
  ...asking,
  permission: Schema.String,
  patterns: Schema.Array(Schema.String),
  metadata: Values,
})
export type Permission = typeof Permission.Type

export const Asked = Schema.Struct({
  ...asking,
  questions: Schema.NonEmptyArray(
    Schema.Struct({
      question: Schema.String,
      options: Schema.Array(Schema.Struct({ label: Schema.String, description: Text })),
      multiple: Flag,
    }),
  ),
})
export type Asked = typeof Asked.Type

/** The plugin's jobs that return something, by name. Null stands for what OpenCode does not have. */
export const RESULTS = {
  view: Schema.Struct({ shown: Text, since: Schema.Number }),
  model: Schema.NullOr(Schema.Struct({ name: Schema.String, context: Schema.Number })),
  "command.list": Schema.Array(Schema.Struct({ name: Schema.String })),
  "permission.list": Schema.Array(Permission),
  "question.list": Schema.Array(Asked),
  "session.create": Saved,
  "session.get": Schema.NullOr(Saved),
  "session.message": Schema.NullOr(Message),
  "session.messages": Schema.NullOr(Schema.Array(Message)),
  /** It lists only those that are at work. */
  "session.status": Schema.Record({
    key: Schema.String,
    value: Schema.Struct({ type: Schema.String, message: Text }),
  }),
  "session.todo": Schema.NullOr(
    Schema.Array(Schema.Struct({ content: Schema.String, status: Schema.String })),
  ),
}

export const Notice = Schema.Union(
  Schema.Struct({ kind: Schema.Literal("changed", "todos") }),
  /** A question has no `reply`. */
  Schema.Struct({ kind: Schema.Literal("replied"), request: Schema.String, reply: Text }),
  Done,
)
export type Notice = typeof Notice.Type
