// What terminals have open, and how a conversation that one has left passes to an agent.
import { Sessions } from "@c3/core/sessions/Sessions"
import { followLinks } from "@c3/util/Folders"
import { isAlive } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer } from "effect"
import { basename } from "node:path"
import { type Agent, Agents, suggestName } from "../Agents.ts"
import { Bindings } from "../Bindings.ts"

const make = Effect.gen(function* () {
  const sessions = yield* Sessions
  const { isOpenInTerminal: isOpen } = sessions
  const agents = yield* Agents
  const bindings = yield* Bindings

  /** The label of the terminal that holds this route, if one does. */
  const terminalAt = (route: number): string | undefined => {
    const info = sessions.holder(route)?.info
    return info?.managed ? undefined : info?.label
  }

  /** Whether a terminal has the conversation of the route's agent. Two programs must never write one. */
  const hasTheirs = (route: number): boolean => {
    const saved = bindings.savedAt(route)
    return isAlive(bindings.read(route).lentTo ?? 0) || (!saved?.fork && isOpen(saved?.conversation))
  }

  const canWake = (route: number): boolean => {
    const { desk, lentTo = 0 } = bindings.read(route)
    return desk !== undefined && !isOpen(desk.conversation) && !isAlive(lentTo)
  }

  /** The next message goes to the terminal's conversation with no tap. */
  const continuesByItself = (route: number): boolean => {
    const { desk, wakesItself } = bindings.read(route)
    return (wakesItself === true || desk?.isLatest === true) && canWake(route)
  }

  /** Hands the route's last terminal conversation to an agent of the same runner and directory, made if need be. */
  const adopt = Effect.fnUntraced(function* (route: number): Effect.fn.Return<Agent, Refusal> {
    const { desk } = bindings.read(route)
    if (!desk || !canWake(route))
      return yield* refuse("That conversation is still open in a terminal. Close it there first.")
    const cwd = followLinks("/", desk.cwd) ?? desk.cwd
    // Another topic's agent may be under /auto on, which nobody has chosen for this one.
    const candidates = [bindings.agentAt(route), ...agents.all().filter(({ auto }) => !auto)]
    const agent =
      candidates.find((it) => it?.runner === desk.host && it.cwd === cwd) ??
      (yield* agents.create({ name: suggestName(basename(cwd), agents.all()), cwd, runner: desk.host }))
    yield* bindings.change(route, ({ saved }) => ({
      saved: { ...saved, [agent.name]: { conversation: desk.conversation } },
      woken: agent.name,
      desk: undefined,
    }))
    return agent
  })

  return { terminalAt, isOpen, hasTheirs, canWake, continuesByItself, adopt }
})

export class TerminalConversations extends Context.Tag("c3/agents/TerminalConversations")<
  TerminalConversations,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(TerminalConversations, make)
}
