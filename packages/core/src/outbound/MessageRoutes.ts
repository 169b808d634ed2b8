import { Effect } from "effect"
import type { Address } from "../ports/Route.ts"
import { Store } from "../store/Store.ts"
import { Outbox } from "./Outbox.ts"

/** The routes of a chat share one series of message ids. This gives a message's route, while c3 remembers it. */
export const makeRouteFinder = Effect.gen(function* () {
  const { sql } = yield* Store
  const outbox = yield* Outbox
  return Effect.fnUntraced(function* (
    { channel, chat }: Pick<Address, "channel" | "chat">,
    messageId: number,
  ): Effect.fn.Return<number | undefined> {
    const sent = yield* outbox.findSent(channel, chat, messageId)
    if (sent) return sent.route.id
    const [row] = yield* sql<{ route: number }>`
      select route from seen where channel = ${channel} and chat = ${chat} and message_id = ${messageId}
      union all select route from progress join routes on routes.id = route
      where channel = ${channel} and chat = ${chat} and message_id = ${messageId}`
    return row?.route
  })
})
