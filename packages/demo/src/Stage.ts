import type { Conversation } from "@c3/fake-telegram/Conversation"
import type { StandIn } from "@c3/fake-telegram/StandIn"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { OPENING, type Step } from "./Story.ts"

/** A running broker, seen from the phone. */
export interface Stage {
  readonly telegram: StandIn
  readonly topic: Conversation
  /** Does nothing the second time. */
  readonly startAgent: Effect.Effect<void, Refusal>
}

export const TITLE = "c3 demo"
export const SUBTITLE =
  "The real broker, a stand-in for Telegram and a scripted agent. Nothing leaves this machine."

/** The labels of the newest card that is still open. */
export const openButtons = ({ botMessages }: Conversation): ReadonlyArray<string> =>
  botMessages.findLast(({ buttons }) => buttons.length > 0)?.buttons ?? []

export const makeMove = ({ topic, startAgent }: Stage, move: Step["move"]): Effect.Effect<void, Refusal> =>
  move === "start the agent"
    ? startAgent
    : Effect.sync(() => {
        // With no card open, as after /stop, a new message brings one.
        if (move === "allow" && openButtons(topic).length > 0) topic.tap("Allow")
        else topic.say(OPENING)
      })

/** Returns once the check holds. It runs now, and after every change on the phone. */
export const seen = ({ telegram }: Stage, check: () => boolean): Effect.Effect<void> =>
  Effect.async((resume) => {
    if (check()) return resume(Effect.void)
    const stop = telegram.onChange(() => {
      if (!check()) return
      stop()
      resume(Effect.void)
    })
    return Effect.sync(stop)
  })
