import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, say } from "@c3/core/ports/Content"
import type { RunnerError } from "@c3/core/ports/Runner"
// One route's place for a managed session. It owns the session's state, and starts and closes the process.
import { Claims } from "@c3/core/turns/Claims"
import { Clock, Effect } from "effect"
import type { Agent } from "../Agents.ts"
import { isRunning, nextSeatState, SeatEvent, SeatState } from "./AgentState.ts"
import { noSetbacks, type Setbacks } from "./Recovery.ts"
import { type Live, makeOpenLive } from "./RunningAgent.ts"

export interface Seat {
  readonly route: number
  readonly state: () => SeatState
  readonly signal: (event: SeatEvent) => Effect.Effect<void>
  /** What keeps its agent from starting. It outlives each session. */
  setbacks: Setbacks
  /** Starting and closing need this. */
  readonly exclusively: <A, E>(action: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** The same, but it gives up any start rather than wait for it. */
  readonly urgently: <A, E>(action: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** Someone waits in `urgently`. The seat gets a look once they are done. */
  readonly isGivingWay: () => boolean
  /** Gives undefined if the start was given up. */
  readonly start: (agent: Agent) => Effect.Effect<Live | undefined, RunnerError>
  /** A turn that this cuts ends in chat with `why`. */
  readonly close: (why: string) => Effect.Effect<void>
  /** Returns once no session runs. */
  readonly empty: Effect.Effect<void>
}

/** `changed` is called whenever a seat's state needs a look. */
export const makeSeatFactory = Effect.fnUntraced(function* (changed: (route: number) => Effect.Effect<void>) {
  const claims = yield* Claims
  const outbox = yield* Outbox
  const openLive = yield* makeOpenLive

  return (route: number): Seat => {
    let state: SeatState = SeatState.Stopped()
    const exclusively = Effect.unsafeMakeSemaphore(1).withPermits(1)
    const empty = Effect.unsafeMakeLatch(true)
    /** Open while anyone waits in `urgently`. */
    const givingWay = Effect.unsafeMakeLatch()
    let urgent = 0

    const signal = (event: SeatEvent): Effect.Effect<void> =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => {
        state = nextSeatState(state, event, now)
        if (state._tag === "Stopped") empty.unsafeOpen()
        else empty.unsafeClose()
        return event._tag === "Heard" ? Effect.void : changed(route)
      })

    const close = Effect.fnUntraced(
      function* (why: string) {
        if (!isRunning(state)) return
        const { live, backgroundWork } = state
        yield* signal(SeatEvent.CloseBegan())
        yield* live.session.cut("interrupted", why)
        yield* live.close
        yield* live.notes.queued([])
        if (backgroundWork)
          yield* outbox.post(
            route,
            say("Any background work of ", bold(live.agent.name), " has ended with its session."),
            { priority: "notice" },
          )
      },
      Effect.ensuring(signal(SeatEvent.Closed())),
      Effect.uninterruptible,
    )

    const start = Effect.fnUntraced(function* (agent: Agent) {
      yield* signal(SeatEvent.StartBegan({ agent }))
      // A session that has started stays, since only closing it ends its process.
      yield* Effect.raceFirst(openLive(seat, agent), givingWay.await).pipe(
        Effect.ensuring(signal(SeatEvent.Closed())),
      )
      if (!isRunning(state)) return undefined
      const { live } = state
      // A terminal that came meanwhile keeps the route, and the next look closes this.
      yield* Effect.ignore(claims.claim(live.session.connection.session, route))
      return live
    })

    const seat: Seat = {
      route,
      state: () => state,
      signal,
      setbacks: noSetbacks,
      exclusively,
      urgently: (action) =>
        Effect.acquireUseRelease(
          Effect.suspend(() => (urgent++, givingWay.open)),
          () => exclusively(action),
          () =>
            Effect.suspend(() =>
              --urgent === 0 ? Effect.zipRight(givingWay.close, changed(route)) : Effect.void,
            ),
        ),
      isGivingWay: () => urgent > 0,
      start,
      close,
      empty: empty.await,
    }
    return seat
  }
})
