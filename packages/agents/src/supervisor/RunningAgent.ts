// Starts a route's session, and tells its `RouteAgent` what happens.
import { Channels } from "@c3/core/outbound/Channels"
import { crashed, RunnerError } from "@c3/core/ports/Runner"
import type { SessionEvent } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import { Clock, Effect, Exit, Scope } from "effect"
import type { Agent } from "../Agents.ts"
import { Bindings } from "../Bindings.ts"
import { Managed, type ManagedSession } from "../Managed.ts"
import { CheckpointRepo } from "../repos/CheckpointRepo.ts"
import { QUEUES_MESSAGES } from "../Settings.ts"
import { TopicModes } from "../TopicModes.ts"
import { type AgentInput, makeAgentInput, reachOf } from "./AgentInput.ts"
import { AgentEvent, isRunning } from "./AgentState.ts"
import type { RouteAgent } from "./RouteAgent.ts"
import { makeTurnNotes, type TurnNotes } from "./TurnNotes.ts"

/** A managed session that answers in a route. */
export interface RunningAgent {
  readonly agent: Agent
  readonly session: ManagedSession
  readonly notes: TurnNotes
  readonly input: Pick<AgentInput, "isJoinable" | "letsJoin">
  readonly close: Effect.Effect<void>
}

export const makeAgentOpener = Effect.gen(function* () {
  const managed = yield* Managed
  const bindings = yield* Bindings
  const routes = yield* Routes
  const channels = yield* Channels
  const checkpoints = yield* CheckpointRepo
  const modes = yield* TopicModes
  const notesFor = yield* makeTurnNotes

  return Effect.fnUntraced(function* (
    routeAgent: RouteAgent,
    agent: Agent,
  ): Effect.fn.Return<void, RunnerError> {
    const { route, signal } = routeAgent
    const startedAt = yield* Clock.currentTimeMillis
    const edits = checkpoints.recorder(agent.cwd)
    const notes = notesFor(route, agent, edits)
    const fail = (error: RunnerError, inTurn: boolean): Effect.Effect<void> =>
      signal(AgentEvent.Broke({ failure: { agent: agent.name, error, startedAt, inTurn } }))
    const showWorking = (working: boolean): Effect.Effect<void> =>
      channels.of(routes.get(route)).showWorking(routes.get(route), working)
    const input = makeAgentInput(routeAgent, {
      session: (): ManagedSession => session,
      prefersQueue: () => routes.setting(route, QUEUES_MESSAGES),
      showWorking: Effect.suspend(() => showWorking(true)),
      fail: (error) => fail(error, false),
    })
    let cutShort = false

    const onEvent = Effect.fnUntraced(function* (event: SessionEvent) {
      yield* signal(event._tag === "TurnStarted" ? AgentEvent.TurnBegan() : AgentEvent.Heard())
      yield* notes.observe(event)
      // Becoming ready again is what makes core offer the messages that could not join this turn.
      if (event._tag === "TurnFinished" && isRunning(routeAgent.state()))
        yield* session.connection.report(reachOf(true))
      if (event._tag !== "Identified") return
      // The agent may have been moved to another directory, or deleted, since this began.
      const current = bindings.agentAt(route)
      if (current?.name === agent.name && current.cwd === agent.cwd)
        yield* bindings.save(route, agent.name, { conversation: event.conversation })
    })

    /** The next message may come only once core has closed the turn. */
    const afterEvent = Effect.fnUntraced(function* (event: SessionEvent) {
      // The turn can be joined from here on.
      if (event._tag === "Received" || event._tag === "TurnStarted") yield* routeAgent.review
      if (event._tag !== "TurnFinished") return
      const { outcome, problem, usage, backgroundWork = false } = event
      cutShort = outcome === "failed"
      if (outcome === "answered") {
        routeAgent.backoff = { ...routeAgent.backoff, crashes: 0 }
        yield* bindings.change(route, () => ({ limitedUntil: undefined }))
      }
      if (problem) yield* fail(problem, true)
      yield* signal(AgentEvent.TurnEnded({ backgroundWork, contextPercent: usage?.contextPercent }))
      yield* input.turnEnded
    })

    const scope = yield* Scope.make()
    yield* Scope.addFinalizer(scope, Effect.zipRight(edits.release, showWorking(false)))
    const close = Scope.close(scope, Exit.void)
    const opening = managed.open({
      agent,
      resume: bindings.savedAt(route),
      willHold: route,
      edits,
      onEvent,
      afterEvent,
      onWaiting: (waiting) =>
        Effect.zipRight(signal(AgentEvent.TrustAwaited({ waiting })), showWorking(!waiting)),
      mode: {
        get: () => modes.at(route),
        store: (mode) => modes.store(route, mode),
        change: routeAgent.setMode,
      },
      port: { batchSize: input.batchSize, deliver: input.deliver },
    })
    const session: ManagedSession = yield* showWorking(true).pipe(
      Effect.zipRight(Scope.extend(opening, scope)),
      Effect.interruptible,
      Effect.onError(() => close),
    )
    yield* showWorking(false)
    yield* signal(AgentEvent.Started({ instance: { agent, session, notes, input, close } }))
    yield* session.ended.pipe(
      Effect.flatMap((message) => (input.isSending() ? Effect.void : fail(crashed(message), cutShort))),
      Effect.interruptible,
      Effect.forkIn(scope),
    )
  }, Effect.uninterruptible)
})
