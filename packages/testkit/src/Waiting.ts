import { PATIENCE_MS, timedOut, type Truthy, type WaitOptions } from "@c3/fake-telegram/Changes"
import type { Shown } from "@c3/fake-telegram/Chat"
import type { Conversation } from "@c3/fake-telegram/Conversation"
import { setTimeout as pause } from "node:timers/promises"

/** For what announces nothing, such as another process's exit or its status. A check that throws is retried. */
export const eventually = async <A>(
  check: () => A | Promise<A>,
  { timeoutMs = PATIENCE_MS, what = String(check) }: WaitOptions = {},
): Promise<Truthy<A>> => {
  const deadline = Date.now() + timeoutMs
  for (let delay = 5; ; delay = Math.min(delay * 2, 200)) {
    let lastFailure = ""
    try {
      const result = await check()
      if (result) return result as Truthy<A>
    } catch (failure) {
      lastFailure = String(failure)
    }
    if (Date.now() > deadline) throw timedOut(new Error(), what, lastFailure)
    await pause(delay)
  }
}

/**
 * Sends a command until its answer matches. A host reports its state, mode and usage apart from its words,
 * so the first answer after a turn's last words can still show the old ones.
 */
export const askUntil = (chat: Conversation, command: string, pattern: RegExp): Promise<Shown> =>
  eventually(
    async () => {
      const answer = await chat.command(command)
      if (!pattern.test(answer.text)) throw new Error(`The last answer was: ${answer.text}`)
      return answer
    },
    { what: `${command} to show ${pattern}` },
  )
