// The batches and fetches that a session has been given and has not yet been seen to take in.
import type { Connection } from "@c3/core/ports/SessionState"
import { Clock, Deferred, Effect } from "effect"
import type { Evidence } from "./Transcript.ts"

/** How long a token keeps the transcript watched once nobody waits on it. */
const LATE_RECEIPT_MS = 60_000

export interface Expected {
  readonly token: string
  transport: string
  /** The host holds it in its queue, behind the running turn. */
  queued: boolean
  /** Why it must not be offered again. */
  refused?: string
  readonly fromMembers: boolean
  wantedAt: number
  /** The turn that a hook saw it enter. */
  turnId?: string
  /** When the mod said that it had entered the conversation. */
  enteredAt?: number
  /** Done once `Received` has been reported. */
  readonly received: Deferred.Deferred<void>
}

export const makeReceipts = (report: Connection["report"]) => {
  const expected = new Map<string, Expected>()

  const confirm = Effect.fnUntraced(function* (token: string, transport: string, turnId: string | undefined) {
    yield* report({ _tag: "Received", token, transport, turnId })
    const waiting = expected.get(token)
    expected.delete(token)
    if (waiting) yield* Deferred.succeed(waiting.received, undefined)
  })

  return {
    tokens: (): ReadonlyArray<string> => [...expected.keys()],

    expect: Effect.fnUntraced(function* (token: string, transport: string, fromMembers = false) {
      const it: Expected = {
        token,
        transport,
        fromMembers,
        queued: false,
        wantedAt: yield* Clock.currentTimeMillis,
        received: yield* Deferred.make<void>(),
      }
      expected.set(token, it)
      return it
    }),

    mentionedIn: (text: string): Expected | undefined =>
      [...expected.values()].find(({ token }) => text.includes(token)),

    /** The transcript has a token, in this turn. */
    found: Effect.fnUntraced(function* ({ token, how }: Evidence, turnId?: string) {
      const it = expected.get(token)
      if (how !== "queued")
        yield* confirm(token, how === "fetched" ? "fetch" : (it?.transport ?? "transcript"), turnId)
      else if (it) it.queued = true
    }),

    /**
     * The mod's word counts only where the transcript has stayed silent since `enteredBefore`, and a hook has named
     * the turn. By itself it could overtake the rows before it, and give a desk turn's words to the chat.
     */
    review: Effect.fnUntraced(function* (enteredBefore: number) {
      const now = yield* Clock.currentTimeMillis
      for (const { token, turnId, enteredAt = Infinity, wantedAt } of expected.values())
        if (turnId && enteredAt < enteredBefore) yield* confirm(token, "mod", turnId)
        else if (now - wantedAt > LATE_RECEIPT_MS) expected.delete(token)
    }),
  }
}

export type Receipts = ReturnType<typeof makeReceipts>
