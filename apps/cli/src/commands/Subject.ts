import { type AgentStatus, ListAgents } from "@c3/agents/Api"
import { callBroker } from "@c3/client/ControlClient"
import type { Route } from "@c3/core/ports/Route"
import { findByName } from "@c3/core/routes/RouteLookup"
import { sameName } from "@c3/core/routes/Routes"
import { refuse } from "@c3/util/Refusal"
import { ListTasks } from "@c3/work/tasks/Api"
import { Effect } from "effect"

const MAX_TASKS = 100

/** What `c3 status NAME` and `c3 queue NAME` are about: an agent with its topics and tasks, or else one topic. */
export const lookUp = Effect.fnUntraced(function* <R extends Route>(
  name: string,
  routes: ReadonlyArray<R>,
  which: { readonly active: true } | { readonly queued: true },
) {
  const agents = yield* callBroker(ListAgents, {})
  const agent: AgentStatus | undefined = agents.find((it) => sameName(it.name, name))
  if (!agent) {
    const others = agents.length > 0 ? ` The agents are: ${agents.map((it) => it.name).join(", ")}.` : ""
    const topic = yield* Effect.mapError(findByName(routes, name), ({ message }) => refuse(message + others))
    return { agent: null, topics: [topic], tasks: [], taskLines: [] }
  }
  const { text, data } = yield* callBroker(ListTasks, { ...which, agent: agent.name, limit: MAX_TASKS })
  const topics = routes.filter((it) => agent.topics.includes(it.name))
  return { agent, topics, tasks: data, taskLines: data.length > 0 ? [text] : [] }
})
