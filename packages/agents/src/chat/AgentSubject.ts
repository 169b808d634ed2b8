// Agents as a subject of /status, /queue, /stop, /new, /compact and /restart, and the command /kill.
import { bold, type Content, followedBy, plainText, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { findByName, visibleFrom } from "@c3/core/routes/RouteLookup"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { type Invocation, requireAlone } from "@c3/core/runtime/Commands"
import { chatCommand, subject } from "@c3/core/runtime/Operation"
import { added, type Description, handled, joinAnswers } from "@c3/core/runtime/Subjects"
import { BUTTON_OUTDATED } from "@c3/core/sessions/SessionControls"
import { describeQueue } from "@c3/core/status/QueueCommands"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Duration, Effect } from "effect"
import { type Agent, Agents } from "../Agents.ts"
import { statusOf, describeAgent } from "../AgentStatus.ts"
import { Bindings, versionOf } from "../Bindings.ts"
import { restartFromChat } from "../operations/Profiles.ts"
import { isBusy, isRunning } from "../supervisor/AgentState.ts"
import { AgentSupervisor } from "../supervisor/AgentSupervisor.ts"
import { retryButton } from "../supervisor/Recovery.ts"
import { clearQueueButton } from "../supervisor/TurnNotes.ts"
import { TopicModes } from "../TopicModes.ts"
import { agentFor, agentVersion } from "./Target.ts"

const CONTROL_DEADLINE = Duration.seconds(30)

const promptly = Effect.timeoutFail({
  duration: CONTROL_DEADLINE,
  onTimeout: () =>
    refuse("The agent has not confirmed that within 30 seconds. To force it to quit, send /kill."),
})

/** `isBelowTopic`: it follows the topic's own status, which has a running session's model, mode and folder. */
const summaryOf = Effect.fnUntraced(function* (agent: Agent, here: Route, isBelowTopic: boolean) {
  const [status, bindings, supervisor] = yield* Effect.all([statusOf(agent), Bindings, AgentSupervisor])
  const isHere = bindings.agentAt(here.id)?.name === agent.name
  const trouble = isHere && supervisor.trouble(here.id)
  const state = supervisor.state(here.id)
  const running = isRunning(state) && state.instance.agent.name === agent.name ? state : undefined
  const shownAbove = isBelowTopic ? running?.instance.session.connection.session.facts : undefined
  const percent = shownAbove?.contextPercent === undefined && running?.contextPercent
  const isAsAbove =
    status.state === (running?.instance.session.connection.session.working ? "working" : "idle")
  // The topic's own status has said it all.
  if (shownAbove && isAsAbove && !percent && !trouble && status.topics.length === 1) return undefined
  return say(
    "Agent ",
    ...(shownAbove
      ? [bold(agent.name), `: ${status.state}`]
      : describeAgent(status, isHere ? (yield* TopicModes).at(here.id) : undefined)),
    percent ? `\nContext: ${Math.round(percent)}% used` : "",
    `\nAnswers in: ${status.topics.join(", ") || "no topic yet"}`,
    trouble ? `\n\n⚠️ It cannot run. ${trouble}` : "",
  )
})

/** A session command is the agent's where one answers, or where the command names one. A terminal's routes are left out. */
const onAgent = <R>(
  name: string,
  summary: string,
  act: (
    agent: Agent,
    routes: ReadonlyArray<Route>,
    invocation: Invocation,
  ) => Effect.Effect<Content | undefined, Refusal, R>,
) => ({
  name,
  usage: "AGENT",
  summary,
  run: Effect.fnUntraced(function* (invocation: Invocation) {
    const [agents, bindings] = yield* Effect.all([Agents, Bindings])
    const { route, args } = invocation
    const named = agents.find(args)
    if (named) {
      const routes = bindings.routesOf(named.name).filter(({ id }) => !bindings.terminalAt(id))
      return handled(yield* act(named, routes, invocation))
    }
    const agent = bindings.terminalAt(route.id) ? undefined : bindings.agentAt(route.id)
    if (!agent) return undefined
    // "/stop please" must still stop.
    if (name !== "stop") yield* requireAlone(name, invocation)
    return handled(yield* act(agent, [route], invocation))
  }),
})

/** Ends these sessions at once, and says what is left waiting here. */
const halt = Effect.fnUntraced(function* (
  routes: ReadonlyArray<Route>,
  here: Route,
  why: string,
  said: Content,
) {
  const supervisor = yield* AgentSupervisor
  const waiting = yield* Effect.forEach(routes, ({ id }) => supervisor.halt(id, why), {
    concurrency: "unbounded",
  })
  const last = waiting[routes.findIndex(({ id }) => id === here.id)]
  if (last === undefined) return said
  return {
    ...followedBy(said, " It had not read your message, which stays queued and goes with your next one."),
    buttons: [[retryButton(here.id), clearQueueButton(here.id, last)]],
  }
})

