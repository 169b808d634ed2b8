// Uses a session's controls for a person in chat, and says only what really happened.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { shortHash } from "@c3/util/ShortHash"
import { Context, Duration, Effect, Layer } from "effect"
import { say } from "../ports/Content.ts"
import { explainMissing } from "../ports/Controls.ts"
import type { RouteId } from "../ports/Route.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { TurnRepo } from "./TurnRepo.ts"

const CONTROL_DEADLINE = Duration.seconds(30)
/** How long a turn may take to end once its host has been told to stop. */
const STOP_DEADLINE = Duration.seconds(10)

export const JUST_FINISHED = say("The turn had just finished.")

/** Short enough for a button's data. */

/** For a button that acts on this terminal, or on this one conversation of it. */
export const terminalVersion = ({ info }: SessionState, conversation: string | null = null): string =>
  shortHash(`${info.id} ${conversation}`)

export const BUTTON_OUTDATED = "That button was for another conversation, so nothing was done."

/** Gives up on a host that does not answer, and says that the outcome is unknown. */
export const confirmedBy = <A, R>(
  label: string,
  control: Effect.Effect<A, Refusal, R>,
): Effect.Effect<A, Refusal, R> =>
  Effect.timeoutFail(control, {
    duration: CONTROL_DEADLINE,
    onTimeout: () => refuse(`${label} has not confirmed that within 30 seconds. It may still happen.`),
  })

/** Runs a control that takes no arguments, or refuses with the reason why the session cannot. */
export const useControl = (
  { port, info: { label } }: SessionState,
  name: "interrupt" | "compact" | "newConversation" | "refreshFacts",
): Effect.Effect<void, Refusal> =>
  port
    ? confirmedBy(label, port.controls[name] ?? refuse(explainMissing(port.controls, name, label)))
    : refuse(`${label} is reconnecting. Try again in a moment.`)

const make = Effect.gen(function* () {
  const records = yield* TurnRepo
  const hooks = yield* Hooks
  const waiters = new Set<() => void>()
  const test = Effect.sync(() => waiters.forEach((waiter) => waiter()))
  for (const event of ["sessionEvent", "sessionEnded"] as const)
    yield* hooks.on(event, () => (waiters.size > 0 ? test : Effect.void))

  const until = (holds: () => boolean, limit: Duration.Duration): Effect.Effect<boolean> =>
    Effect.async<boolean>((resume) => {
      const waiter = (): void => {
        if (holds() && waiters.delete(waiter)) resume(Effect.succeed(true))
      }
      waiters.add(waiter)
      waiter()
      return Effect.sync(() => void waiters.delete(waiter))
    }).pipe(Effect.timeoutTo({ duration: limit, onSuccess: () => true, onTimeout: holds }))

  return {
    /** Waits until the condition holds, and returns whether it did in time. Each session event tests it again. */
    until,
    /** Interrupts the session and waits for its turn to end. Returns what to say in the route that asked, if anything. */
    stop: Effect.fnUntraced(function* (session: SessionState, route: RouteId) {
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
  }
})

export class TurnStopper extends Context.Tag("c3/core/TurnStopper")<
  TurnStopper,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(TurnStopper, make)
}
