// Decides, at each step of a route's worker, whether its agent starts, continues or closes.
import { Delivery } from "@c3/core/inbound/Delivery"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, code, type Content, say } from "@c3/core/ports/Content"
import type { Mode } from "@c3/core/ports/Facts"
import { quotable } from "@c3/core/ports/Message"
import type { RouteId } from "@c3/core/ports/Route"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import type { Next } from "@c3/core/runtime/Workers"
import { AutoStart } from "@c3/core/sessions/AutoStart"
import { Sessions } from "@c3/core/sessions/Sessions"
import { shortPath } from "@c3/util/Folders"
import { Clock, Duration, Effect, Either } from "effect"
import type { Agent } from "../Agents.ts"
import { Bindings } from "../Bindings.ts"
import { agentsSection } from "../Settings.ts"
import { TopicModes } from "../TopicModes.ts"
import { mayJoin, reachOf } from "./AgentInput.ts"
import { isBusy, isRunning, mustRetire, type RunningState } from "./AgentState.ts"
import { fromC3, makeRecovery } from "./Recovery.ts"
import type { RouteAgent } from "./RouteAgent.ts"

/** An idle session with background work is kept this long after its last sign of life. */
const BACKGROUND_LIMIT = Duration.hours(4)

const IN_MODE: Record<Mode, string> = {
  plan: "It plans, and changes nothing.",
  ask: "It asks before it changes anything.",
  edits: "It edits files without asking.",
  sandbox: "It works in a sandbox without asking.",
  auto: "It runs tools without asking.",
}

export const continuedNotice = (agent: Agent, mode: Mode): Content =>
  say(
    "📱 The terminal's conversation continues here, as the agent ",
    bold(agent.name),
    " in ",
    code(shortPath(agent.cwd)),
    `. ${IN_MODE[mode]}`,
  )

