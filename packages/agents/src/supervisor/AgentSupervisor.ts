// Runs each route's agent: it starts on a message, stops when idle, and gives way to a terminal.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { makeWorkers, type Workers } from "@c3/core/runtime/Workers"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Status } from "@c3/core/status/Status"
import { Turns } from "@c3/core/turns/Turns"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, FiberSet, Layer } from "effect"
import type { Agent } from "../Agents.ts"
import { Bindings } from "../Bindings.ts"
import { reachOf } from "./AgentInput.ts"
import { isBusy, AgentEvent, AgentState } from "./AgentState.ts"
import { makeModeChanges } from "./ModeChanges.ts"
import { NO_BACKOFF } from "./Recovery.ts"
import { makeRouteAgentFactory, type RouteAgent } from "./RouteAgent.ts"
import type { RunningAgent } from "./RunningAgent.ts"
import { makeSupervision } from "./Supervision.ts"

const READ_AT_START = ["cwd", "model", "effort", "persona", "purpose"] as const

const agentOf = (state: AgentState): string | undefined =>
  state._tag === "Stopped" ? undefined : (state._tag === "Starting" ? state : state.instance).agent.name

const runningAgentOf = (routeAgent: RouteAgent | undefined): RunningAgent | undefined => {
  const state = routeAgent?.state()
  return state && "instance" in state ? state.instance : undefined
}

