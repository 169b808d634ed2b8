import { Sessions } from "@c3/core/sessions/Sessions"
import { makeBound } from "@c3/testkit/rigs/AgentBroker"
import { MEMBER, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { expect } from "vitest"
import { Agents } from "../Agents.ts"
import { TopicModes } from "../TopicModes.ts"
import { AgentSupervisor } from "./AgentSupervisor.ts"

const EDIT = { kind: "edit", paths: ["a.txt"] }
const shell = (confinement?) => ({ kind: "shell", command: "npm test", confinement })

const makeRig = Effect.map(makeBound(), (broker) => {
  const { get, routeId, script } = broker
  const route = routeId(PLACES.api)
  return {
    ...broker,
    route,
    setMode: (mode) => Effect.zipLeft(get(AgentSupervisor).setMode(route, mode), settle),
    shown: () => get(Sessions).holder(route)?.facts.mode ?? get(TopicModes).at(route),
    passes: Effect.fnUntraced(function* (action) {
      const fiber = yield* script.last.use(action)
      const passed = fiber.unsafePoll() !== null
      yield* Fiber.interrupt(fiber)
      return passed
    }),
  }
})

it.scoped(
  "a topic keeps its mode across a restart, apart from the agent's other topics and from members",
  () =>
    Effect.gen(function* () {
      const { say, script, posts, command, restart, setMode, shown, passes } = yield* makeRig
      yield* setMode("edits")
      yield* restart
      expect([script.starts, shown()]).toEqual([0, "edits"])
      yield* say("hello", { sender: MEMBER })
      expect([script.last.inputs, posts("only operators may write").length]).toEqual([[], 1])
      yield* say("one")
      expect([shown(), yield* passes(EDIT), yield* passes(shell())]).toEqual(["edits", true, false])
      yield* setMode("auto")
      expect([shown(), yield* passes(shell())]).toEqual(["auto", true])

      yield* command("/bind pear", PLACES.web)
      yield* say("two", { place: PLACES.web })
      expect(yield* passes(EDIT)).toBe(false)
    }),
)

it.scoped("/auto speaks for every topic, and ends plan mode", () =>
  Effect.gen(function* () {
    const { say, script, command, setMode, shown, passes } = yield* makeRig
    yield* say("one")
    yield* setMode("plan")
    yield* command("/auto on")
    expect([shown(), script.last.mode, yield* passes(EDIT)]).toEqual(["auto", "ask", true])
    yield* setMode("edits")
    expect(yield* passes(shell())).toBe(false)
    yield* command("/auto off")
    expect([shown(), yield* passes(EDIT)]).toEqual(["ask", false])
  }),
)

it.scoped.each([
  ["✅ Start work", "ask"],
  ["allow its edits", "edits"],
])("plan mode outlasts a restart, and %s leaves it for %s", ([button, next]) =>
  Effect.gen(function* () {
    const { say, script, posts, tap, restart, setMode, shown, passes, get, route } = yield* makeRig
    yield* setMode("plan")
    yield* restart
    yield* say("one")
    expect([shown(), script.last.mode, yield* passes(EDIT)]).toEqual(["plan", "plan", false])
    const asking = yield* Effect.fork(script.last.launch.ask({ kind: "plan", markdown: "Prune." }))
    yield* settle
    const [card] = posts("Prune.")
    yield* tap(card, button)
    expect(yield* asking).toMatchObject({ choice: "allow" })
    yield* script.last.report({ _tag: "FactsChanged", facts: { mode: "ask" } })
    expect([shown(), get(TopicModes).at(route), yield* passes(EDIT)]).toEqual([next, next, next === "edits"])
  }),
)

it.scoped("sandbox mode is refused without a sandbox, and shown only once it holds", () =>
  Effect.gen(function* () {
    const { say, script, project, setMode, shown, passes } = yield* makeRig
    script.sandboxProblem = "Install bubblewrap."
    yield* say("one")
    expect([(yield* Effect.flip(setMode("sandbox"))).message, shown()]).toEqual([
      "Install bubblewrap.",
      "ask",
    ])
    script.sandboxProblem = undefined
    expect(yield* setMode("sandbox")).toContain("Until this turn ends")
    expect([shown(), yield* passes(shell())]).toEqual(["edits", false])
    yield* script.last.finish("ok")
    yield* say("two")
    expect(script.last.launch).toMatchObject({
      sandbox: { writable: [project] },
      resume: { conversation: "conversation-1" },
    })
    expect([shown(), yield* passes(shell("inside")), yield* passes(shell("leaving"))]).toEqual([
      "sandbox",
      true,
      false,
    ])

    yield* setMode("ask")
    expect([yield* passes(shell("inside")), script.last.launch.mustAsk({ action: shell("inside") })]).toEqual(
      [false, true],
    )
    yield* script.last.finish("ok")
    yield* say("three")
    expect(script.last.launch.sandbox).toBeUndefined()
  }),
)

it.scoped("a session that already has the new model and effort stays, and a later one starts with them", () =>
  Effect.gen(function* () {
    const { say, script, get, route } = yield* makeRig
    yield* say("one")
    yield* script.last.finish("ok")
    yield* get(Sessions).holder(route).port.controls.setModel({ model: "large", effort: "high" })
    yield* Effect.zipRight(get(Agents).update("pear", { model: "large", effort: "high" }), settle)
    expect(script.last.open).toBe(true)
    yield* Effect.zipRight(get(Agents).update("pear", { effort: "low" }), settle)
    yield* say("two")
    expect([script.starts, script.last.launch]).toMatchObject([2, { model: "large", effort: "low" }])
  }),
)
