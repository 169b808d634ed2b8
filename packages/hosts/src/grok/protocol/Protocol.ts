// The part of Grok's extensions to ACP that c3 uses.
import { Predicate, Schema } from "effect"
import { lostWith, Tokens, type TurnEnd, Update, usageOf } from "../../acp/protocol/Updates.ts"
import { decoder, maybe } from "../../shared/Decoder.ts"

const kind = <const Name extends string, Fields extends Schema.Struct.Fields>(name: Name, fields: Fields) =>
  Schema.Struct({ sessionUpdate: Schema.Literal(name), ...fields })

const GrokUpdate = Schema.Union(
  Update,
  kind("turn_completed", {
    prompt_id: Schema.String,
    stop_reason: Schema.String,
    agent_result: maybe(Schema.String),
    usage: maybe(Tokens),
  }),
  kind("interaction_resolved", { tool_call_id: Schema.String }),
  kind("background_tasks", { tasks: Schema.Array(Schema.Struct({ status: Schema.String })) }),
  kind("subagent_spawned", { subagent_id: Schema.String }),
  kind("subagent_finished", { subagent_id: Schema.String }),
)
export type GrokUpdate = typeof GrokUpdate.Type

export const endOf = (update: Extract<GrokUpdate, { sessionUpdate: "turn_completed" }>): TurnEnd => ({
  turnId: update.prompt_id,
  stopReason: update.stop_reason,
  error: update.agent_result,
  usage: update.usage && usageOf(update.usage),
})

const Summaries = Schema.Array(Schema.Struct({ sessionId: Schema.String, resident: maybe(Schema.Boolean) }))

/** The result of `_x.ai/sessions/list`. */
export const Listing = Schema.Struct({ result: Schema.Struct({ sessions: Summaries }) })

const Notice = Schema.Union(
  Schema.Struct({
    method: Schema.Literal("session/update", "_x.ai/session/update", "_x.ai/session_notification"),
    params: Schema.Struct({
      sessionId: Schema.String,
      update: GrokUpdate,
      _meta: maybe(Schema.Struct({ isReplay: maybe(Schema.Boolean) })),
    }),
  }),
  Schema.Struct({
    method: Schema.Literal("_x.ai/queue/changed"),
    params: Schema.Struct({
      sessionId: Schema.String,
      entries: Schema.Array(Schema.Struct({ id: Schema.String })),
      runningPromptId: maybe(Schema.String),
    }),
  }),
  // A queued prompt has joined the running turn.
  Schema.Struct({
    method: Schema.Literal("_x.ai/session/interjection"),
    params: Schema.Struct({ sessionId: Schema.String, text: Schema.String }),
  }),
)
export type Notice = typeof Notice.Type

/** A notification from Grok or, with an id, a request. */
export interface Incoming {
  readonly id?: number | string | undefined
  readonly method: string
  readonly params: unknown
}

export const decodeNotice = decoder(Notice)

/** What is lost with a notification that did not decode. Undefined for one that c3 can do without. */
export const lostWithNotice = ({ params }: Incoming): ReturnType<typeof lostWith> => {
  const update = Predicate.isRecord(params) ? params.update : undefined
  if (!Predicate.isRecord(update) || Schema.is(GrokUpdate)(update)) return undefined
  return update.sessionUpdate === "turn_completed"
    ? { part: "answers", name: "turn_completed" }
    : lostWith(update)
}

const PREFIX = "c3-"

/** The id under which a batch waits in Grok's queue. */
export const promptIdOf = (token: string): string => PREFIX + token
export const tokenOf = (promptId: string | undefined): string | undefined =>
  promptId?.startsWith(PREFIX) ? promptId.slice(PREFIX.length) : undefined
