// Changes the mode of a route's agent, whether it is asleep, idle or in a turn.
import type { Mode } from "@c3/core/ports/Facts"
import type { RouteId } from "@c3/core/ports/Route"
import { Hooks } from "@c3/core/runtime/Hooks"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, FiberSet } from "effect"
import { Bindings } from "../Bindings.ts"
import { Managed } from "../Managed.ts"
import { Runners } from "../Runners.ts"
import { modesWith } from "../SessionMode.ts"
import { TopicModes } from "../TopicModes.ts"
import { isBusy, isRunning } from "./AgentState.ts"
import type { RouteAgent } from "./RouteAgent.ts"

export const makeModeChanges = Effect.fnUntraced(function* (routeAgentAt: (route: RouteId) => RouteAgent) {
  const [bindings, managed, runners, modes] = yield* Effect.all([Bindings, Managed, Runners, TopicModes])
  const fork = yield* FiberSet.makeRuntime<never>()

  const setPlanning = (route: RouteId, wanted: boolean): Effect.Effect<unknown, Refusal> =>
    Effect.suspend(() => {
      const state = routeAgentAt(route).state()
      return isRunning(state) ? state.instance.session.setPlanning(wanted) : Effect.void
    })

  const modesAt = (route: RouteId): ReadonlyArray<Mode> => {
    const state = routeAgentAt(route).state()
    if (isRunning(state)) return state.instance.session.controls.modes ?? []
    const runner = runners.find(bindings.agentAt(route)?.runner ?? "")
    return runner ? modesWith(runner.canPlan ?? false, runner.checkSandbox !== undefined) : []
  }

  /** Brings the session into line with the stored mode, and returns what has to wait. */
  const apply = Effect.fnUntraced(function* (route: RouteId) {
    const { state: stateOf, retire } = routeAgentAt(route)
    const state = stateOf()
    if (state._tag === "Starting") yield* retire("afterWork")
    if (!isRunning(state)) return undefined
    const { session } = state.instance
    yield* session.announceMode
    if (session.isSandboxed === (modes.at(route) === "sandbox")) return undefined
    // A host takes its sandbox only as it starts.
    yield* retire("afterWork")
    if (!isBusy(state) && !state.backgroundWork) return undefined
    const until = `Until ${state.backgroundWork ? "its background work" : "this turn"} ends`
    return session.isSandboxed
      ? `${until}, its commands stay in the sandbox.`
      : `${until}, its commands still ask. After that they run in the sandbox.`
  })

  yield* (yield* Hooks).on("modeReset", ({ route }) =>
    // A host that is slow to answer must not hold up /auto off.
    Effect.map(apply(route), () => void fork(Effect.ignore(setPlanning(route, false)))),
  )

  const setMode = Effect.fnUntraced(function* (
    route: RouteId,
    mode: Mode,
  ): Effect.fn.Return<string | undefined, Refusal> {
    const agent = bindings.agentAt(route)
    if (!agent) return yield* refuse("No agent answers here. Choose one with /agents.")
    const problem = mode === "sandbox" ? yield* managed.sandboxProblem(agent, agent.cwd) : undefined
    if (problem) return yield* refuse(problem)
    if (!modesAt(route).includes(mode))
      return yield* refuse(`${agent.name} has no ${mode} mode. Choose from: ${modesAt(route).join(", ")}.`)
    yield* setPlanning(route, mode === "plan")
    yield* modes.store(route, mode)
    return yield* apply(route)
  })

  return { modesAt, setMode }
})
