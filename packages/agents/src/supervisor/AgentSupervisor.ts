import { Inbox } from "@c3/core/inbound/Inbox"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { makeWorkers, type Workers } from "@c3/core/runtime/Workers"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Status } from "@c3/core/status/Status"
import { Turns } from "@c3/core/turns/Turns"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer } from "effect"
import { Bindings } from "../Bindings.ts"
import { isBusy, SeatEvent, SeatState } from "./AgentState.ts"
import { noSetbacks } from "./Recovery.ts"
import { makeSeatFactory, type Seat } from "./RouteAgent.ts"
import { type Live, reachOf } from "./RunningAgent.ts"
import { makeTending } from "./Supervision.ts"
import { makeDesk } from "./TerminalConversations.ts"

/** Runs each route's agent: it starts on a message, stops when idle, and gives way to a terminal. */
export class Seats extends Context.Tag("c3/agents/Seats")<
  Seats,
  {
    readonly state: (route: number) => SeatState
    /** Why its agent cannot run, if so. */
    readonly trouble: (route: number) => string | undefined
    /** Starts the session if need be, and holds messages back while `action` runs. Refuses during a turn. */
    readonly use: <A>(
      route: number,
      action: (live: Live) => Effect.Effect<A, Refusal>,
    ) => Effect.Effect<A, Refusal>
    readonly compact: (route: number) => Effect.Effect<void, Refusal>
    /** Like `use`, for an action that needs no session. */
    readonly betweenTurns: <A>(route: number, action: Effect.Effect<A, Refusal>) => Effect.Effect<A, Refusal>
    /**
     * Ends the session or its start at once, runs `change` before another can start, and forgets any backoff or
     * usage limit. A turn that this cuts ends in chat with `why`.
     */
    readonly reset: <A = void, E = never>(
      route: number,
      why: string,
      change?: Effect.Effect<A, E>,
    ) => Effect.Effect<A, E>
    /**
     * Like `reset`. If the agent had yet to take in its message, that would start it again, so it then rests until
     * another comes or it is told to try again. Gives the last inbox row that waits for that.
     */
    readonly halt: (route: number, why: string) => Effect.Effect<number | undefined>
    /** Ends the session once its turn is over, and returns then. */
    readonly retire: (route: number) => Effect.Effect<void>
    /** Has the route looked at again. */
    readonly review: (route: number) => Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.scoped(
    Seats,
    Effect.suspend(() => makeSeats()),
  )
}

const agentOf = (state: SeatState): string | undefined =>
  state._tag === "Stopped" ? undefined : (state._tag === "Starting" ? state : state.live).agent.name

const liveOf = (seat: Seat | undefined): Live | undefined => {
  const state = seat?.state()
  return state && "live" in state ? state.live : undefined
}

