import { labelsOf, makeControlsBroker } from "@c3/testkit/rigs/ControlsBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"

it.scoped("Start work leaves plan mode and carries out only the plan that it stands under, once", () =>
  Effect.gen(function* () {
    const { terminal, say, posts, tap } = yield* makeControlsBroker()
    const one = yield* terminal()
    const propose = Effect.fnUntraced(function* (turnId, text) {
      yield* say("plan it")
      yield* one.report({ _tag: "TurnStarted", origin: "chat", turnId })
      yield* one.tell({ mode: "plan", planTurn: turnId })
      yield* one.finishTurn(text, { turnId })
      return { ...posts(text)[0] }
    })
    const first = yield* propose("one", "Prune it all.")
    expect(labelsOf(first)).toEqual(["✅ Start work"])
    const second = yield* propose("two", "Prune a little.")
    expect(labelsOf(posts("Prune it all.")[0])).toEqual([])

    yield* tap(first, "Start work")
    expect([posts("out of date").length, one.facts().mode]).toEqual([1, "plan"])
    yield* tap(second, "Start work")
    yield* tap(second, "Start work")
    expect([posts("out of date").length, one.facts().mode]).toEqual([2, "ask"])
    expect(one.texts().flat()).toEqual(["plan it", "plan it", "Implement the plan."])
    expect(labelsOf(posts("Prune a little.")[0])).toEqual([])
  }),
)
