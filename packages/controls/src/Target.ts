// Finds what answers in a topic: a terminal, or an agent that is running or asleep.
import type { Agent } from "@c3/agents/Api"
import { Bindings } from "@c3/agents/Bindings"
import { agentVersion } from "@c3/agents/chat/Target"
import { isRunning } from "@c3/agents/supervisor/AgentState"
import { AgentSupervisor } from "@c3/agents/supervisor/AgentSupervisor"
import type { RouteId } from "@c3/core/ports/Route"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { LAST_CWD } from "@c3/core/routes/RouteSettings"
import { BUTTON_OUTDATED, confirmedBy, terminalVersion } from "@c3/core/sessions/SessionControls"
import { Sessions } from "@c3/core/sessions/Sessions"
import { refuse } from "@c3/util/Refusal"
import { Duration, Effect } from "effect"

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

export const findTarget = Effect.fnUntraced(function* (
  route: RouteId,
): Effect.fn.Return<Target | undefined, never, Sessions | Bindings | AgentSupervisor> {
  const holder = (yield* Sessions).holder(route)
  if (holder && !holder.info.managed)
    return {
      route,
      label: holder.info.label,
      version: terminalVersion(holder),
      session: holder,
      agent: undefined,
    }
  const agent = (yield* Bindings).agentAt(route)
  if (!agent) return undefined
  const state = (yield* AgentSupervisor).state(route)
  const session = isRunning(state) ? state.instance.session.connection.session : undefined
  return { route, label: agent.name, version: agentVersion(agent), session, agent }
})

/** With `version`, it refuses if another terminal or agent answers by now. */
export const targetAt = Effect.fnUntraced(function* (route: RouteId, version?: string) {
  const target = yield* findTarget(route)
  if (version !== undefined && version !== target?.version) return yield* refuse(BUTTON_OUTDATED)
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
  return { session, controls: session.port.controls }
})

/** The folder of the topic's session, or else of its agent, or else of the last terminal that was attached. */
export const folderOf = Effect.fnUntraced(function* (route: RouteId) {
  const target = yield* findTarget(route)
  return target?.session?.info.cwd ?? target?.agent?.cwd ?? (yield* Routes).setting(route, LAST_CWD)
})

const REFRESH_WAIT = Duration.seconds(8)

/** If the host cannot answer in time, the last known facts stand. */
export const tryRefresh = ({ port }: SessionState): Effect.Effect<void> =>
  Effect.ignore(Effect.timeout(port?.controls.refreshFacts ?? Effect.void, REFRESH_WAIT))
