// A chat app sends the comment on a forward first, and the forward a moment later. Waiting after every message would
// slow them all, so the turn starts at once, and starts again with both if it has done nothing yet.
import { Duration, Effect } from "effect"
import { Delivery } from "../inbound/Delivery.ts"
import type { Message } from "../ports/Message.ts"
import type { RouteId } from "../ports/Route.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { makeWorkers, type Next } from "../runtime/Workers.ts"
import { TurnStopper } from "../sessions/SessionControls.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { Turns } from "./Turns.ts"

/** A forward sent this soon after a message belongs with it. Chat services date messages to the second. */
const TOGETHER = Duration.seconds(1)
const HOST_DEADLINE = Duration.seconds(10)

/** A message that may begin a turn. */
type Opening = Pick<Message, "id" | "sender" | "sentAt">

export const watchLateForwards = Effect.gen(function* () {
  const sessions = yield* Sessions
  const delivery = yield* Delivery
  const turns = yield* Turns
  const { until } = yield* TurnStopper
  const openings = new Map<RouteId, Opening>()
  const restarts = new Map<RouteId, Opening>()

  const restart = Effect.fnUntraced(function* (route: RouteId, session: SessionState, message: Opening) {
    const isTaken = (): boolean =>
      session.running?.askers.some((it) => it.route === route && it.messages.includes(message.id)) ?? false
    const isOffered = (): boolean => delivery.inFlightTokens(route).length > 0
    const interrupt = Effect.suspend(() =>
      Effect.isSuccess(session.port?.controls.interrupt ?? Effect.fail(null)),
    )
    // A managed session gives its receipt only with the model's first output, which may already be a tool call.
    const isStopping = session.info.managed && isOffered() && !isTaken() && (yield* interrupt)
    yield* until(() => isTaken() || !isOffered(), HOST_DEADLINE)
    // A message can also join a turn that was begun at the desk, or by the host.
    const mayStop = !session.acted && (session.running?.origin ?? "chat") === "chat"
    if (isTaken() && (isStopping || (mayStop && (yield* interrupt))))
      yield* until(() => !isTaken(), HOST_DEADLINE)
  })

  const workers = yield* makeWorkers(
    "Restarting the turn in route",
    Effect.fnUntraced(function* (route: RouteId): Effect.fn.Return<Next> {
      const opening = restarts.get(route)
      restarts.delete(route)
      const session = sessions.holder(route)
      if (!opening || !session) return yield* Effect.as(delivery.resume(route), "idle" as const)
      const bounded = Effect.timeoutOption(restart(route, session, opening), Duration.times(HOST_DEADLINE, 3))
      yield* Effect.ensuring(turns.withdrawing(session, Effect.asVoid(bounded)), delivery.resume(route))
      return "idle"
    }),
    sessions.logContext,
  )

  yield* (yield* Hooks).on(
    "messagesStored",
    Effect.fnUntraced(function* ({ route, messages }) {
      const session = sessions.holder(route)
      const opening = openings.get(route)
      const [first] = messages as readonly [Message]
      openings.delete(route)
      if (first.forwardedFrom === undefined) {
        const isPlain = messages.every(({ forwardedFrom, event }) => forwardedFrom === undefined && !event)
        if (isPlain) openings.set(route, first)
      } else if (
        session?.info.reportsAnswers &&
        opening?.sender.id === first.sender.id &&
        first.sentAt - opening.sentAt <= Duration.toMillis(TOGETHER)
      ) {
        delivery.pause(route)
        restarts.set(route, opening)
        yield* workers.wake(route)
      }
    }),
  )
})
