import { type Launch, toolStarted } from "@c3/core/ports/Runner"
import { Effect } from "effect"
import { stillRunning } from "../../shared/StillRunning.ts"
// Follows the tool calls and subagents of a managed Codex, and ends them when a turn is stopped.
import { diffOf } from "../protocol/Approvals.ts"
import type { Client } from "../protocol/Client.ts"
import { endCommands } from "../protocol/Commands.ts"
import type { Item, ServerRequest, Turn } from "../protocol/Protocol.ts"
import { useOf } from "./Tools.ts"

export interface Work {
  noteItem(item: Item, complete: boolean): Effect.Effect<void>
  noteSubagent(threadId: string, turn: Turn): Effect.Effect<void>
  /** The running call that a request is about. */
  itemOf(request: ServerRequest): Item | undefined
  /** The running turn of each subagent, by its thread. */
  readonly subagents: ReadonlyMap<string, string>
  /** Closing the thread would restart an MCP server that is in use. */
  isStateful(): boolean
  turnBegan(): void
  /** Ends the subagents and the latest turn's commands, and gives a note on whatever still runs. */
  stop(threadId: string): Effect.Effect<string | undefined>
}

const SUBAGENT: Readonly<Record<string, string>> = {
  inProgress: "▶️ A subagent has started",
  completed: "✅ A subagent has finished",
}

export const makeWork = (client: Client, report: Launch["report"]): Work => {
  const items = new Map<string, Item>()
  const subagents = new Map<string, string>()
  const commands = new Set<string>()
  let stateful = false

  return {
    subagents,
    isStateful: () => stateful,
    turnBegan: () => commands.clear(),
    itemOf: ({ params }) =>
      "itemId" in params
        ? items.get(params.itemId)
        : [...items.values()].findLast(
            (it) => it.type === "mcpToolCall" && "serverName" in params && it.server === params.serverName,
          ),
    noteItem: Effect.fnUntraced(function* (item, complete) {
      const use = useOf(item)
      if (!use) return
      if (item.type === "mcpToolCall" && use.action.kind !== "c3") stateful = true
      if (item.type === "commandExecution") commands.add(item.id)
      if (!complete) return yield* (items.set(item.id, item), report(toolStarted(use)))
      items.delete(item.id)
      if (item.type === "fileChange" && item.status === "completed")
        for (const change of item.changes)
          yield* report({
            _tag: "FileEdited",
            path: change.kind.move_path ?? change.path,
            diff: diffOf(change),
          })
    }),
    noteSubagent: (threadId, { id, status }) => {
      if (status === "inProgress") subagents.set(threadId, id)
      else subagents.delete(threadId)
      return report({
        _tag: "BackgroundProgress",
        text: SUBAGENT[status] ?? `⚠️ A subagent has ended: ${status}`,
      })
    },
    stop: Effect.fnUntraced(function* (own) {
      const threads = [own, ...subagents.keys()]
      const left: Array<string> = []
      for (const [threadId, turnId] of subagents)
        if (yield* Effect.isSuccess(client.call("turn/interrupt", { threadId, turnId })))
          subagents.delete(threadId)
        else left.push("a subagent")
      const unknown = ["perhaps a command, as Codex did not say"]
      for (const threadId of threads)
        left.push(...(yield* Effect.orElseSucceed(endCommands(client, threadId, commands), () => unknown)))
      return stillRunning(left)
    }),
  }
}
