// Answers a tap by changing the message that was tapped.
import { Effect } from "effect"
import type { Content } from "../ports/Content.ts"
import type { Invocation } from "../runtime/Commands.ts"
import { Outbox } from "./Outbox.ts"

/** After a tap, puts the content in place of the message that was tapped. Returns what is left to post. */
export const inPlace = Effect.fnUntraced(function* ({ route, message }: Invocation, content: Content) {
  const outbox = yield* Outbox
  const panel = { ...content, single: true }
  const sent = message.event && (yield* outbox.findSent(route.channel, route.chat, message.id))
  return sent ? yield* Effect.as(outbox.revise(sent.id, panel), undefined) : panel
})
