// Unbinds the agent of a topic that has moved to another machine. Its saved conversation stays.
import { Bindings } from "@c3/agents/Bindings"
import { Hooks } from "@c3/core/runtime/Hooks"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { Effect } from "effect"

export const unbindMovedTopics = Effect.gen(function* () {
  const [bindings, others, hooks] = yield* Effect.all([Bindings, OtherMachines, Hooks])
  yield* hooks.on("holderChanged", ({ route }) =>
    others.holderOf(route) !== undefined && bindings.agentAt(route)
      ? bindings.change(route, () => ({ bound: undefined, woken: undefined }))
      : Effect.void,
  )
})
