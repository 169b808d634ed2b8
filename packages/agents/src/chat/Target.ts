// Which agent a chat command is about.
import type { Route } from "@c3/core/ports/Route"
import { refuse } from "@c3/util/Refusal"
import { shortHash } from "@c3/util/ShortHash"
import { Effect } from "effect"
import { type Agent, Agents } from "../Agents.ts"
import { Bindings } from "../Bindings.ts"

/** The named agent, or else the one that answers in this route. */
export const agentFor = Effect.fnUntraced(function* (route: Route, name?: string) {
  const [agents, bindings] = yield* Effect.all([Agents, Bindings])
  if (name) return yield* agents.get(name)
  const terminal = bindings.terminalAt(route.id)
  // The command would seem to apply to the session that answers here, and would not.
  if (terminal)
    return yield* refuse(
      `That command is for agents that c3 starts, and ${terminal} answers here from a terminal. /panel shows what works here.`,
    )
  const hint = agents.all().length > 0 ? "Choose one with /agents." : "Make one with /create."
  return bindings.agentAt(route.id) ?? (yield* refuse(`No agent answers here. ${hint}`))
})
/** For a button that acts on this agent, awake or asleep. */
export const agentVersion = ({ name, cwd }: Agent): string => shortHash(`${name} ${cwd}`)
