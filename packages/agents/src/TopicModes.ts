// The mode that each topic has chosen for its agent. A topic with no choice follows the agent's `/auto`.
import { Mode } from "@c3/core/ports/Facts"
import type { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { routeSetting } from "@c3/core/routes/RouteSettings"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { Context, Effect, Layer, Schema } from "effect"
import type { Agent } from "./Agents.ts"
import { Bindings } from "./Bindings.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** The topic's choice of mode has been dropped. */
    readonly modeReset: { readonly route: RouteId }
  }
}

/** It names the agent, so that another which is bound here later does not inherit it. */
const CHOICE = routeSetting(
  "agent_mode",
  Schema.parseJson(Schema.Struct({ agent: Schema.String, mode: Mode })),
  undefined,
)

const ownMode = (agent: Agent | undefined): Mode => (agent?.auto ? "auto" : "ask")

const make = Effect.gen(function* () {
  const routes = yield* Routes
  const hooks = yield* Hooks
  const bindings = yield* Bindings
  const { transaction } = yield* Store

  const followAgent = Effect.fnUntraced(function* (agent: string) {
    for (const { id } of routes.all()) {
      if (routes.setting(id, CHOICE)?.agent !== agent) continue
      yield* transaction(routes.setSetting(id, CHOICE, undefined))
      yield* hooks.emit("modeReset", { route: id })
    }
  })

  // A mode was chosen for one folder, and `/auto` speaks for all of the agent's topics.
  yield* hooks.on("agentChanged", ({ before, agent }) =>
    before.auto === agent.auto && before.cwd === agent.cwd ? Effect.void : followAgent(agent.name),
  )
  yield* hooks.on("agentDeleted", ({ agent }) => followAgent(agent.name))

  return {
    /** The mode of the route's agent, awake or asleep. */
    at: (route: RouteId): Mode => {
      const [agent, choice] = [bindings.agentAt(route), routes.setting(route, CHOICE)]
      return choice && choice.agent === agent?.name ? choice.mode : ownMode(agent)
    },
    /** Only stores it. `AgentSupervisor.setMode` also checks it, and tells the session. */
    store: (route: RouteId, mode: Mode): Effect.Effect<void> =>
      Effect.suspend(() => {
        const agent = bindings.agentAt(route)
        const choice = agent && mode !== ownMode(agent) ? { agent: agent.name, mode } : undefined
        return transaction(routes.setSetting(route, CHOICE, choice))
      }),
    /** Drops every topic's choice for this agent. */
    followAgent,
  }
})

/** Never write inside a transaction. */
export class TopicModes extends Context.Tag("c3/agents/TopicModes")<
  TopicModes,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(TopicModes, make)
}
