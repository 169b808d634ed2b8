// Reads the mode, the plan's limits and the todo list from the Claude Agent SDK's messages.
import type { SDKControlGetUsageResponse, SDKMessage } from "@anthropic-ai/claude-agent-sdk"
import type { Facts, PlanLimit } from "@c3/core/ports/Facts"
import type { Program } from "@c3/core/ports/Program"
import { peekJson } from "@c3/util/Files"
import { Effect, Predicate } from "effect"
import { readdir } from "node:fs/promises"
import { join } from "node:path"
import { table } from "../../shared/FolderSettings.ts"
import { configFolder } from "../protocol/ConfigFolder.ts"
import { modeOf } from "../protocol/Modes.ts"
import { isTodoTool, shownTodos, todosAfter, type TrackedTodo } from "../protocol/Todos.ts"

const WINDOWS: Readonly<Record<string, string>> = {
  five_hour: "5-hour",
  seven_day: "weekly",
  seven_day_opus: "weekly Opus",
  seven_day_sonnet: "weekly Sonnet",
}
const MAX_SAVED_TASKS = 200

export const makeFactReader = () => {
  const limits = new Map<string, PlanLimit>()
  const todoCalls = new Map<string, { readonly name: string; readonly input: unknown }>()
  let todos: ReadonlyArray<TrackedTodo> = []

  const noteLimit = (name: string, percent: number, resetsAt: number): void => {
    const window = WINDOWS[name]
    if (window) limits.set(window, { window, percent, resetsAt: resetsAt || undefined })
  }
  const limitFacts = (): Facts | undefined =>
    limits.size > 0 ? { limits: Object.values(WINDOWS).flatMap((it) => limits.get(it) ?? []) } : undefined

  return {
    /** Undefined for a message that says nothing of them. */
    read: (message: SDKMessage): Facts | undefined => {
      if (message.type === "system" && (message.subtype === "init" || message.subtype === "status"))
        return message.permissionMode && { mode: modeOf(message.permissionMode) ?? "ask" }
      if (message.type === "rate_limit_event") {
        const { rateLimitType: named = "", unifiedWindows } = table(message.rate_limit_info)
        // The SDK does not declare `unifiedWindows`, which has every window and not only the fullest.
        const windows = { [String(named)]: message.rate_limit_info, ...table(unifiedWindows) }
        for (const [name, { utilization, resetsAt }] of Object.entries(windows).map(
          ([key, it]) => [key, table(it)] as const,
        ))
          if (Predicate.isNumber(utilization))
            noteLimit(name, Math.round(utilization * 100), Number(resetsAt) * 1000)
        return limitFacts()
      }
      if (message.type === "result") todoCalls.clear()
      if (message.type === "assistant" && message.parent_tool_use_id === null)
        for (const block of message.message.content)
          if (block.type === "tool_use" && isTodoTool(block.name)) todoCalls.set(block.id, block)
      if (message.type !== "user" || Predicate.isString(message.message.content)) return undefined
      const result = message.message.content.find((block) => block.type === "tool_result")
      const call =
        result?.type === "tool_result" && !result.is_error ? todoCalls.get(result.tool_use_id) : undefined
      const after = call && todosAfter(todos, call.name, call.input, message.tool_use_result)
      return after && { todos: shownTodos((todos = after)) }
    },
    readTotals: ({ rate_limits: windows }: SDKControlGetUsageResponse): Facts | undefined => {
      for (const [name, window] of Object.entries(windows ?? {})) {
        const { utilization, resets_at: resetsAt } = table(window)
        if (Predicate.isNumber(utilization)) noteLimit(name, utilization, Date.parse(String(resetsAt)))
      }
      return limitFacts()
    },
    /** The host keeps a conversation's tasks in files, and later calls name them only by their ids. */
    resume: Effect.fnUntraced(function* ({ env }: Program, conversation: string) {
      const folder = join(configFolder(env), "tasks", conversation)
      const names = yield* Effect.promise(() => readdir(folder).catch(() => []))
      const ids = names.flatMap((name) => /^(\d+)\.json$/.exec(name)?.[1] ?? []).map(Number)
      const latest = ids.sort((left, right) => left - right).slice(-MAX_SAVED_TASKS)
      const tasks = yield* Effect.forEach(latest, (id) => peekJson(join(folder, `${id}.json`)))
      todos = todosAfter([], "TaskList", {}, { tasks }) ?? []
    }),
  }
}
