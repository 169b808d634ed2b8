// Reads the updates of an ACP session, and adds them up to turns.
import type { Unreadable } from "@c3/core/ports/HostChanges"
import type { SessionEvent } from "@c3/core/ports/Session"
import type { Usage } from "@c3/core/ports/Usage"
import { Predicate, Schema } from "effect"
import { decoder, maybe } from "../../shared/Decoder.ts"

/** The body of `tool_call` and `tool_call_update`, and the subject of a permission request. */
export const ToolCall = Schema.Struct({
  toolCallId: Schema.String,
  title: maybe(Schema.String),
  kind: maybe(Schema.String),
  status: maybe(Schema.String),
  rawInput: Schema.optional(Schema.Unknown),
  content: maybe(Schema.Array(Schema.Unknown)),
  locations: maybe(Schema.Array(Schema.Struct({ path: Schema.String }))),
  _meta: Schema.optional(Schema.Unknown),
})
export type ToolCall = typeof ToolCall.Type

/** The kinds of `session/update` that c3 acts on. */
export const Update = Schema.Union(
  Schema.Struct({
    sessionUpdate: Schema.Literal("user_message_chunk", "agent_message_chunk"),
    content: Schema.Struct({ type: Schema.Literal("text"), text: Schema.String }),
  }),
  Schema.Struct({ sessionUpdate: Schema.Literal("tool_call", "tool_call_update"), ...ToolCall.fields }),
)
export type Update = typeof Update.Type

/** Takes the `update` of a `session/update`. Any other kind or shape returns undefined. */
export const decodeUpdate = decoder(Update)

const isNotText = Schema.is(
  Schema.Struct({
    content: Schema.Struct({ type: Schema.String.pipe(Schema.filter((it) => it !== "text")) }),
  }),
)

/** What is lost if this update does not decode. Undefined for a kind that c3 can do without. */
export const lostWith = (update: unknown): Pick<Unreadable, "part" | "name"> | undefined => {
  const name = Predicate.isRecord(update) ? update.sessionUpdate : undefined
  if (name === "tool_call" || name === "tool_call_update") return { part: "progress", name }
  return name === "agent_message_chunk" && !isNotText(update) ? { part: "answers", name } : undefined
}

const DETAIL_FIELDS = ["command", "file_path", "target_file", "path", "pattern", "query", "url", "tool_name"]

const detailOf = ({ rawInput, locations }: ToolCall): string | undefined =>
  (Predicate.isRecord(rawInput)
    ? DETAIL_FIELDS.map((name) => rawInput[name]).find(Predicate.isString)
    : undefined) ?? locations?.[0]?.path

export const Tokens = Schema.Struct({
  inputTokens: maybe(Schema.Number),
  outputTokens: maybe(Schema.Number),
  cachedReadTokens: maybe(Schema.Number),
})

export const usageOf = ({ inputTokens, outputTokens, cachedReadTokens }: typeof Tokens.Type): Usage => ({
  inputTokens,
  outputTokens,
  cachedTokens: cachedReadTokens,
})

export interface TurnEnd {
  readonly turnId: string
  /** ACP's `stopReason`, or `error` when the prompt failed. */
  readonly stopReason: string
  readonly error?: string | undefined
  readonly usage?: Usage | undefined
  readonly backgroundWork?: boolean | undefined
}

const CUT_SHORT: Readonly<Record<string, string>> = {
  max_tokens: "The model reached its limit of tokens.",
  max_turn_requests: "The turn reached its limit of model requests.",
  refusal: "The model refused to go on.",
}

/** `isOwn` picks out calls of c3's tools, which core sees by itself. */
export const makeTurnReader = (isOwn: (call: ToolCall) => boolean) => {
  /** The last thing that the agent wrote without a tool call in between. */
  let passage = ""
  let fresh = true
  let flushed = false
  return {
    /** Ends the passage that is arriving, and returns it once. Call it before a `tool_call`, a prompt and `finish`. */
    flush: (): Extract<SessionEvent, { _tag: "Said" }> | undefined => {
      if (fresh) return undefined
      fresh = flushed = true
      return { _tag: "Said", text: passage }
    },
    read: (update: Update): SessionEvent | undefined => {
      if (update.sessionUpdate === "tool_call") {
        fresh = true
        const tool = update.title ?? update.kind ?? "tool"
        return isOwn(update) ? undefined : { _tag: "ToolStarted", tool, detail: detailOf(update) }
      }
      if (update.sessionUpdate !== "agent_message_chunk") return undefined
      const delta = update.content.text
      if (fresh && delta.trim() === "") return undefined
      const event = { _tag: "TextStreamed", delta, fresh } as const
      passage = fresh ? delta : passage + delta
      fresh = flushed = false
      return event
    },
    /** Returns `TurnFinished`, and is then ready for the next turn. */
    finish: ({ stopReason, error, ...rest }: TurnEnd): SessionEvent => {
      const said = passage
      passage = ""
      fresh = true
      if (stopReason === "end_turn" || stopReason === "cancelled") {
        const outcome = stopReason === "end_turn" ? "answered" : "interrupted"
        return { _tag: "TurnFinished", outcome, text: said, ...rest }
      }
      const cause = error ?? CUT_SHORT[stopReason] ?? `The turn ended with "${stopReason}".`
      const text = flushed ? cause : `${said}\n\n${cause}`.trim()
      return { _tag: "TurnFinished", outcome: "failed", text, ...rest }
    },
  }
}
