// Reads a thread's past turns.
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { type Client, readPages } from "../protocol/Client.ts"
import type { Turn } from "../protocol/Protocol.ts"

const TURNS_A_PAGE = 10
const ITEMS_A_PAGE = 100

/** The id after which to report a thread that c3 begins to follow. Its past stays private. */
export const startingPoint = Effect.fnUntraced(function* (
  client: Client,
  threadId: string,
): Effect.fn.Return<string, Refusal> {
  const { data } = yield* client.call("thread/turns/list", { threadId, limit: 2, itemsView: "notLoaded" })
  return (data[0]?.completedAt ? data[0] : data[1])?.id ?? ""
})

/** The turns after one, oldest first, with their items. */
export const turnsAfter = Effect.fnUntraced(function* (
  client: Client,
  threadId: string,
  after: string,
): Effect.fn.Return<ReadonlyArray<Turn>, Refusal> {
  const newestFirst = yield* readPages(
    (cursor) =>
      client.call("thread/turns/list", { threadId, cursor, limit: TURNS_A_PAGE, itemsView: "notLoaded" }),
    (page) => page.some(({ id }) => id <= after),
  )
  return yield* Effect.forEach(newestFirst.filter(({ id }) => id > after).reverse(), (turn) =>
    Effect.map(
      readPages((cursor) =>
        client.call("thread/items/list", { threadId, turnId: turn.id, cursor, limit: ITEMS_A_PAGE }),
      ),
      (entries) => ({ ...turn, items: entries.map(({ item }) => item) }),
    ),
  )
})
