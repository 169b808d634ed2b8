// Follows Claude Code's background commands and subagents, which an interrupt leaves running.
import type { SDKMessage } from "@anthropic-ai/claude-agent-sdk"
import { Effect } from "effect"
import { stillRunning } from "../../shared/StillRunning.ts"

export interface Background {
  /** Gives a line for the progress message, if the message is worth one. */
  note(message: Extract<SDKMessage, { type: "system" }>): string | undefined
  isBusy(): boolean
  turnBegan(): void
  /** Ends what the latest turn started, and gives a note on whatever still runs. */
  readonly stopTurn: Effect.Effect<string | undefined>
}

/** `stop` gives whether the task has ended. */
export const makeBackground = (stop: (task: string) => Effect.Effect<boolean>): Background => {
  /** Descriptions by id. */
  let running = new Map<string, string>()
  let earlier = new Set<string>()
  const seen = new Set<string>()
  return {
    isBusy: () => running.size > 0,
    turnBegan: () => void (earlier = new Set(running.keys())),
    note: (message) => {
      if ("ambient" in message && message.ambient) return undefined
      if (message.subtype === "task_started" && message.is_backgrounded !== false)
        return `▶️ ${message.description}`
      if (message.subtype === "task_progress") return `… ${message.summary ?? message.description}`
      if (message.subtype === "task_notification" && seen.delete(message.task_id))
        return `${message.status === "completed" ? "✅" : "⚠️"} ${message.status}: ${message.summary}`
      if (message.subtype === "background_tasks_changed") {
        running = new Map(
          message.tasks.filter(({ ambient }) => !ambient).map((it) => [it.task_id, it.description]),
        )
        for (const id of running.keys()) seen.add(id)
      }
      return undefined
    },
    stopTurn: Effect.gen(function* () {
      const own = [...running.keys()].filter((id) => !earlier.has(id))
      for (const id of yield* Effect.filter(own, stop, { concurrency: "unbounded" })) running.delete(id)
      return stillRunning([...running.values()])
    }),
  }
}
