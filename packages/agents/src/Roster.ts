import { Channels } from "@c3/core/outbound/Channels"
import type { Route } from "@c3/core/ports/Route"
import { findByName } from "@c3/core/routes/RouteLookup"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { Sessions } from "@c3/core/sessions/Sessions"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { Agents, foldName } from "./Agents.ts"
import type { Agent, AgentStatus } from "./Api.ts"
import { Audit } from "./Audit.ts"
import { Bindings, passOverDesk } from "./Bindings.ts"
import { Costs } from "./Costs.ts"
import { Grants } from "./Grants.ts"
import { Managed } from "./Managed.ts"
import { isBusy } from "./supervisor/AgentState.ts"
import { AgentSupervisor } from "./supervisor/AgentSupervisor.ts"

/** What chat, the CLI and the MCP tools all do with agents. */
export const makeRoster = Effect.gen(function* () {
  const routes = yield* Routes
  const channels = yield* Channels
  const sessions = yield* Sessions
  const bindings = yield* Bindings
  const managed = yield* Managed
  const grants = yield* Grants
  const supervisor = yield* AgentSupervisor
  const agents = yield* Agents
  const costs = yield* Costs
  const audit = yield* Audit

  const statusOf = (agent: Agent): AgentStatus => {
    const own = bindings.routesOf(agent.name)
    const running = sessions.all().filter(({ info }) => managed.agentOf(info.id)?.name === agent.name)
    const states = own.map(({ id }) => supervisor.state(id))
    const starting = states.filter((it) => it._tag === "Starting")
    const candidates = [
      ["working", running.some(({ working }) => working) || states.some(isBusy)],
      ["waiting for you", starting.some(({ waitsForTrust }) => waitsForTrust)],
      ["starting", starting.length > 0],
      ["idle", running.length > 0],
      ["waiting for a usage limit", own.some(({ id }) => bindings.read(id).limitedUntil !== undefined)],
    ] as const
    const state = candidates.find(([, holds]) => holds)?.[0] ?? "stopped"
    return { ...agent, state, topics: own.map(({ name }) => name) }
  }

  const bind = Effect.fnUntraced(function* (route: number, agent: Agent | undefined) {
    const change = bindings.change(route, (binding) => ({
      ...passOverDesk(binding),
      bound: agent?.name,
      woken: undefined,
    }))
    const same = agent !== undefined && bindings.agentAt(route)?.name === agent.name
    yield* same ? change : supervisor.reset(route, "This conversation was switched to another agent.", change)
  })

  /** In `near`'s group, or else the default one. Undefined when no group is paired. */
  const newTopic = Effect.fnUntraced(function* (
    name: string,
    near?: Route,
  ): Effect.fn.Return<Route | undefined, Refusal> {
    for (const channel of near ? [channels.of(near)] : channels.all()) {
      const groups = yield* channel.groups
      const group =
        groups.find(({ chat }) => chat === near?.chat) ??
        groups.find(({ isDefault }) => isDefault) ??
        groups[0]
      if (!group) continue
      const unused = routes
        .all()
        .find(
          (it) =>
            it.kind === "topic" &&
            it.chat === group.chat &&
            it.unreachable === null &&
            sameName(it.name, name),
        )
      if (unused && !bindings.agentAt(unused.id)) return unused
      return yield* Effect.flatMap(channel.createTopic(group.chat, name), routes.ensure)
    }
    return undefined
  })

  const topicNamed = Effect.fnUntraced(function* (name: string) {
    if (sameName(name, "dm")) yield* channels.operatorRoute()
    if (name.startsWith("#") || routes.all().some((it) => sameName(it.name, name)))
      return yield* findByName(routes.all(), name)
    return (yield* newTopic(name)) ?? (yield* refuse("No group is paired yet, so use the topic dm."))
  })

  const restart = (agent: Agent, why: string): Effect.Effect<unknown> =>
    Effect.forEach(bindings.routesOf(agent.name), ({ id }) => supervisor.reset(id, why), {
      concurrency: "unbounded",
    })

  const revoke = Effect.fnUntraced(function* (agent: Agent, which: string) {
    const id = /^all$/i.test(which) ? "all" : Number(which.replace(/^#/, ""))
    const revoked = Number.isNaN(id) ? [] : yield* grants.revoke(agent.name, id)
    if (revoked.length === 0 && id !== "all")
      return yield* refuse(
        `${agent.name} has no Always number ${which}. Give a number from its list, or all.`,
      )
  })

  /** The name of an agent, or of a deleted one whose costs or audit are still on record. */
  const recordedName = Effect.fnUntraced(function* (given: string) {
    const name = foldName(given)
    const isKnown =
      agents.find(name) !== undefined ||
      (yield* audit.latest(name, 1)).length > 0 ||
      (yield* costs.spent("all")).some(({ agent }) => agent === name)
    return isKnown ? name : (yield* agents.get(given)).name
  })

  return { recordedName, statusOf, bind, newTopic, topicNamed, restart, revoke }
})
