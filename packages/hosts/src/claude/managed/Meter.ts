import type { ModelUsage, SDKMessage, SDKResultMessage } from "@anthropic-ai/claude-agent-sdk"
// Counts what Claude Code has used since its last turn ended, subagents included.
import { type Usage } from "@c3/core/ports/Usage"

/** The host's totals, which cover the whole conversation, turns at the desk included. */
export interface Totals {
  readonly total_cost_usd: number
  readonly model_usage: Readonly<Record<string, ModelUsage>>
}

interface Tokens {
  readonly inputTokens: number
  readonly outputTokens: number
  readonly cachedTokens: number
}
type Figures = Tokens & { readonly costUsd: number }

interface ApiUsage {
  readonly input_tokens: number | null
  readonly output_tokens: number
  readonly cache_creation_input_tokens: number | null
  readonly cache_read_input_tokens: number | null
}

export interface Meter {
  /** Sets where this process began. Undefined if the host did not say. */
  start(totals: Totals | undefined): void
  /** Gives whether the message shows that more was used. */
  note(message: SDKMessage): boolean
  noteTotals(totals: Totals): void
  /** What has been used so far. Undefined for nothing. */
  running(): Usage | undefined
  /** What the turn used. Counting starts again from here. */
  finish(result: SDKResultMessage): Usage
}

const NOTHING: Figures = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, costUsd: 0 }

const sum = (parts: Iterable<Tokens>): Tokens =>
  [...parts].reduce(
    (all, part) => ({
      inputTokens: all.inputTokens + part.inputTokens,
      outputTokens: all.outputTokens + part.outputTokens,
      cachedTokens: all.cachedTokens + part.cachedTokens,
    }),
    { inputTokens: 0, outputTokens: 0, cachedTokens: 0 },
  )

const tokensOf = (usage: ApiUsage): Tokens => ({
  inputTokens: (usage.input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0),
  outputTokens: usage.output_tokens,
  cachedTokens: usage.cache_read_input_tokens ?? 0,
})

const figuresOf = ({ total_cost_usd: costUsd, model_usage: models }: Totals): Figures => ({
  costUsd,
  ...sum(
    Object.values(models).map((it) => ({
      inputTokens: it.inputTokens + it.cacheCreationInputTokens,
      outputTokens: it.outputTokens,
      cachedTokens: it.cacheReadInputTokens,
    })),
  ),
})

const since = (before: Figures, now: Figures): Figures => ({
  inputTokens: Math.max(0, now.inputTokens - before.inputTokens),
  outputTokens: Math.max(0, now.outputTokens - before.outputTokens),
  cachedTokens: Math.max(0, now.cachedTokens - before.cachedTokens),
  costUsd: Math.max(0, now.costUsd - before.costUsd),
})

/** Prices differ from model to model, but keep roughly these ratios. */
const weightOf = (it: Tokens): number => it.inputTokens + 5 * it.outputTokens + it.cachedTokens / 10

export const makeMeter = (): Meter => {
  let before: Figures | undefined = NOTHING
  let latest = NOTHING
  /** By response. The stream is ahead of the totals, but leaves out side requests and most of a subagent's output. */
  const streamed = new Map<string, Tokens>()
  let streaming = ""

  return {
    start: (totals) => {
      before = totals && figuresOf(totals)
      latest = before ?? NOTHING
    },
    note: (message) => {
      if (message.type === "assistant" && message.parent_tool_use_id !== null)
        return Boolean(streamed.set(message.message.id, tokensOf(message.message.usage)))
      if (message.type === "system")
        return message.subtype.startsWith("task_") || message.subtype === "compact_boundary"
      if (message.type !== "stream_event" || message.parent_tool_use_id !== null) return false
      const { event } = message
      if (event.type === "message_start")
        streamed.set((streaming = event.message.id), tokensOf(event.message.usage))
      const begun = streamed.get(streaming)
      if (event.type === "message_delta" && begun)
        streamed.set(streaming, { ...begun, outputTokens: event.usage.output_tokens })
      return event.type === "message_stop"
    },
    noteTotals: (totals) => void (latest = figuresOf(totals)),
    running: () => {
      const [known, seen] = [before ? since(before, latest) : NOTHING, sum(streamed.values())]
      if (weightOf(known) >= weightOf(seen))
        return weightOf(known) > 0 ? { ...known, estimated: true } : undefined
      const rate = latest.costUsd / weightOf(latest)
      const costUsd = rate > 0 ? known.costUsd + rate * (weightOf(seen) - weightOf(known)) : undefined
      return { ...seen, costUsd, estimated: true }
    },
    finish: ({ usage, total_cost_usd, modelUsage }) => {
      const now = figuresOf({ total_cost_usd, model_usage: modelUsage })
      // /clear sets the totals back.
      const used = before && since(now.costUsd < before.costUsd ? NOTHING : before, now)
      before = latest = now
      streamed.clear()
      return used ?? tokensOf(usage)
    },
  }
}
