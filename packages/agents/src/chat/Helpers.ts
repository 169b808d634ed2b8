import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, code, type Content, type Piece } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import type { Invocation } from "@c3/core/runtime/Commands"
import { Sessions } from "@c3/core/sessions/Sessions"
import { shortPath } from "@c3/util/Folders"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Effect } from "effect"
import { Agents } from "../Agents.ts"
import type { Agent, AgentStatus } from "../Api.ts"
import { Bindings } from "../Bindings.ts"

export const SECTION = "agents"
export const CONVERSATION = "conversation"

export const describeAgent = (agent: AgentStatus): ReadonlyArray<Piece> => [
  bold(agent.name),
  `: ${[agent.state === "stopped" ? "asleep" : agent.state, agent.runner, agent.model, agent.auto ? "auto on" : "asks first"].filter(Boolean).join(" · ")}\n`,
  code(shortPath(agent.cwd)),
  agent.purpose ? ` · ${preview(agent.purpose)}` : "",
]

export const makeChatHelpers = Effect.gen(function* () {
  const outbox = yield* Outbox
  const sessions = yield* Sessions
  const agents = yield* Agents
  const bindings = yield* Bindings

  const terminalAt = (route: Route): string | undefined => {
    const info = sessions.holder(route.id)?.info
    return info?.managed ? undefined : info?.label
  }

  /** The named agent, or else the one that answers in this route. */
  const target = (route: Route, name?: string): Effect.Effect<Agent, Refusal> => {
    if (name) return agents.get(name)
    const terminal = terminalAt(route)
    // The command would seem to apply to the session that answers here, and would not.
    if (terminal) return refuse(`${terminal} is attached here from a terminal, so do that at the desk.`)
    const agent = bindings.agentAt(route.id)
    return agent
      ? Effect.succeed(agent)
      : refuse(
          `No agent answers here. ${agents.all().length > 0 ? "Choose one with /agents." : "Make one with /create."}`,
        )
  }

  /** After a tap, puts the content in place of the message that was tapped. */
  const inPlace = Effect.fnUntraced(function* ({ route, message }: Invocation, content: Content) {
    const panel = { ...content, single: true }
    const sent = message.event && (yield* outbox.findSent(route.channel, route.chat, message.id))
    return sent ? yield* Effect.as(outbox.revise(sent.id, panel), undefined) : panel
  })

  return { terminalAt, target, inPlace }
})