const stop = onAgent(
  "stop",
  "Interrupt an agent, in all its topics",
  Effect.fnUntraced(function* (agent, routes, { route, shown }) {
    const supervisor = yield* AgentSupervisor
    const here = supervisor.state(route.id)
    if (![undefined, agentVersion(agent), here._tag === "InTurn" && String(here.since)].includes(shown))
      return say("That turn has already ended, so nothing was stopped.")
    const starting = routes.filter(({ id }) => supervisor.state(id)._tag === "Starting")
    const working = routes
      .map(({ id }) => supervisor.state(id))
      .filter(isRunning)
      .filter(isBusy)
    if (starting.length + working.length === 0) return say(bold(agent.name), " is not working on anything.")
    const said = yield* halt(starting, route, "", say("⏹ Stopped ", bold(agent.name), "."))
    yield* promptly(Effect.forEach(working, ({ instance }) => instance.session.controls.interrupt))
    // The end of a turn is posted in its own route anyway.
    return here._tag === "InTurn" && working.includes(here) ? undefined : said
  }),
)

/** Whether the tapped button, if any, showed this agent or its conversation here. */
const isMeant = Effect.fnUntraced(function* (agent: Agent, { route, shown }: Invocation) {
  const conversation = (yield* Bindings).savedAt(route.id)?.conversation ?? ""
  return [undefined, agentVersion(agent), versionOf(conversation)].includes(shown)
})

const newConversation = onAgent(
  "new",
  "Start a fresh conversation in all of an agent's topics",
  Effect.fnUntraced(function* (agent, routes, invocation) {
    const [supervisor, bindings] = yield* Effect.all([AgentSupervisor, Bindings])
    if (!(yield* isMeant(agent, invocation))) return say(BUTTON_OUTDATED)
    for (const { id } of routes)
      yield* supervisor.reset(
        id,
        "A fresh conversation was asked for.",
        bindings.save(id, agent.name, undefined),
      )
    return say("🆕 The next message starts a fresh conversation. /sessions has the old one.")
  }),
)

const compact = onAgent(
  "compact",
  "Compact an agent's conversations",
  Effect.fnUntraced(function* (agent, routes, invocation) {
    const [supervisor, bindings] = yield* Effect.all([AgentSupervisor, Bindings])
    if (!(yield* isMeant(agent, invocation)))
      return say("That button was for another conversation. To compact this one, send /compact.")
    const begun = routes.filter(({ id }) => bindings.savedAt(id))
    for (const { id } of begun) yield* supervisor.compact(id, invocation.route.id)
    return begun.length > 0 ? undefined : say(bold(agent.name), " has no conversation to compact yet.")
  }),
)

const status = {
  name: "status",
  usage: "AGENT",
  summary: "See an agent's state and topics",
  run: Effect.fnUntraced(function* ({ route, args }: Invocation) {
    const agent = args === "" ? (yield* Bindings).agentAt(route.id) : (yield* Agents).find(args)
    const summary = agent && (yield* summaryOf(agent, route, args === ""))
    return summary && added(summary)
  }),
}

const queue = {
  name: "queue",
  usage: "AGENT",
  summary: "See the held messages of an agent's topics",
  run: Effect.fnUntraced(function* ({ route, args }: Invocation) {
    const agent = (yield* Agents).find(args)
    // A topic of the same name is shown in its place.
    if (!agent || (yield* Effect.isSuccess(findByName(visibleFrom(route, (yield* Routes).all()), args))))
      return undefined
    const routes = visibleFrom(route, (yield* Bindings).routesOf(agent.name))
    const queues = joinAnswers(yield* Effect.forEach(routes, (it) => describeQueue(it)))
    return handled(queues ?? say("No message is queued for ", bold(agent.name), "."))
  }),
}

const restart = {
  name: "restart",
  usage: "AGENT",
  summary: "Restart an agent, on the same conversation",
  run: Effect.fnUntraced(function* (invocation: Invocation) {
    const agent = (yield* Agents).find(invocation.args)
    return agent && handled(yield* restartFromChat(agent, invocation))
  }),
}

const describe = Effect.fnUntraced(function* (name: string, view: "status" | "queue") {
  const all = (yield* Agents).all()
  const found = all.find((it) => sameName(it.name, name))
  const agent = found ? yield* statusOf(found) : null
  const json = view === "status" ? { agent } : {}
  if (!agent)
    return {
      json,
      hint: all.length > 0 ? `The agents are: ${all.map((it) => it.name).join(", ")}.` : undefined,
    }
  const routes = (yield* Bindings).routesOf(agent.name).map(({ id }) => id)
  return { json, routes, above: plainText(say(...describeAgent(agent))) } satisfies Description
})

export const agentSubject = subject({
  commands: [status, queue, stop, newConversation, compact, restart],
  describe,
})

/** Ends an agent's processes: in this route, or in all its routes if the command names it. */
export const killAgent = Effect.fnUntraced(function* ({ route, args }: Invocation) {
  const [supervisor, bindings] = yield* Effect.all([AgentSupervisor, Bindings])
  const agent = yield* agentFor(route, args)
  const routes = (args === "" ? [route] : bindings.routesOf(agent.name)).filter(
    ({ id }) => supervisor.state(id)._tag !== "Stopped",
  )
  return routes.length > 0
    ? yield* halt(routes, route, "The agent was killed.", say("💀 Killed ", bold(agent.name), "."))
    : say(bold(agent.name), " is not running.")
})

export const kill = chatCommand({
  name: "kill",
  usage: "[AGENT]",
  section: "conversation",
  summary: "Force an agent to quit, with all that it started",
  details: "The next message resumes the conversation.",
  urgent: true,
  run: killAgent,
})