const makeSeats = Effect.fnUntraced(function* () {
  const hooks = yield* Hooks
  const lifecycle = yield* Lifecycle
  const inbox = yield* Inbox
  const sessions = yield* Sessions
  const bindings = yield* Bindings
  const desk = yield* makeDesk
  const { nextAgent, step } = yield* makeTending
  const newSeat = yield* makeSeatFactory((route) => workers.wake(route))
  const seats = new Map<number, Seat>()

  const seatOf = (route: number): Seat => {
    const seat = seats.get(route) ?? newSeat(route)
    seats.set(route, seat)
    return seat
  }
  const review = (route: number): Effect.Effect<void> =>
    Effect.zipRight(workers.wake(route), hooks.emit("routeChanged", { route }))

  // Added before the workers, so that it runs once they have stopped.
  yield* Effect.addFinalizer(() =>
    Effect.forEach(seats.values(), (seat) => liveOf(seat)?.close ?? Effect.void, {
      concurrency: "unbounded",
    }),
  )
  const workers: Workers<number> = yield* makeWorkers("The agent of route", (route: number) =>
    seatOf(route).exclusively(step(seatOf(route))),
  )

  const forgetSetbacks = (route: number): Effect.Effect<void> =>
    Effect.suspend(() => {
      seatOf(route).setbacks = noSetbacks
      return bindings.change(route, () => ({ limitedUntil: undefined }))
    })

  const reset = <A, E>(
    route: number,
    why: string,
    change = Effect.void as Effect.Effect<unknown> as Effect.Effect<A, E>,
  ): Effect.Effect<A, E> =>
    seatOf(route)
      .urgently(Effect.zipRight(Effect.zipRight(seatOf(route).close(why), forgetSetbacks(route)), change))
      .pipe(Effect.ensuring(review(route)))

  const halt = Effect.fnUntraced(function* (route: number, why: string) {
    const seat = seatOf(route)
    const state = seat.state()
    const hadNoReceipt =
      state._tag === "Starting" || (state._tag === "InTurn" && !state.live.session.connection.session.working)
    const rest = Effect.map(inbox.list(route, "queued"), (rows) => {
      seat.setbacks = { ...noSetbacks, stuckAt: rows.at(-1)?.id }
      return seat.setbacks.stuckAt
    })
    return yield* reset(route, why, hadNoReceipt ? rest : Effect.succeed(undefined))
  })

  const seatsOf = (agent: string): ReadonlyArray<Seat> =>
    [...seats.values()].filter((seat) => agentOf(seat.state()) === agent)

  /** A start that is under way has the old profile, so it is given up and begins again. */
  const retire = (seat: Seat, when: "afterWork" | "afterTurn"): Effect.Effect<void> =>
    Effect.suspend(() => {
      const mark = seat.signal(SeatEvent.Retired({ when }))
      return seat.state()._tag === "Starting" ? seat.urgently(mark) : mark
    })

  const trouble = (route: number): string | undefined => {
    const setbacks = seats.get(route)?.setbacks
    return setbacks?.stuckAt === undefined ? undefined : setbacks.reason
  }

  yield* hooks.on("sessionWanted", ({ route }) => workers.wake(route))
  yield* (yield* Turns).decorate(
    (session, _, content) =>
      [...seats.values()]
        .map(liveOf)
        .find((live) => live?.session.connection.session === session)
        ?.notes.decorate(content) ?? Effect.succeed(content),
  )
  yield* (yield* Status).contribute(
    Effect.sync(() => ({
      notes: [...seats.keys()].flatMap((route) => {
        const agent = bindings.agentAt(route)
        return agent && trouble(route) ? `⚠️ ${agent.name} cannot run. ${trouble(route)}` : []
      }),
    })),
  )
  yield* hooks.on("routeChanged", ({ route }) =>
    liveOf(seats.get(route)) ? workers.wake(route) : Effect.void,
  )
  yield* hooks.on("personaChanged", ({ agent }) =>
    Effect.forEach(seatsOf(agent), (seat) => retire(seat, "afterWork")),
  )
  yield* hooks.on(
    "agentChanged",
    Effect.fnUntraced(function* ({ before, agent }) {
      if ((["cwd", "model", "persona", "purpose"] as const).every((key) => before[key] === agent[key])) return
      for (const seat of seatsOf(agent.name))
        yield* retire(seat, before.cwd === agent.cwd ? "afterWork" : "afterTurn")
      // The change may be what a stuck agent was waiting for.
      for (const { id } of bindings.routesOf(agent.name))
        yield* Effect.zipRight(forgetSetbacks(id), workers.wake(id))
    }),
  )
  yield* hooks.on(
    "agentDeleted",
    Effect.fnUntraced(function* ({ agent }) {
      // The agent may be deleting itself with a tool call, so the seat's own worker ends the process.
      for (const seat of seatsOf(agent.name)) {
        yield* retire(seat, "afterTurn")
        yield* liveOf(seat)?.session.cut("interrupted", "The agent was deleted.") ?? Effect.void
        yield* seat.signal(SeatEvent.TurnEnded({ backgroundWork: false, contextPercent: undefined }))
      }
      yield* Effect.forEach([...seats.keys()], review)
    }),
  )

  const requireRest = (seat: Seat): Effect.Effect<void, Refusal> => {
    const state = seat.state()
    if (state._tag === "Starting" && state.waitsForTrust)
      return refuse(`${state.agent.name} waits for your answer on whether to trust its folder.`)
    return isBusy(state)
      ? refuse(`${agentOf(state)} is busy. Wait for it, or send /stop first.`)
      : Effect.void
  }

  /** Holds messages back from the session that `find` gives, if any, while `action` runs. */
  const inControl = <A, Found extends Live | undefined>(
    seat: Seat,
    find: Effect.Effect<Found, Refusal>,
    action: (live: Found) => Effect.Effect<A, Refusal>,
  ): Effect.Effect<A, Refusal> =>
    Effect.gen(function* () {
      const live = yield* find
      yield* requireRest(seat)
      if (!live) return yield* action(live)
      yield* seat.signal(SeatEvent.ControlBegan())
      yield* Effect.addFinalizer(() => seat.signal(SeatEvent.ControlEnded({ live })))
      yield* live.session.connection.report(reachOf(true))
      return yield* action(live)
    }).pipe(Effect.scoped)

  const started = Effect.fnUntraced(function* (seat: Seat) {
    const { route } = seat
    if (!bindings.agentAt(route)) return yield* refuse("No agent answers here. Choose one with /agents.")
    const holder = sessions.holder(route)
    if (holder ? !holder.info.managed : desk.hasTheirs(route))
      return yield* refuse("A terminal has this topic now, so do that there.")
    if (lifecycle.phase() !== "running") return yield* refuse("c3 is restarting. Try again in a minute.")
    const agent = liveOf(seat) ? undefined : yield* nextAgent(route)
    if (agent) yield* Effect.mapError(seat.start(agent), ({ message }) => refuse(message))
    return liveOf(seat) ?? (yield* refuse("The agent was stopped before it had started."))
  })

  const use: Seats["Type"]["use"] = (route, action) =>
    Effect.suspend(() => {
      const seat = seatOf(route)
      const closed = Effect.zipRight(seat.empty, refuse("The session ended before that was done."))
      return inControl(seat, Effect.zipRight(requireRest(seat), seat.exclusively(started(seat))), (live) =>
        Effect.raceFirst(action(live), closed),
      )
    })

  return Seats.of({
    state: (route) => seats.get(route)?.state() ?? SeatState.Stopped(),
    trouble,
    review,
    use,
    compact: (route) =>
      use(route, ({ session, agent, notes }) =>
        (session.runner.compact ?? refuse(`The runner of ${agent.name} cannot compact. Use /new.`)).pipe(
          Effect.zipRight(seatOf(route).signal(SeatEvent.Compacted())),
          Effect.zipRight(notes.compacted),
        ),
      ),
    betweenTurns: (route, action) =>
      Effect.suspend(() => {
        const seat = seatOf(route)
        const live = Effect.sync(() => liveOf(seat))
        return Effect.zipRight(requireRest(seat), seat.exclusively(inControl(seat, live, () => action)))
      }),
    reset,
    halt,
    retire: (route) =>
      Effect.suspend(() => {
        const seat = seatOf(route)
        return Effect.zipRight(
          seat.urgently(seat.signal(SeatEvent.Retired({ when: "afterTurn" }))),
          seat.empty,
        )
      }),
  })
})
