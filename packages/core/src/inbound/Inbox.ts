// Each route's durable queue, oldest first.
import { Context, type Effect, Layer } from "effect"
import type { Message } from "../ports/Message.ts"
import { makeInbox, type Row } from "./InboxRepo.ts"

export type { Row }

export class Inbox extends Context.Tag("c3/core/Inbox")<Inbox, Effect.Effect.Success<typeof makeInbox>>() {
  static readonly layer = Layer.effect(Inbox, makeInbox)
}

/** The row's message for a listing, with the placeholder if it is not ready. A bare file shows its kind. */
export const asListed = ({ message, pending }: Row): Message => {
  if (pending !== null) return { ...message, text: `${pending} ${message.text}`.trim() }
  const files = message.attachments?.map(({ kind, name }) => `[${name ?? kind}]`) ?? []
  return { ...message, text: message.text || files.join(" ") }
}
