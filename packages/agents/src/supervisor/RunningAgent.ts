// Starts a route's session, delivers its messages, and tells its `RouteAgent` what happens.
import { Channels } from "@c3/core/outbound/Channels"
import type { Message } from "@c3/core/ports/Message"
import { crashed, RunnerError } from "@c3/core/ports/Runner"
import type { Batch, Item, SessionEvent } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import { Clock, Effect, Exit, Scope } from "effect"
import type { Agent } from "../Agents.ts"
import { Bindings } from "../Bindings.ts"
import { Managed, type ManagedSession } from "../Managed.ts"
import { CheckpointRepo } from "../repos/CheckpointRepo.ts"
import { isRunning, mustRetire, AgentEvent } from "./AgentState.ts"
import type { RouteAgent } from "./RouteAgent.ts"
import { makeTurnNotes, type TurnNotes } from "./TurnNotes.ts"

/** A managed session that answers in a route. */
export interface RunningAgent {
  readonly agent: Agent
  readonly session: ManagedSession
  readonly notes: TurnNotes
  readonly close: Effect.Effect<void>
}

/** A member's text, a forward, a caption or an edit is only ever text. */
const isSlashCommand = ({ sender, text, forwardedFrom, edited, attachments }: Message): boolean =>
  sender.role === "operator" &&
  forwardedFrom === undefined &&
  !edited &&
  !attachments?.length &&
  /^\/[a-z][\w:-]*(\s|$)/i.test(text)

/** A host runs a slash command only when that is the whole of its input. */
const batchSize = (items: ReadonlyArray<Item>): number => {
  const at = items.findIndex(({ message }) => isSlashCommand(message))
  return at < 0 ? items.length : Math.max(at, 1)
}

export const reachOf = (busy: boolean) =>
  ({ _tag: "ReachChanged", reach: { mode: "push", transport: "managed", busy } }) as const

export const makeAgentOpener = Effect.gen(function* () {
  const managed = yield* Managed
  const bindings = yield* Bindings
  const routes = yield* Routes
  const channels = yield* Channels
  const checkpoints = yield* CheckpointRepo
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
    let sending = false
    let cutShort = false

    const onEvent = Effect.fnUntraced(function* (event: SessionEvent) {
      yield* signal(event._tag === "TurnStarted" ? AgentEvent.TurnBegan() : AgentEvent.Heard())
      yield* notes.observe(event)
      if (event._tag !== "Identified") return
      // The agent may have been moved to another directory, or deleted, since this began.
      const current = bindings.agentAt(route)
      if (current?.name === agent.name && current.cwd === agent.cwd)
        yield* bindings.save(route, agent.name, { conversation: event.conversation })
    })

    /** The next message may come only once core has closed the turn. */
    const afterEvent = Effect.fnUntraced(function* (event: SessionEvent) {
      if (event._tag !== "TurnFinished") return
      const { outcome, problem, usage, backgroundWork = false } = event
      cutShort = outcome === "failed"
      if (outcome === "answered") {
        routeAgent.backoff = { ...routeAgent.backoff, crashes: 0 }
        yield* bindings.change(route, () => ({ limitedUntil: undefined }))
      }
      if (problem) yield* fail(problem, true)
      yield* signal(AgentEvent.TurnEnded({ backgroundWork, contextPercent: usage?.contextPercent }))
    })

    const deliver = Effect.fnUntraced(function* ({ token, items, text }: Batch) {
      const state = routeAgent.state()
      // Core ends the call once the claim is gone, and the rows then wait for the next session.
      if (!isRunning(state) || state._tag === "Failed" || mustRetire(state)) return yield* Effect.never
      yield* signal(AgentEvent.TurnBegan())
      yield* session.connection.report(reachOf(true))
      const messages = items.map(({ message }) => message)
      const command = messages.find(isSlashCommand)
      const verbatim = messages.some(
        ({ sender, forwardedFrom }) => sender.role !== "operator" || forwardedFrom,
      )
      const byMember = messages.some(({ sender }) => sender.role === "member")
      const input = { token, text: command?.text ?? text, isCommand: command !== undefined, verbatim }
      sending = true
      yield* showWorking(true)
      yield* session.send(input, byMember).pipe(
        Effect.ensuring(Effect.sync(() => (sending = false))),
        Effect.catchAll((error) => Effect.zipRight(fail(error, false), Effect.never)),
      )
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
      port: { batchSize, deliver },
    })
    const session: ManagedSession = yield* showWorking(true).pipe(
      Effect.zipRight(Scope.extend(opening, scope)),
      Effect.interruptible,
      Effect.onError(() => close),
    )
    yield* showWorking(false)
    yield* signal(AgentEvent.Started({ instance: { agent, session, notes, close } }))
    yield* session.ended.pipe(
      Effect.flatMap((message) => (sending ? Effect.void : fail(crashed(message), cutShort))),
      Effect.interruptible,
      Effect.forkIn(scope),
    )
  }, Effect.uninterruptible)
})
