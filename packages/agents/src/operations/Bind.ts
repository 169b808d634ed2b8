// Chooses the agent that answers in a topic, and lists the agents in chat with their buttons.
import { Channels } from "@c3/core/outbound/Channels"
import { bold, buttonRows, say } from "@c3/core/ports/Content"
import type { Route, RouteId } from "@c3/core/ports/Route"
import { findByName } from "@c3/core/routes/RouteLookup"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { phrase, word } from "@c3/core/runtime/CliCommand"
import { commandButton } from "@c3/core/runtime/Commands"
import { type Caller, operation } from "@c3/core/runtime/Operation"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { refuse } from "@c3/util/Refusal"
import { phraseOf } from "@c3/util/Words"
import { Effect, Schema } from "effect"
import { type Agent, Agents } from "../Agents.ts"
import { describeAgent, statusOf } from "../AgentStatus.ts"
import { Bindings, passOverDesk } from "../Bindings.ts"
import { pageOf } from "../chat/Paging.ts"
import { AgentSupervisor } from "../supervisor/AgentSupervisor.ts"

const PAGE = 12

export const agentList = Effect.fnUntraced(function* (route: Route, note: string = "", page: number = 1) {
  const all = (yield* Agents).all()
  const { items, turners } = pageOf(all, PAGE, page, (text, to) => commandButton(text, `/agents ${to}`))
  const shown = yield* Effect.forEach(items, statusOf)
  const active = (yield* Bindings).agentAt(route.id)?.name
  const mark = (name: string): string => (name === active ? "● " : "○ ")
  if (all.length === 0)
    return {
      ...say(note, "There are no agents yet."),
      buttons: [[commandButton("➕ Create an agent", "/create")]],
    }
  const lines = shown.flatMap((agent) => [mark(agent.name), ...describeAgent(agent), "\n"])
  const buttons = shown.map(({ name }) => [
    commandButton(mark(name) + name, `/agents switch ${name}`),
    commandButton("🔄 Restart", `/agents restart ${name}`),
    commandButton("🗑 Delete", `/agents delete ${name}`),
  ])
  return {
    ...say(note, ...lines, "\nTap a name to have it answer here."),
    buttons: buttonRows(...buttons, turners),
  }
})

/** An agent takes the topic from any other machine first. If it is in use there, that waits for a tap. */
export const bindAgent = Effect.fnUntraced(function* (route: RouteId, agent: Agent | undefined) {
  const [bindings, supervisor] = yield* Effect.all([Bindings, AgentSupervisor])
  if (agent) yield* (yield* OtherMachines).acquire(route)
  const change = bindings.change(route, (it) => ({
    ...passOverDesk(it),
    bound: agent?.name,
    woken: undefined,
  }))
  const same = agent !== undefined && bindings.agentAt(route)?.name === agent.name
  yield* same ? change : supervisor.reset(route, "This conversation was switched to another agent.", change)
})

/** In `near`'s group, or else the default one. Undefined when no group is paired. */
export const newTopic = Effect.fnUntraced(function* (name: string, near?: Route) {
  const [routes, channels, bindings, others] = yield* Effect.all([Routes, Channels, Bindings, OtherMachines])
  for (const channel of near ? [channels.of(near)] : channels.all()) {
    const groups = yield* channel.groups
    const group =
      groups.find(({ chat }) => chat === near?.chat) ?? groups.find((it) => it.isDefault) ?? groups[0]
    if (!group) continue
    const topics = routes
      .all()
      .filter((it) => it.kind === "topic" && it.chat === group.chat && others.holderOf(it.id) === undefined)
    const unused = topics.find((it) => it.unreachable === null && sameName(it.name, name))
    if (unused && !bindings.agentAt(unused.id) && !bindings.terminalAt(unused.id)) return unused
    return yield* Effect.flatMap(channel.createTopic(group.chat, name), routes.ensure)
  }
  return undefined
})

/** Creates the topic if there is none of that name. */
export const topicNamed = Effect.fnUntraced(function* (name: string) {
  const routes = yield* Routes
  if (sameName(name, "dm")) yield* (yield* Channels).operatorRoute()
  if (name.startsWith("#") || routes.all().some((it) => sameName(it.name, name)))
    return yield* findByName(routes.all(), name)
  return (yield* newTopic(name)) ?? (yield* refuse("No group is paired yet, so use the topic dm."))
})

/** A null name unbinds the topic, and an empty one changes nothing. In chat the topic is the caller's. */
const Choice = Schema.Struct({ name: Schema.NullOr(Schema.String), topic: Schema.String })

export const bind = operation({
  name: "agents/bind",
  input: Choice,
  output: Schema.NullOr(Schema.String),
  run: Effect.fnUntraced(function* ({ name, topic }: typeof Choice.Type, caller: Caller) {
    if (name === "" && caller.via === "chat") return name
    const agent = name === null ? undefined : yield* (yield* Agents).get(name)
    const route =
      caller.via === "chat"
        ? caller.route
        : yield* agent ? topicNamed(topic) : findByName((yield* Routes).all(), topic)
    yield* bindAgent(route.id, agent)
    return agent?.name ?? null
  }),
})
  .chat({
    name: "bind",
    usage: "NAME|off",
    section: "agents",
    summary: "Choose the agent that answers here",
    details: "Each topic has its own conversation with it. A terminal that attaches comes first.",
    parse: Effect.fnUntraced(function* ({ route, args }) {
      const name = phraseOf(args)
      return {
        name: /^(off|none)$/i.test(name) && !(yield* Agents).find(name) ? null : name,
        topic: route.name,
      }
    }),
    show: Effect.fnUntraced(function* (name, { route }) {
      if (!name) return name === null ? say("No agent answers here now.") : yield* agentList(route)
      const isHeld = (yield* Bindings).terminalAt(route.id)
      return say(bold(name), isHeld ? " answers here once the terminal has left." : " answers here.")
    }),
  })
  .cli({
    name: "bind",
    summary: "Have an agent answer in a topic, or in dm",
    details:
      "The topic is created if need be, and is named after the agent by default. To unbind one: c3 bind off TOPIC",
    params: { name: word("NAME"), topic: phrase("TOPIC") },
    parse: ({ name, topic = name }) => Effect.succeed({ name: /^off$/i.test(name) ? null : name, topic }),
    show: (name, { topic }) => `${name ?? "No agent"} answers in ${topic}.`,
  })
