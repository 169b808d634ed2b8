// Follows the tool calls and subagents of a managed Codex, and ends them when a turn is stopped.
import { type Launch, toolStarted } from "@c3/core/ports/Runner"
import { Effect } from "effect"
import { stillRunning } from "../../shared/StillRunning.ts"
import { diffOf } from "../protocol/Approvals.ts"
import type { Client } from "../protocol/Client.ts"
import { endCommands } from "../protocol/Commands.ts"
import type { Item, ServerRequest, Turn } from "../protocol/Protocol.ts"
import { useOf } from "./Tools.ts"

const SUBAGENT: Readonly<Record<string, string>> = {
  inProgress: "▶️ A subagent has started",
  completed: "✅ A subagent has finished",
}

export const makeWork = (client: Client, report: Launch["report"]) => {
  const items = new Map<string, Item>()
  const subagents = new Map<string, string>()
  const commands = new Set<string>()
  let stateful = false

  return {
    /** The running turn of each subagent, by its thread. */
    subagents: subagents as ReadonlyMap<string, string>,
    /** Closing the thread would restart an MCP server that is in use. */
    isStateful: () => stateful,
    turnBegan: () => commands.clear(),
    /** The running call that a request is about. */
    itemOf: ({ params }: ServerRequest) =>
      "itemId" in params
        ? items.get(params.itemId)
        : [...items.values()].findLast(
            (it) => it.type === "mcpToolCall" && "serverName" in params && it.server === params.serverName,
          ),
    noteItem: Effect.fnUntraced(function* (item: Item, complete: boolean) {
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
    noteSubagent: (threadId: string, { id, status }: Turn) => {
      if (status === "inProgress") subagents.set(threadId, id)
      else subagents.delete(threadId)
      return report({
        _tag: "BackgroundProgress",
        text: SUBAGENT[status] ?? `⚠️ A subagent has ended: ${status}`,
      })
    },
    /** Ends the subagents and the latest turn's commands, and returns a note on whatever still runs. */
    stop: Effect.fnUntraced(function* (own: string) {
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
