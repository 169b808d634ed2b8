// Owns the state of one route's managed session, and starts and closes its process.
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import type { RunnerError } from "@c3/core/ports/Runner"
import { Claims } from "@c3/core/turns/Claims"
import { Clock, Effect } from "effect"
import type { Agent } from "../Agents.ts"
import type { ModeChoice } from "../SessionMode.ts"
import { isRunning, nextAgentState, AgentEvent, AgentState } from "./AgentState.ts"
import { NO_BACKOFF, type Backoff } from "./Recovery.ts"
import { makeAgentOpener } from "./RunningAgent.ts"

export interface RouteAgent {
  readonly route: RouteId
  readonly state: () => AgentState
  readonly signal: (event: AgentEvent) => Effect.Effect<void>
  /** Wakes the route's worker, to decide again. */
  readonly review: Effect.Effect<void>
  readonly setMode: ModeChoice["change"]
  /** What keeps its agent from starting. It outlives each session. */
  backoff: Backoff
  /** The lock that starting and closing need. */
  readonly exclusively: <A, E, R>(action: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  /** The same, but it gives up any start rather than wait for it. */
  readonly urgently: <A, E>(action: Effect.Effect<A, E>) => Effect.Effect<A, E>
  /** Someone waits in `urgently`. The worker is woken once they are done. */
  readonly isGivingWay: () => boolean
  /** The state stays `Stopped` if the start is given up. */
  readonly start: (agent: Agent) => Effect.Effect<void, RunnerError>
  /** A turn that this cuts ends in chat with `why`. */
  readonly close: (why: string) => Effect.Effect<void>
  /** Has a new process replace this one. A start that is under way is given up, and begins again. */
  readonly retire: (when: "afterWork" | "afterTurn") => Effect.Effect<void>
  /** Returns once no session runs. */
  readonly empty: Effect.Effect<void>
}

/** `changed` wakes the route's worker. */
export const makeRouteAgentFactory = Effect.fnUntraced(function* (
  changed: (route: RouteId) => Effect.Effect<void>,
  setMode: (route: RouteId) => ModeChoice["change"],
) {
  const claims = yield* Claims
  const outbox = yield* Outbox
  const openAgent = yield* makeAgentOpener

  return (route: RouteId): RouteAgent => {
    let state: AgentState = AgentState.Stopped()
    const exclusively = Effect.unsafeMakeSemaphore(1).withPermits(1)
    const empty = Effect.unsafeMakeLatch(true)
    /** Open while anyone waits in `urgently`. */
    const givingWay = Effect.unsafeMakeLatch()
    let urgent = 0

    const signal = (event: AgentEvent): Effect.Effect<void> =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => {
        state = nextAgentState(state, event, now)
        if (state._tag === "Stopped") empty.unsafeOpen()
        else empty.unsafeClose()
        return event._tag === "Heard" ? Effect.void : changed(route)
      })

    const close = Effect.fnUntraced(
      function* (why: string) {
        if (!isRunning(state)) return
        const { instance, backgroundWork } = state
        yield* signal(AgentEvent.CloseBegan())
        yield* instance.session.cut("interrupted", why)
        yield* instance.close
        yield* instance.notes.queued([])
        if (backgroundWork)
          yield* outbox.post(
            route,
            say(
              bold(instance.agent.name),
              " was stopped, which ended anything that it ran in the background.",
            ),
            { priority: "notice" },
          )
      },
      Effect.ensuring(signal(AgentEvent.Closed())),
      Effect.uninterruptible,
    )

    const start = Effect.fnUntraced(function* (agent: Agent) {
      yield* signal(AgentEvent.StartBegan({ agent }))
      // A session that has started stays, since only closing it ends its process.
      yield* Effect.raceFirst(openAgent(routeAgent, agent), givingWay.await).pipe(
        Effect.ensuring(signal(AgentEvent.Closed())),
      )
      if (!isRunning(state)) return
      // A terminal that came meanwhile keeps the route, and the worker's next step closes this.
      yield* Effect.ignore(claims.claim(state.instance.session.connection.session, route))
    })

    const routeAgent: RouteAgent = {
      route,
      state: () => state,
      signal,
      review: Effect.suspend(() => changed(route)),
      setMode: setMode(route),
      backoff: NO_BACKOFF,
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
      retire: (when) =>
        Effect.suspend(() => {
          const mark = signal(AgentEvent.Retired({ when }))
          return state._tag === "Starting" ? routeAgent.urgently(mark) : mark
        }),
      empty: empty.await,
    }
    return routeAgent
  }
})
