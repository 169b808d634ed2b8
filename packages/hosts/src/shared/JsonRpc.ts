// Matches JSON-RPC responses to requests. Codex and Grok each frame the messages in their own way.
import type { Refusal } from "@c3/util/Refusal"
import { Deferred, Effect, FiberId } from "effect"

export const makeCalls = (send: (message: object) => void) => {
  const waiting = new Map<unknown, Deferred.Deferred<unknown, Refusal>>()
  const ended = Deferred.unsafeMake<never, Refusal>(FiberId.none)
  let [isOpen, lastId] = [true, 0]
  return {
    request: (method: string, params: object): Effect.Effect<unknown, Refusal> =>
      Effect.suspend(() => {
        if (!isOpen) return ended
        const [id, response] = [++lastId, Deferred.unsafeMake<unknown, Refusal>(FiberId.none)]
        waiting.set(id, response)
        send({ id, method, params })
        return Effect.ensuring(
          response,
          Effect.sync(() => waiting.delete(id)),
        )
      }),
    isOpen: (): boolean => isOpen,
    answered: (id: unknown, result: Effect.Effect<unknown, Refusal>): void => {
      const response = waiting.get(id)
      if (response) Deferred.unsafeDone(response, result)
    },
    /** Fails every request in flight, and every later one. */
    end: (reason: Refusal): void => {
      isOpen = false
      Deferred.unsafeDone(ended, Effect.fail(reason))
      for (const response of waiting.values()) Deferred.unsafeDone(response, Effect.fail(reason))
    },
    /** Fails, with the reason, when the connection has ended. */
    lost: Deferred.await(ended),
  }
}
