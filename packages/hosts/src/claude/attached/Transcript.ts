// What each row of Claude Code's transcript says.
import type { Usage } from "@c3/core/ports/Usage"
import { Either, Schema } from "effect"
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { decoder } from "../../shared/Decoder.ts"

/** The format is internal, so a field of an unexpected shape must not spoil its row. */
const lenient = <A, I>(schema: Schema.Schema<A, I>) =>
  Schema.optional(Schema.UndefinedOr(schema).annotations({ decodingFallback: () => Either.right(undefined) }))

const Text = lenient(Schema.String)
const Flag = lenient(Schema.Boolean)
const Count = lenient(Schema.Number)
const Input = Schema.Record({ key: Schema.String, value: Schema.Unknown })
const TextBlock = Schema.Struct({ type: Schema.String, text: Text })
const PlainContent = Schema.Union(Schema.String, Schema.Array(TextBlock))
const Block = Schema.Struct({
  ...TextBlock.fields,
  id: Text,
  name: Text,
  input: lenient(Input),
  tool_use_id: Text,
  content: lenient(PlainContent),
  is_error: Flag,
})

/** What c3 reads of the results of the tools that start a timer or background work. */
const Outcome = Schema.Struct({
  id: Text,
  recurring: Flag,
  scheduledFor: Count,
  backgroundTaskId: Text,
  isAsync: Flag,
  agentId: Text,
})
export type ToolOutcome = typeof Outcome.Type

/** As much of a transcript row as c3 reads. Other kinds of row quote the same text, and prove nothing. */
const Row = Schema.Struct({
  type: Schema.Literal(
    "user",
    "assistant",
    "attachment",
    "queue-operation",
    "system",
    "api-request",
    "call-started",
  ),
  subtype: Text,
  operation: Text,
  content: Text,
  uuid: Text,
  promptId: Text,
  timestamp: Text,
  querySource: Text,
  toolUseId: Text,
  scheduledTaskId: Text,
  wakeupSource: Text,
  isSidechain: Flag,
  isApiErrorMessage: Flag,
  quotaLimits: lenient(Schema.Struct({ status: Schema.String, resetsAt: Count })),
  origin: lenient(Schema.Struct({ kind: Schema.String })),
  permissionDecision: lenient(Schema.Struct({ decision: Schema.String, source: Schema.String })),
  toolUseResult: lenient(Outcome),
  attachment: lenient(Schema.Struct({ type: Schema.String, prompt: lenient(PlainContent) })),
  message: lenient(
    Schema.Struct({
      id: Text,
      model: Text,
      stop_reason: Text,
      content: Schema.Union(Schema.String, Schema.Array(Block)),
      usage: lenient(
        Schema.Struct({
          input_tokens: Schema.Number,
          output_tokens: Schema.Number,
          cache_creation_input_tokens: Count,
          cache_read_input_tokens: Count,
        }),
      ),
    }),
  ),
})
type Row = typeof Row.Type

const decodeRow = decoder(Schema.parseJson(Row))

const textOf = (content: typeof PlainContent.Type = ""): string =>
  typeof content === "string" ? content : content.flatMap(({ text }) => text ?? []).join("\n")

const blocksOf = ({ message }: Row, type: string): ReadonlyArray<typeof Block.Type> =>
  message && typeof message.content !== "string" ? message.content.filter((it) => it.type === type) : []

export interface Prompt {
  readonly kind: "prompt"
  readonly id: string
  readonly at: number
  /** `host` is the end of background work or of a usage limit. `command` may be one that needs no model. */
  readonly by: "person" | "command" | "host" | "timer" | "tool"
  readonly timer?: string | undefined
}

export type Tokens = Pick<Usage, "inputTokens" | "outputTokens" | "cachedTokens">

export type Entry =
  | Prompt
  /** `queued` is no receipt: the queue is lost with the process. */
  | { readonly kind: "evidence"; readonly token: string; readonly how: "queued" | "pushed" | "fetched" }
  | { readonly kind: "request" }
  /** One block of a model's message. */
  | { readonly kind: "output"; readonly message: string; readonly tokens: Tokens | undefined }
  | { readonly kind: "passage"; readonly key: string; readonly text: string; readonly final: boolean }
  | { readonly kind: "call"; readonly id: string; readonly tool: string; readonly input: typeof Input.Type }
  | { readonly kind: "call-started"; readonly id: string }
  | {
      readonly kind: "result"
      readonly id: string
      readonly atDesk: "allowed" | "denied" | undefined
      readonly outcome: ToolOutcome
    }
  /** Until it is `told`, the notice of the task's end waits in the host's queue. */
  | { readonly kind: "task-ended"; readonly task: string; readonly told: boolean }
  | {
      readonly kind: "failed"
      readonly text: string
      readonly limit?: { readonly resetsAt?: number } | undefined
    }
  /** `will-continue`: the host has set itself to go on once its usage limit resets. */
  | { readonly kind: "interrupted" | "will-continue" | "over" }

export type Evidence = Extract<Entry, { kind: "evidence" }>

