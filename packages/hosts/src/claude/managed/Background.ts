// Follows Claude Code's background commands and subagents, which an interrupt leaves running.
import type { SDKMessage } from "@anthropic-ai/claude-agent-sdk"
import { Effect } from "effect"
import { stillRunning } from "../../shared/StillRunning.ts"

/** `stop` returns whether the task has ended. */
export const makeBackground = (stop: (task: string) => Effect.Effect<boolean>) => {
  /** Descriptions by id. */
  let running = new Map<string, string>()
  let earlier = new Set<string>()
  const seen = new Set<string>()
  /** The model learns of a task's end with its next request. If the turn makes none, the host starts another turn. */
  let modelIsUntold = false
  return {
    /** A task still runs, or one has ended and the host is about to start a turn to tell the model. */
    isBusy: () => running.size > 0 || modelIsUntold,
    turnBegan: () => void (earlier = new Set(running.keys())),
    /** Returns a line for the progress message, if the message is worth one. */
    note: (message: Extract<SDKMessage, { type: "system" }>): string | undefined => {
      if ("ambient" in message && message.ambient) return undefined
      if (message.subtype === "task_started" && message.is_backgrounded !== false)
        return `▶️ ${message.description}`
      if (message.subtype === "task_progress") return `… ${message.summary ?? message.description}`
      if (message.subtype === "status" && message.status === "requesting") modelIsUntold = false
      if (message.subtype === "task_notification" && seen.delete(message.task_id)) {
        modelIsUntold ||= message.status !== "stopped"
        return `${message.status === "completed" ? "✅" : "⚠️"} ${message.status}: ${message.summary}`
      }
      if (message.subtype === "background_tasks_changed") {
        running = new Map(
          message.tasks.filter(({ ambient }) => !ambient).map((it) => [it.task_id, it.description]),
        )
        for (const id of running.keys()) seen.add(id)
      }
      return undefined
    },
    /** Ends what the latest turn started, and returns a note on whatever still runs. */
    stopTurn: Effect.gen(function* () {
      const own = [...running.keys()].filter((id) => !earlier.has(id))
      for (const id of yield* Effect.filter(own, stop, { concurrency: "unbounded" })) running.delete(id)
      return stillRunning([...running.values()])
    }),
  }
}
