// What each row of Claude Code's transcript says.
import type { Usage } from "@c3/core/ports/Usage"
import { readLines } from "@c3/util/LogReader"
import { Effect, Either, Schema } from "effect"
import { existsSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { stripVTControlCharacters } from "node:util"
import { decoder } from "../../shared/Decoder.ts"
import { commandIn, promptIn } from "../protocol/PastTurns.ts"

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

/** What c3 reads of the results of the tools that start a timer or background work, or keep the todo list. */
const Outcome = Schema.Struct({
  id: Text,
  recurring: Flag,
  scheduledFor: Count,
  backgroundTaskId: Text,
  isAsync: Flag,
  agentId: Text,
  task: Schema.optional(Schema.Unknown),
  tasks: Schema.optional(Schema.Unknown),
  success: Flag,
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
  effort: Text,
  isSidechain: Flag,
  isMeta: Flag,
  isCompactSummary: Flag,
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
  /** Its text, if it was typed at the desk. */
  readonly typed?: string | undefined
}

export type Tokens = Pick<Usage, "inputTokens" | "outputTokens" | "cachedTokens">

export type Entry =
  | Prompt
  /** `queued` is no receipt: the queue is lost with the process. */
  | { readonly kind: "evidence"; readonly token: string; readonly how: "queued" | "pushed" | "fetched" }
  | { readonly kind: "request" }
  /** A message of the conversation, in a shape that c3 does not know. */
  | { readonly kind: "unreadable"; readonly role: "user" | "assistant" }
  /** A slash command that nobody typed has begun. */
  | { readonly kind: "command"; readonly name: string }
  /** What a command showed. `goesOn`: it runs in the background, and its end starts a turn. */
  | { readonly kind: "printed"; readonly text: string; readonly goesOn: boolean }
  | { readonly kind: "setting"; readonly model?: string | undefined; readonly effort: string | undefined }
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
      readonly failed: boolean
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

const commandEntries = (row: Row, text: string): ReadonlyArray<Entry> => {
  // /context prints a drawing, and then gives the model the same as Markdown.
  if (row.isMeta) return text.startsWith("## Context Usage") ? [{ kind: "printed", text, goesOn: false }] : []
  const output = /^<local-command-std(?:out|err)>([^]*?)<\/local-command-std/.exec(text)?.[1]
  if (output === undefined) {
    const name = /^\/(\S+)/.exec(commandIn(text) ?? text)?.[1]
    return name && row.origin?.kind !== "human" ? [{ kind: "command", name }] : []
  }
  const plain = stripVTControlCharacters(output).trim()
  const effort = /^Set (?:effort level to|model to .* with) `?(low|medium|high|xhigh|max)\b/.exec(plain)?.[1]
  if (effort) return [{ kind: "setting", effort }]
  return /^Context usage/i.test(plain)
    ? []
    : [{ kind: "printed", text: plain, goesOn: text.includes("<forked-skill-launch>") }]
}

const userEntries = (row: Row): ReadonlyArray<Entry> => {
  const { promptId: id, permissionDecision: decided, toolUseResult: outcome = {} } = row
  const text = textOf(row.message?.content)
  if (text.startsWith("[Request interrupted by user")) return [{ kind: "interrupted" }]
  const at = Date.parse(row.timestamp ?? "")
  const isDesks = decided?.source.startsWith("user") && decided.source !== "user_abort"
  const atDesk = !isDesks ? undefined : decided?.decision === "accept" ? "allowed" : "denied"
  const asked = promptIn(row)
  const typed = asked?.typedAtDesk ? asked.prompt : undefined
  return [
    ...(id
      ? [{ kind: "prompt", id, at, by: authorOf(row, text), timer: row.scheduledTaskId, typed } as const]
      : []),
    ...commandEntries(row, text),
    ...(row.origin?.kind === "task-notification" ? endedTasks(text, true) : []),
    ...blocksOf(row, "tool_result").map(
      ({ tool_use_id: id = "", is_error: failed = false }) =>
        ({ kind: "result", id, atDesk, outcome, failed }) as const,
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
    ...(model ? [{ kind: "setting", model, effort: row.effort } as const] : []),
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
  if (subtype === "local_command") return commandEntries(row, content)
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
  if (!row.message && (row.type === "user" || row.type === "assistant"))
    return [{ kind: "unreadable", role: row.type }]
  const evidence = tokens.flatMap((token): ReadonlyArray<Entry> => {
    const how = line.includes(token) ? evidenceIn(row, token) : undefined
    return how ? [{ kind: "evidence", token, how }] : []
  })
  return [...ownEntries(row), ...evidence]
}

/** Where and when the transcript's last turn began, if no row after the byte `from` ends it. */
export const unendedTurn = Effect.fnUntraced(function* (path: string | undefined, from: number) {
  let last: { readonly id: string; readonly start: number; readonly at: number; ended?: true } | undefined
  if (path !== undefined)
    yield* readLines(path, from, (line, start) =>
      Effect.sync(() => {
        for (const entry of entriesOf(line, []))
          if (entry.kind === "prompt" && entry.id !== last?.id)
            last = { id: entry.id, start, at: entry.at || 0 }
          else if (last && (entry.kind === "over" || entry.kind === "interrupted")) last.ended = true
      }),
    )
  return last?.ended ? undefined : last
})

/** For when no hook has named the file. Its folder's name comes from the project's path by unstated rules. */
export const findTranscript = (configFolder: string, conversation: string): string | undefined => {
  const projects = join(configFolder, "projects")
  return (existsSync(projects) ? readdirSync(projects) : [])
    .map((project) => join(projects, project, `${conversation}.jsonl`))
    .find((path) => existsSync(path))
}
