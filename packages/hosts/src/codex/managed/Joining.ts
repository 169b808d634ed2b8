// Adds a message to the running turn. Codex can accept one and then drop it, so only its echo counts.
import type { Input } from "@c3/core/ports/Runner"
import { Deferred, Effect, FiberId } from "effect"
import type { Client } from "../protocol/Client.ts"
import { clientIdOf } from "../protocol/Follower.ts"

export const makeJoining = (client: Client) => {
  /** Each message that the running turn may yet take in, with whether it did. */
  const waiting = new Map<string, Deferred.Deferred<boolean>>()
  const settle = (token: string, joined: boolean): void => {
    const outcome = waiting.get(token)
    waiting.delete(token)
    if (outcome) Deferred.unsafeDone(outcome, Effect.succeed(joined))
  }
  return {
    has: (token: string): boolean => waiting.has(token),
    isWaiting: (): boolean => waiting.size > 0,
    received: (token: string): void => settle(token, true),
    turnEnded: (): void => [...waiting.keys()].forEach((token) => settle(token, false)),
    /**
     * Call it while a turn is open, and run the result, which is false if the turn ended without the message.
     * A review or a compaction takes none, so the message then waits for the end.
     */
    offer: ({ token, text }: Input, threadId: string | undefined, expectedTurnId: string | undefined) => {
      const outcome = Deferred.unsafeMake<boolean>(FiberId.none)
      waiting.set(token, outcome)
      const message = { input: [{ type: "text" as const, text }], clientUserMessageId: clientIdOf(token) }
      const steer =
        threadId && expectedTurnId
          ? Effect.ignore(client.call("turn/steer", { ...message, threadId, expectedTurnId }))
          : Effect.void
      return Effect.zipRight(steer, Deferred.await(outcome))
    },
  }
}
