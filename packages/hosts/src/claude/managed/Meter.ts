// Counts what Claude Code has used since its last turn ended, subagents included.
import type {
  ModelUsage,
  SDKAssistantMessage,
  SDKMessage,
  SDKResultMessage,
} from "@anthropic-ai/claude-agent-sdk"
import type { Usage } from "@c3/core/ports/Usage"
import { Number as Numbers, Record } from "effect"

/** The host's totals, which cover the whole conversation, turns at the desk included. */
interface Totals {
  readonly total_cost_usd: number
  readonly model_usage: Readonly<Record<string, ModelUsage>>
}

const NOTHING = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, costUsd: 0 }
type Figures = typeof NOTHING

const combine = (left: Figures, right: Figures, operate: (left: number, right: number) => number): Figures =>
  Record.map(left, (value, key) => operate(value, right[key]))
const sum = (parts: Iterable<Figures>): Figures =>
  [...parts].reduce((all, it) => combine(all, it, Numbers.sum), NOTHING)
const since = (before: Figures, now: Figures): Figures =>
  combine(before, now, (old, it) => Math.max(0, it - old))

const tokensOf = (usage: SDKAssistantMessage["message"]["usage"]): Figures => ({
  inputTokens: (usage.input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0),
  outputTokens: usage.output_tokens,
  cachedTokens: usage.cache_read_input_tokens ?? 0,
  costUsd: 0,
})

const figuresOf = ({ total_cost_usd: costUsd, model_usage: models }: Totals): Figures => {
  const byModel = Object.values(models).map((it) => ({
    inputTokens: it.inputTokens + it.cacheCreationInputTokens,
    outputTokens: it.outputTokens,
    cachedTokens: it.cacheReadInputTokens,
    costUsd: 0,
  }))
  return { ...sum(byModel), costUsd }
}

/** Prices differ from model to model, but keep roughly these ratios. */
const weightOf = (it: Figures): number => it.inputTokens + 5 * it.outputTokens + it.cachedTokens / 10

export const makeMeter = () => {
  let before: Figures | undefined = NOTHING
  let latest = NOTHING
  /** By response. The stream is ahead of the totals, but leaves out side requests and most of a subagent's output. */
  const streamed = new Map<string, Figures>()
  let streaming = ""

  return {
    /** Sets where this process began. Undefined if the host did not say. */
    start: (totals: Totals | undefined) => {
      before = totals && figuresOf(totals)
      latest = before ?? NOTHING
    },
    /** Returns whether the message shows that more was used. */
    note: (message: SDKMessage): boolean => {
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
    noteTotals: (totals: Totals) => void (latest = figuresOf(totals)),
    /** What has been used so far. Undefined for nothing. */
    running: (): Usage | undefined => {
      const [known, seen] = [before ? since(before, latest) : NOTHING, sum(streamed.values())]
      if (weightOf(known) >= weightOf(seen))
        return weightOf(known) > 0 ? { ...known, estimated: true } : undefined
      const rate = latest.costUsd / weightOf(latest)
      const costUsd = rate > 0 ? known.costUsd + rate * (weightOf(seen) - weightOf(known)) : undefined
      return { ...seen, costUsd, estimated: true }
    },
    /** What the turn used. Counting starts again from here. */
    finish: ({ usage, total_cost_usd, modelUsage }: SDKResultMessage): Usage => {
      const now = figuresOf({ total_cost_usd, model_usage: modelUsage })
      // /clear sets the totals back.
      const used = before && since(now.costUsd < before.costUsd ? NOTHING : before, now)
      before = latest = now
      streamed.clear()
      return used ?? { ...tokensOf(usage), costUsd: undefined }
    },
  }
}
