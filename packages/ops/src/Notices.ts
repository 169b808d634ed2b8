// Posts to the operator's private chat, if there is one.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Content } from "@c3/core/ports/Content"
import { Effect } from "effect"

export const tellOperator = Effect.fnUntraced(function* (
  content: Content,
  options: Parameters<Outbox["Type"]["post"]>[2] = { priority: "notice" },
) {
  const route = yield* (yield* Channels).operatorRoute()
  if (route) yield* (yield* Outbox).post(route.id, content, options)
})
