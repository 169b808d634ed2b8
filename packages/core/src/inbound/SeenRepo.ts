// The messages that c3 has taken in lately, by which it recognises one that a channel sends again.
import { Clock, Effect } from "effect"
import { hash } from "node:crypto"
import type { Message } from "../ports/Message.ts"
import type { Address } from "../ports/Route.ts"
import { Store } from "../store/Store.ts"

/** A file's id may change from one update to the next, so a replaced file is told by its size and name. */
export const digestOf = ({ text, attachments = [] }: Message): string =>
  hash(
    "sha256",
    text + attachments.map(({ size, name, quoted }) => (quoted ? "" : `\0${size}${name}`)).join(""),
    "base64",
  ).slice(0, 12)

export const wasSeen = Effect.fnUntraced(function* ({ channel, chat }: Address, message: Message) {
  const rows = yield* (yield* Store).sql`
    select 1 from seen
    where channel = ${channel} and chat = ${chat} and message_id = ${message.id} and digest = ${digestOf(message)}`
  return rows.length > 0
})

/** For a message that reached the inbox without passing intake. */
export const markSeen = Effect.fnUntraced(function* (
  route: Address & { readonly id: number },
  message: Message,
) {
  yield* (yield* Store).sql`
    insert or ignore into seen (channel, chat, message_id, route, digest, at)
    values (${route.channel}, ${route.chat}, ${message.id}, ${route.id}, ${digestOf(message)}, ${yield* Clock.currentTimeMillis})`
})
