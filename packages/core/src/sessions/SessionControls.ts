// Uses a session's controls for a person in chat, and says only what really happened.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Duration, Effect, Layer } from "effect"
import { type Content, say } from "../ports/Content.ts"
import { explainMissing } from "../ports/Controls.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { makeSessionWait } from "./SessionWait.ts"
import { TurnRecords } from "./TurnRecords.ts"

const CONTROL_DEADLINE = Duration.seconds(30)
/** How long a turn may take to end once its host has been told to stop. */
const STOP_DEADLINE = Duration.seconds(10)

export const JUST_FINISHED = say("The turn had just finished.")

/** Runs a control that takes no arguments, or refuses with the reason why the session cannot. */
export const useControl = (
  { port, info: { label } }: SessionState,
  name: "interrupt" | "compact" | "newConversation",
): Effect.Effect<void, Refusal> =>
  port
    ? Effect.timeoutFail(port.controls[name] ?? refuse(explainMissing(port.controls, name, label)), {
        duration: CONTROL_DEADLINE,
        onTimeout: () => refuse(`${label} has not confirmed that within 30 seconds. It may still happen.`),
      })
    : refuse(`${label} is reconnecting. Try again in a moment.`)

export class TurnStopper extends Context.Tag("c3/core/TurnStopper")<
  TurnStopper,
  {
    /** Interrupts the session and waits for its turn to end. Returns what to say in the route that asked, if anything. */
    readonly stop: (session: SessionState, route: number) => Effect.Effect<Content | undefined, Refusal>
  }
>() {
  static readonly layer = Layer.effect(
    TurnStopper,
    Effect.map(Effect.all([TurnRecords, makeSessionWait]), ([records, until]) =>
      TurnStopper.of({
        stop: Effect.fnUntraced(function* (session, route) {
          const { running: before, confirmed: lastReceipt } = session
          yield* useControl(session, "interrupt")
          const turn = before ?? session.running
          const hasEnded = (): boolean =>
            turn === undefined || !session.working || session.running?.id !== turn.id
          if (!(yield* until(hasEnded, STOP_DEADLINE)))
            return say(`⚠️ ${session.info.label} was told to stop, and is still in its turn.`)
          const ended = turn && (yield* records.get(turn.id))
          // The end of a chat turn is posted anyway, and a receipt that came meanwhile has made it one.
          if (ended?.askers.some((asker) => asker.route === route) || session.confirmed !== lastReceipt)
            return undefined
          if (ended?.outcome === "answered") return JUST_FINISHED
          return say("⏹ Stopped.", ended?.note ? `\n\n${ended.note}` : "")
        }),
      }),
    ),
  )
}
