// Counts the tokens of a managed Codex, with those of its subagents, which are threads of their own.
import { addUsage, type Usage } from "@c3/core/ports/Usage"
import type { TokenUsage } from "../protocol/Protocol.ts"

export const makeMeter = () => {
  const totals = new Map<string, TokenUsage["total"]>()
  let running: Usage = {}
  let ended: Usage = {}
  return {
    /** `isLive` is false for the figures that a resumed or forked thread repeats. Returns whether more was used. */
    note: (threadId: string, { total, last }: TokenUsage, isLive: boolean): boolean => {
      const before = totals.get(threadId)
      totals.set(threadId, total)
      if (!isLive || before?.totalTokens === total.totalTokens) return false
      const more = (key: keyof typeof total): number =>
        before ? Math.max(0, total[key] - before[key]) : last[key]
      // Codex counts cached tokens among the input.
      const cachedTokens = more("cachedInputTokens")
      running = addUsage(running, {
        inputTokens: more("inputTokens") - cachedTokens,
        outputTokens: more("outputTokens"),
        cachedTokens,
      })
      return true
    },
    /** Since the last turn ended. */
    running: () => running,
    /** Since the process started. */
    total: () => addUsage(ended, running),
    /** Returns what the turn used, and starts counting again. */
    finish: (): Usage => {
      const used = running
      ended = addUsage(ended, used)
      running = {}
      return used
    },
  }
}
