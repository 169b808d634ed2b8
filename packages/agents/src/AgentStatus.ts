// Works out what an agent is doing, and how that reads in chat.
import { bold, code, type Piece } from "@c3/core/ports/Content"
import type { Mode } from "@c3/core/ports/Facts"
import { MODE_WORDS } from "@c3/core/sessions/SessionLine"
import { Sessions } from "@c3/core/sessions/Sessions"
import { shortPath } from "@c3/util/Folders"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import type { Agent, AgentStatus } from "./Api.ts"
import { Bindings } from "./Bindings.ts"
import { Managed } from "./Managed.ts"
import { isBusy } from "./supervisor/AgentState.ts"
import { AgentSupervisor } from "./supervisor/AgentSupervisor.ts"

export const statusOf = Effect.fnUntraced(function* (agent: Agent) {
  const [sessions, bindings, managed, supervisor] = yield* Effect.all([
    Sessions,
    Bindings,
    Managed,
    AgentSupervisor,
  ])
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
  return { ...agent, state, topics: own.map(({ name }) => name) } satisfies AgentStatus
})

/** `mode` is that of one of its topics, which may differ from its own. */
export const describeAgent = (agent: AgentStatus, mode?: Mode): ReadonlyArray<Piece> => [
  bold(agent.name),
  `: ${[agent.state === "stopped" ? "asleep" : agent.state, agent.runner, agent.model, mode && mode !== "auto" ? MODE_WORDS[mode] : (mode ?? agent.auto) ? "auto on" : MODE_WORDS.ask].filter(Boolean).join(" · ")}\n`,
  code(shortPath(agent.cwd)),
  agent.purpose ? ` · ${preview(agent.purpose)}` : "",
]