const make = Effect.gen(function* () {
  const hooks = yield* Hooks
  const lifecycle = yield* Lifecycle
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const sessions = yield* Sessions
  const bindings = yield* Bindings
  const { nextAgent, step } = yield* makeSupervision
  const newRouteAgent = yield* makeRouteAgentFactory(
    (route) => workers.wake(route),
    (route): RouteAgent["setMode"] =>
      (mode) =>
        setMode(route, mode),
  )
  const routeAgents = new Map<RouteId, RouteAgent>()

  const routeAgentAt = (route: RouteId): RouteAgent => {
    const routeAgent = routeAgents.get(route) ?? newRouteAgent(route)
    routeAgents.set(route, routeAgent)
    return routeAgent
  }
  const { modesAt, setMode } = yield* makeModeChanges(routeAgentAt)
  const review = (route: RouteId): Effect.Effect<void> =>
    Effect.zipRight(workers.wake(route), hooks.emit("routeChanged", { route }))

  // Added before the workers, so that it runs once they have stopped.
  yield* Effect.addFinalizer(() =>
    Effect.forEach(routeAgents.values(), (routeAgent) => runningAgentOf(routeAgent)?.close ?? Effect.void, {
      concurrency: "unbounded",
    }),
  )
  const workers: Workers<RouteId> = yield* makeWorkers("The agent of route", (route: RouteId) =>
    Effect.annotateLogs(routeAgentAt(route).exclusively(step(routeAgentAt(route))), { route }),
  )

  const fork = yield* FiberSet.makeRuntime<never>()

  const resetBackoff = (route: RouteId): Effect.Effect<void> =>
    Effect.suspend(() => {
      routeAgentAt(route).backoff = NO_BACKOFF
      return bindings.change(route, () => ({ limitedUntil: undefined }))
    })

  const reset = <A = void, E = never>(
    route: RouteId,
    why: string,
    change = Effect.void as Effect.Effect<unknown> as Effect.Effect<A, E>,
  ): Effect.Effect<A, E> =>
    routeAgentAt(route)
      .urgently(Effect.zipRight(Effect.zipRight(routeAgentAt(route).close(why), resetBackoff(route)), change))
      .pipe(Effect.ensuring(review(route)))

  const halt = Effect.fnUntraced(function* (route: RouteId, why: string) {
    const routeAgent = routeAgentAt(route)
    const state = routeAgent.state()
    const hadNoReceipt =
      state._tag === "Starting" ||
      (state._tag === "InTurn" && !state.instance.session.connection.session.working)
    const rest = Effect.map(inbox.list(route, "queued"), (rows) => {
      routeAgent.backoff = { ...NO_BACKOFF, stuckAt: rows.at(-1)?.id }
      return routeAgent.backoff.stuckAt
    })
    return yield* reset(route, why, hadNoReceipt ? rest : Effect.succeed(undefined))
  })

  const routeAgentsOf = (agent: string): ReadonlyArray<RouteAgent> =>
    [...routeAgents.values()].filter((routeAgent) => agentOf(routeAgent.state()) === agent)

  const trouble = (route: RouteId): string | undefined => {
    const backoff = routeAgents.get(route)?.backoff
    return backoff?.stuckAt === undefined ? undefined : backoff.reason
  }

  yield* hooks.on("sessionWanted", ({ route }) => workers.wake(route))
  yield* (yield* Turns).decorate(
    (session, _, content) =>
      [...routeAgents.values()]
        .map(runningAgentOf)
        .find((instance) => instance?.session.connection.session === session)
        ?.notes.decorate(content) ?? Effect.succeed(content),
  )
  yield* (yield* Status).contribute(
    Effect.sync(() => ({
      notes: [...routeAgents.keys()].flatMap((route) => {
        const agent = bindings.agentAt(route)
        return agent && trouble(route) ? `⚠️ ${agent.name} cannot run. ${trouble(route)}` : []
      }),
    })),
  )
  yield* hooks.on("routeChanged", ({ route }) =>
    runningAgentOf(routeAgents.get(route)) ? workers.wake(route) : Effect.void,
  )
  yield* hooks.on("personaChanged", ({ agent }) =>
    Effect.forEach(routeAgentsOf(agent), (routeAgent) => routeAgent.retire("afterWork")),
  )
  yield* hooks.on(
    "agentChanged",
    Effect.fnUntraced(function* ({ before, agent }) {
      const changed = READ_AT_START.filter((key) => before[key] !== agent[key])
      if (changed.length === 0) return
      for (const routeAgent of routeAgentsOf(agent.name)) {
        // `/model` changes a running session first, and then the profile.
        const { model, effort } = runningAgentOf(routeAgent)?.session.connection.session.facts ?? {}
        const inForce: Partial<Agent> = { ...(model && { model: model.id }), ...(effort && { effort }) }
        if (changed.some((key) => inForce[key] !== agent[key]))
          yield* routeAgent.retire(before.cwd === agent.cwd ? "afterWork" : "afterTurn")
      }
      // The change may be what a stuck agent was waiting for.
      for (const { id } of bindings.routesOf(agent.name))
        yield* Effect.zipRight(resetBackoff(id), workers.wake(id))
    }),
  )
  yield* hooks.on(
    "agentDeleted",
    Effect.fnUntraced(function* ({ agent }) {
      // The agent may be deleting itself with a tool call, so the route's own worker ends the process.
      for (const routeAgent of routeAgentsOf(agent.name)) {
        yield* routeAgent.retire("afterTurn")
        yield* runningAgentOf(routeAgent)?.session.cut("interrupted", "The agent was deleted.") ?? Effect.void
        yield* routeAgent.signal(AgentEvent.TurnEnded({ backgroundWork: false, contextPercent: undefined }))
      }
      yield* Effect.forEach([...routeAgents.keys()], review)
    }),
  )

  const requireIdle = (routeAgent: RouteAgent): Effect.Effect<void, Refusal> => {
    const state = routeAgent.state()
    if (state._tag === "Starting" && state.waitsForTrust)
      return refuse(`${state.agent.name} waits for your answer on whether to trust its folder.`)
    return isBusy(state)
      ? refuse(`${agentOf(state)} is busy. Wait for it, or send /stop first.`)
      : Effect.void
  }

  /** Holds messages back from the session, if there is one, while `action` runs. */
  const inControl = Effect.fnUntraced(function* <A, R>(
    routeAgent: RouteAgent,
    action: Effect.Effect<A, Refusal, R>,
  ) {
    const instance = runningAgentOf(routeAgent)
    yield* requireIdle(routeAgent)
    if (!instance) return yield* action
    return yield* Effect.acquireUseRelease(
      routeAgent.signal(AgentEvent.ControlBegan()),
      () => Effect.zipRight(instance.session.connection.report(reachOf(true)), action),
      () => routeAgent.signal(AgentEvent.ControlEnded({ instance })),
    )
  })

  const started = Effect.fnUntraced(function* (routeAgent: RouteAgent) {
    const { route } = routeAgent
    if (!bindings.agentAt(route)) return yield* refuse("No agent answers here. Choose one with /agents.")
    const holder = sessions.holder(route)
    if (holder ? !holder.info.managed : bindings.isAtDesk(route))
      return yield* refuse("A terminal has this topic now, so do that there.")
    if (lifecycle.phase() !== "running") return yield* refuse("c3 is restarting. Try again in a minute.")
    const agent = runningAgentOf(routeAgent) ? undefined : yield* nextAgent(route)
    if (agent) yield* Effect.mapError(routeAgent.start(agent), ({ message }) => refuse(message))
    return runningAgentOf(routeAgent) ?? (yield* refuse("The agent was stopped before it had started."))
  })

  const use = Effect.fnUntraced(function* <A>(
    route: RouteId,
    action: (it: RunningAgent) => Effect.Effect<A, Refusal>,
  ) {
    const routeAgent = routeAgentAt(route)
    yield* requireIdle(routeAgent)
    const instance = yield* routeAgent.exclusively(started(routeAgent))
    const closed = Effect.zipRight(routeAgent.empty, refuse("The agent was stopped before that was done."))
    return yield* inControl(
      routeAgent,
      Effect.raceFirst(
        Effect.suspend(() => action(instance)),
        closed,
      ),
    )
  })

  return {
    state: (route: RouteId): AgentState => routeAgents.get(route)?.state() ?? AgentState.Stopped(),
    /** The modes that `setMode` takes there. It starts no process. */
    modesAt,
    /** As `Controls.setMode`, for an agent that may be asleep. */
    setMode,
    /** Why its agent cannot run, if so. */
    trouble,
    /** Wakes the route's worker, to decide again. */
    review,
    /** Starts the session if need be, and holds messages back while `action` runs. Refuses during a turn. */
    use,
    /** Returns at once. The outcome is posted in the route `tell`. */
    compact: (route: RouteId, tell: RouteId) =>
      use(route, ({ session, agent, notes }) =>
        (session.controls.compact ?? refuse(`${agent.name} cannot compact. /new starts afresh.`)).pipe(
          Effect.zipRight(routeAgentAt(route).signal(AgentEvent.Compacted())),
          Effect.zipRight(notes.compacted),
        ),
      ).pipe(
        Effect.match({
          onSuccess: () => "🗜 The conversation is compacted.",
          onFailure: (it) => `⚠️ ${it.message}`,
        }),
        Effect.flatMap((text) => outbox.post(tell, say(text), { priority: "answer", alert: false })),
        (compacting) => Effect.sync(() => void fork(compacting)),
      ),
    /** Like `use`, for an action that needs no session. */
    betweenTurns: Effect.fnUntraced(function* <A, R>(route: RouteId, action: Effect.Effect<A, Refusal, R>) {
      const routeAgent = routeAgentAt(route)
      yield* requireIdle(routeAgent)
      return yield* routeAgent.exclusively(inControl(routeAgent, action))
    }),
    /**
     * Ends the session or its start at once, runs `change` before another can start, and forgets any backoff or
     * usage limit. A turn that this cuts ends in chat with `why`.
     */
    reset,
    /**
     * Like `reset`. A message that the agent had not received yet would start it again, so it then waits for another
     * message or for Try again. Returns the last inbox row that is left waiting.
     */
    halt,
    /** Ends the session once its turn is over, and returns then. */
    retire: Effect.fnUntraced(function* (route: RouteId) {
      const { urgently, signal, empty } = routeAgentAt(route)
      yield* urgently(signal(AgentEvent.Retired({ when: "afterTurn" })))
      yield* empty
    }),
  }
})

export class AgentSupervisor extends Context.Tag("c3/agents/AgentSupervisor")<
  AgentSupervisor,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(AgentSupervisor, make)
}
