import { findByName } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { Agents } from "./Agents.ts"
import * as Api from "./Api.ts"
import { Audit } from "./Audit.ts"
import { Costs, describeSpending, parsePeriod, PERIODS } from "./Costs.ts"
import { describeGrant, Grants } from "./Grants.ts"
import { makeRoster } from "./Roster.ts"
import { Runners } from "./Runners.ts"

export const serveAgentApi = Effect.gen(function* () {
  const { serve } = yield* Endpoints
  const routes = yield* Routes
  const agents = yield* Agents
  const grants = yield* Grants
  const audit = yield* Audit
  const costs = yield* Costs
  const runners = yield* Runners
  const roster = yield* makeRoster

  const named = (name: string | undefined) =>
    name === undefined ? Effect.succeed(undefined) : agents.get(name)
  const recorded = (name: string | undefined) =>
    name === undefined ? Effect.succeed(undefined) : roster.recordedName(name)

  yield* serve(Api.CheckLogins, () => runners.logins)
  yield* serve(Api.ListAgents, () => Effect.sync(() => agents.all().map(roster.statusOf)))
  yield* serve(
    Api.CreateAgent,
    Effect.fnUntraced(function* ({ topic, ...given }) {
      yield* agents.check(given)
      const route = topic === undefined ? undefined : yield* roster.topicNamed(topic)
      const agent = yield* agents.create(given)
      if (route) yield* roster.bind(route.id, agent)
      return roster.statusOf(agent)
    }),
  )
  yield* serve(Api.UpdateAgent, ({ name, change }) =>
    Effect.map(agents.update(name, change), roster.statusOf),
  )
  yield* serve(Api.DeleteAgent, ({ name }) => agents.remove(name))
  yield* serve(Api.RestartAgent, ({ name }) =>
    Effect.tap(agents.get(name), (agent) => roster.restart(agent, "The agent was restarted.")),
  )
  yield* serve(
    Api.BindAgent,
    Effect.fnUntraced(function* ({ name, topic }) {
      const agent = yield* named(name)
      const route = yield* agent ? roster.topicNamed(topic) : findByName(routes.all(), topic)
      return yield* Effect.as(roster.bind(route.id, agent), {})
    }),
  )
  yield* serve(
    Api.ReadGrants,
    Effect.fnUntraced(function* ({ name, revoke }) {
      const agent = yield* agents.get(name)
      if (revoke !== undefined) yield* roster.revoke(agent, revoke)
      return (yield* grants.list(agent.name)).map((it) => ({ id: it.id, grant: describeGrant(it) }))
    }),
  )
  yield* serve(Api.ReadAudit, ({ name, limit }) =>
    Effect.flatMap(recorded(name), (agent) => audit.latest(agent, limit)),
  )
  yield* serve(
    Api.ReadCosts,
    Effect.fnUntraced(function* ({ name, period = "month" }) {
      const agent = yield* recorded(name)
      const span = parsePeriod(period) ?? (yield* refuse(`The period is one of: ${PERIODS.join(", ")}.`))
      return (yield* costs.spent(span))
        .filter((it) => !agent || it.agent === agent)
        .map((it) => ({ ...it, summary: describeSpending(it) }))
    }),
  )
})