const evidenceIn = (row: Row, token: string): Evidence["how"] | undefined => {
  if (row.type === "queue-operation")
    return row.operation === "enqueue" && row.content?.includes(token) ? "queued" : undefined
  if (row.attachment?.type === "queued_command" && textOf(row.attachment.prompt).includes(token))
    return "pushed"
  if (row.type !== "user") return undefined
  if (textOf(row.message?.content).includes(token)) return "pushed"
  // A bare token, as in a log or a query of c3's database, is not the end of a fetch.
  const closing = `id="${token}"`
  return blocksOf(row, "tool_result").some((it) => !it.is_error && textOf(it.content).includes(closing))
    ? "fetched"
    : undefined
}

const authorOf = (row: Row, text: string): Prompt["by"] => {
  if (blocksOf(row, "tool_result").length > 0) return "tool"
  if (row.scheduledTaskId !== undefined || row.wakeupSource !== undefined) return "timer"
  if (["task-notification", "auto-continuation"].includes(row.origin?.kind ?? "")) return "host"
  return /^<(local-command|command-name|bash-)/.test(text) ? "command" : "person"
}

const endedTasks = (text: string, told: boolean): ReadonlyArray<Entry> =>
  Array.from(text.matchAll(/^<task-notification>\s*<task-id>([^<]+)/gm), ([, task = ""]) => ({
    kind: "task-ended",
    task,
    told,
  }))

const userEntries = (row: Row): ReadonlyArray<Entry> => {
  const { promptId: id, permissionDecision: decided, toolUseResult: outcome = {} } = row
  const text = textOf(row.message?.content)
  if (text.startsWith("[Request interrupted by user")) return [{ kind: "interrupted" }]
  const at = Date.parse(row.timestamp ?? "")
  const isDesks = decided?.source.startsWith("user") && decided.source !== "user_abort"
  const atDesk = !isDesks ? undefined : decided?.decision === "accept" ? "allowed" : "denied"
  return [
    ...(id ? [{ kind: "prompt", id, at, by: authorOf(row, text), timer: row.scheduledTaskId } as const] : []),
    ...(row.origin?.kind === "task-notification" ? endedTasks(text, true) : []),
    ...blocksOf(row, "tool_result").map(
      ({ tool_use_id = "" }) => ({ kind: "result", id: tool_use_id, atDesk, outcome }) as const,
    ),
  ]
}

const assistantEntries = (row: Row): ReadonlyArray<Entry> => {
  const { id: message = "", model, usage, stop_reason, content } = row.message ?? {}
  const text = textOf(content)
  if (row.isApiErrorMessage) {
    const { status, resetsAt } = row.quotaLimits ?? {}
    const limit = status === "rejected" ? { ...(resetsAt && { resetsAt: resetsAt * 1000 }) } : undefined
    return [{ kind: "failed", text, limit }]
  }
  // The host's own filler, such as "No response requested."
  if (model === "<synthetic>") return []
  const tokens = usage && {
    inputTokens: usage.input_tokens + (usage.cache_creation_input_tokens ?? 0),
    outputTokens: usage.output_tokens,
    cachedTokens: usage.cache_read_input_tokens ?? 0,
  }
  const key = row.uuid ?? message
  return [
    { kind: "output", message, tokens },
    ...(text.trim() ? [{ kind: "passage", key, text, final: stop_reason === "end_turn" } as const] : []),
    ...blocksOf(row, "tool_use").map(
      ({ id = "", name = "", input = {} }) => ({ kind: "call", id, tool: name, input }) as const,
    ),
  ]
}

const ownEntries = (row: Row): ReadonlyArray<Entry> => {
  const { type, subtype, content = "" } = row
  if (type === "user") return userEntries(row)
  if (type === "assistant") return assistantEntries(row)
  if (type === "api-request")
    return row.querySource?.startsWith("repl_main_thread") ? [{ kind: "request" }] : []
  if (type === "call-started") return [{ kind: "call-started", id: row.toolUseId ?? "" }]
  if (subtype === "turn_duration") return [{ kind: "over" }]
  if (subtype === "informational" && content.includes("continue automatically"))
    return [{ kind: "will-continue" }]
  const isNotice = type === "queue-operation" && content.startsWith("<task-notification>")
  return isNotice ? endedTasks(content, row.operation !== "enqueue") : []
}

/** What one line says about the main conversation, and about the batches with these tokens. */
export const entriesOf = (line: string, tokens: ReadonlyArray<string>): ReadonlyArray<Entry> => {
  const row = decodeRow(line)
  if (!row || row.isSidechain) return []
  const evidence = tokens.flatMap((token): ReadonlyArray<Entry> => {
    const how = line.includes(token) ? evidenceIn(row, token) : undefined
    return how ? [{ kind: "evidence", token, how }] : []
  })
  return [...ownEntries(row), ...evidence]
}

/** For when no hook has named the file. Its folder's name comes from the project's path by unstated rules. */
export const findTranscript = (configFolder: string, conversation: string): string | undefined => {
  const projects = join(configFolder, "projects")
  return (existsSync(projects) ? readdirSync(projects) : [])
    .map((project) => join(projects, project, `${conversation}.jsonl`))
    .find((path) => existsSync(path))
}
