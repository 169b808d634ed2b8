// Finds what answers in a topic: a terminal, or an agent that is running or asleep.
import type { Agent } from "@c3/agents/Api"
import { Bindings } from "@c3/agents/Bindings"
import { isRunning } from "@c3/agents/supervisor/AgentState"
import { AgentSupervisor } from "@c3/agents/supervisor/AgentSupervisor"
import type { Controls } from "@c3/core/ports/Controls"
import type { RouteId } from "@c3/core/ports/Route"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { LAST_CWD } from "@c3/core/routes/RouteSettings"
import { confirmedBy } from "@c3/core/sessions/SessionControls"
import { Sessions } from "@c3/core/sessions/Sessions"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { createHash } from "node:crypto"

export interface Target {
  readonly route: RouteId
  readonly label: string
  /** For buttons. It is one terminal's, or one agent's through all its sleeps. */
  readonly version: string
  /** Undefined while the agent is asleep or starting. */
  readonly session: SessionState | undefined
  /** Undefined for a terminal. */
  readonly agent: Agent | undefined
}

/** Short enough for a button's data. */
export const shortHash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 8)

export const findTarget = Effect.fnUntraced(function* (route: RouteId) {
  const holder = (yield* Sessions).holder(route)
  if (holder && !holder.info.managed) {
    const { label, id } = holder.info
    return { route, label, version: shortHash(id), session: holder, agent: undefined } as Target
  }
  const agent = (yield* Bindings).agentAt(route)
  if (!agent) return undefined
  const state = (yield* AgentSupervisor).state(route)
  const session = isRunning(state) ? state.instance.session.connection.session : undefined
  return {
    route,
    label: agent.name,
    version: shortHash(`${agent.name} ${agent.cwd}`),
    session,
    agent,
  } as Target
})

/** With `version`, it refuses if another terminal or agent answers by now. */
export const targetAt = Effect.fnUntraced(function* (route: RouteId, version?: string) {
  const target = yield* findTarget(route)
  if (version !== undefined && version !== target?.version)
    return yield* refuse("That button was for a session that no longer answers here, so nothing was changed.")
  return (
    target ??
    (yield* refuse("Nothing answers here yet. Send /attach for a terminal, or /create for an agent."))
  )
})

/** The target's session and its controls. An agent that is asleep is started, with no turn. */
export const awake = Effect.fnUntraced(function* ({ route, label, session: running }: Target) {
  const supervisor = yield* AgentSupervisor
  const start = supervisor.use(route, ({ session }) => Effect.succeed(session.connection.session))
  const session = running ?? (yield* confirmedBy(label, start))
  if (!session.port) return yield* refuse(`${label} is reconnecting. Try again in a moment.`)
  return { session, controls: session.port.controls satisfies Controls }
})

/** The folder of the topic's session, or else of its agent, or else of the last terminal that was attached. */
export const folderOf = Effect.fnUntraced(function* (route: RouteId) {
  const target = yield* findTarget(route)
  return target?.session?.info.cwd ?? target?.agent?.cwd ?? (yield* Routes).setting(route, LAST_CWD)
})