export const makeSupervision = Effect.gen(function* () {
  const hooks = yield* Hooks
  const config = yield* Config
  const lifecycle = yield* Lifecycle
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const sessions = yield* Sessions
  const delivery = yield* Delivery
  const prompts = yield* Prompts
  const bindings = yield* Bindings
  const autoStart = yield* AutoStart
  const modes = yield* TopicModes
  const recover = yield* makeRecovery

  const notice = (route: RouteId, content: Content): Effect.Effect<unknown> =>
    outbox.post(route, content, { priority: "notice" })

  /** The agent to start, which takes on the terminal's conversation if that is the latest here. */
  const nextAgent = Effect.fnUntraced(function* (route: RouteId) {
    if (bindings.continuesByItself(route))
      yield* Effect.matchEffect(bindings.adopt(route), {
        onSuccess: (agent) => notice(route, continuedNotice(agent, modes.at(route))),
        onFailure: ({ message }) =>
          Effect.all([
            bindings.change(route, () => ({ desk: undefined })),
            notice(route, say(`⚠️ The terminal's conversation cannot continue here. ${message}`)),
            hooks.emit("routeChanged", { route }),
          ]),
      })
    return bindings.agentAt(route)
  })

  const yieldToTerminal = Effect.fnUntraced(function* (routeAgent: RouteAgent, state: RunningState) {
    const same = sessions.isOpenInTerminal(state.instance.session.conversation())
    yield* routeAgent.close(`A terminal took over ${same ? "this conversation" : "this topic"} in mid-turn.`)
    if (state._tag !== "InTurn" || !same) return
    const text =
      "This terminal took the conversation over while a turn from chat was running, and that turn was cut short. " +
      "Say so in one line, with what it left unfinished. Do not carry it on unless asked."
    yield* inbox.add(routeAgent.route, [fromC3(text, yield* Clock.currentTimeMillis)])
  })

  const watchTurn = Effect.fnUntraced(function* (
    route: RouteId,
    state: RunningState,
    now: number,
  ): Effect.fn.Return<Next> {
    const { session, notes } = state.instance
    // While delivery is paused the turn is about to begin again with these.
    const waiting = delivery.isPaused(route)
      ? []
      : yield* inbox.ready(route, 1000, delivery.inFlightTokens(route))
    const willJoin = state.instance.input.letsJoin() && waiting.every(({ message }) => mayJoin(message))
    yield* notes.queued((willJoin ? [] : waiting).filter(({ message }) => quotable(message) !== undefined))
    if (state._tag !== "InTurn" || notes.hasWarned(state.since)) return "idle"
    const limit = config.read(agentsSection).turn_warning_minutes * 60_000
    if (now < state.since + limit) return Duration.millis(state.since + limit - now)
    // It is the person who is taking long.
    if ((yield* prompts.waiting).some(({ owner }) => owner === session.connection.session.info.id))
      return Duration.millis(limit)
    return yield* Effect.as(notes.warn(state.since), "idle" as const)
  })

  const superviseSession = Effect.fnUntraced(function* (
    routeAgent: RouteAgent,
    state: RunningState,
  ): Effect.fn.Return<Next> {
    const { route } = routeAgent
    const { session, notes } = state.instance
    const { connection } = session
    if (state._tag === "Failed") {
      yield* routeAgent.close(state.failure.error.message)
      routeAgent.backoff = yield* recover(route, routeAgent.backoff, state.failure)
      return "again"
    }
    if (sessions.holder(route) !== connection.session || sessions.isOpenInTerminal(session.conversation()))
      return yield* Effect.as(yieldToTerminal(routeAgent, state), "again" as const)
    const now = yield* Clock.currentTimeMillis
    const busy = isBusy(state)
    const patience = state.backgroundWork
      ? Duration.toMillis(BACKGROUND_LIMIT)
      : config.read(agentsSection).idle_minutes * 60_000
    if (!busy && (mustRetire(state) || now >= state.activeAt + patience))
      return yield* Effect.as(routeAgent.close(""), "again" as const)
    if (!busy) yield* notes.queued([])
    // A turn may have begun or ended during that write.
    const isBusyNow = isBusy(routeAgent.state()) && !state.instance.input.isJoinable()
    if (connection.session.state._tag !== (isBusyNow ? "Busy" : "Ready"))
      yield* connection.report(reachOf(isBusyNow))
    return busy ? yield* watchTurn(route, state, now) : Duration.millis(state.activeAt + patience - now)
  })

  /** Call it inside `exclusively`. */
  const step = Effect.fnUntraced(function* (routeAgent: RouteAgent): Effect.fn.Return<Next> {
    const { route } = routeAgent
    const state = routeAgent.state()
    if (routeAgent.isGivingWay()) return "idle"
    if (isRunning(state)) return yield* superviseSession(routeAgent, state)
    if (lifecycle.phase() !== "running") return "idle"
    if (
      sessions.holder(route) ||
      !autoStart.willStart(route) ||
      (yield* inbox.ready(route, 1, [])).length === 0
    )
      return "idle"
    const { stuckAt, notBefore } = routeAgent.backoff
    if (stuckAt !== undefined && ((yield* inbox.list(route, "queued")).at(-1)?.id ?? 0) <= stuckAt)
      return "idle"
    const now = yield* Clock.currentTimeMillis
    const wait = Math.max(notBefore, bindings.read(route).limitedUntil ?? 0) - now
    if (wait > 0) return Duration.millis(wait)
    routeAgent.backoff = { ...routeAgent.backoff, stuckAt: undefined }
    const agent = yield* nextAgent(route)
    if (!agent) return "again"
    const started = yield* Effect.either(routeAgent.start(agent))
    if (Either.isLeft(started)) {
      const failure = { agent: agent.name, error: started.left, startedAt: now, inTurn: false }
      routeAgent.backoff = yield* recover(route, routeAgent.backoff, failure)
    }
    return "again"
  })

  return { nextAgent, step }
})
