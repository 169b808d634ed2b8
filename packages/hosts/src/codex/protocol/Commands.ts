// Ends a turn's shell commands. An interrupt only moves them to the background.
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import type { Client } from "./Client.ts"

/** Ends the commands of these items, and returns the command lines of all that still run. */
export const endCommands = Effect.fnUntraced(function* (
  client: Client,
  threadId: string,
  items: ReadonlySet<string>,
): Effect.fn.Return<ReadonlyArray<string>, Refusal> {
  const list = client.call("thread/backgroundTerminals/list", { threadId })
  const ended = new Set<string>()
  for (const { itemId, processId } of (yield* list).data) {
    if (!items.has(itemId)) continue
    const terminate = client.call("thread/backgroundTerminals/terminate", { threadId, processId })
    if ((yield* Effect.orElseSucceed(terminate, () => undefined))?.terminated) ended.add(processId)
  }
  return (yield* list).data.flatMap(({ processId, command }) => (ended.has(processId) ? [] : command))
})
