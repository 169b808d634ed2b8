// Receipts for hosts that offer no evidence of their own. The pipe keeps order, so a host that answers a ping sent
// after the result, or makes another call, has read that result.
import type { Refusal } from "@c3/util/Refusal"
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js"
import { Effect } from "effect"

export const callId = (id: unknown): string => JSON.stringify(id)

export const makeFetchReceipts = (ping: Effect.Effect<unknown, Refusal>) => {
  const fetches = new Map<string, { readonly confirm: Effect.Effect<void>; sent: boolean }>()

  const confirm = (id: string): Effect.Effect<void> =>
    Effect.suspend(() => {
      const fetch = fetches.get(id)
      if (!fetch?.sent) return Effect.void
      fetches.delete(id)
      return fetch.confirm
    })

  return {
    expect: (id: string, confirmation: Effect.Effect<void>): void =>
      void fetches.set(id, { confirm: confirmation, sent: false }),
    /** A cancelled call's result is thrown away, even if it was already on its way. */
    cancelled: (id: string): void => void fetches.delete(id),
    /** Returns what to run now that this message has been written, if anything. */
    written: (message: JSONRPCMessage): Effect.Effect<void> | undefined => {
      const id = "result" in message ? callId(message.id) : ""
      const fetch = fetches.get(id)
      if (!fetch) return undefined
      fetch.sent = true
      return Effect.ignore(Effect.zipRight(ping, confirm(id)))
    },
    nextCall: Effect.suspend(() => Effect.forEach([...fetches.keys()], confirm, { discard: true })),
  }
}
