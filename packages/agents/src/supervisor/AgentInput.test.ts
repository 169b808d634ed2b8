import { Routes } from "@c3/core/routes/Routes"
import { makeBound } from "@c3/testkit/rigs/AgentBroker"
import { MEMBER, pass, PLACES } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { QUEUES_MESSAGES } from "../Settings.ts"
import { AgentSupervisor } from "./AgentSupervisor.ts"

const words = (inputs) => inputs.map(({ text }) => /\n(\w+)\n/.exec(text)?.[1] ?? text)

const inTurn = Effect.tap(makeBound(), ({ script, say }) => ((script.canJoin = true), say("one")))

it.scoped("messages join the running turn, also while it waits on a card, and get one answer", () =>
  Effect.gen(function* () {
    const { say, script, posts, queued, tap } = yield* inTurn
    yield* pass("5 seconds")
    const call = yield* script.last.use({ kind: "other" })
    for (const text of ["two", "three"]) yield* say(text)
    expect([words(script.last.joins), yield* queued()]).toEqual([["two"], ["two", "three"]])
    yield* tap(posts("Permission")[0], "Allow")
    expect(yield* call).toEqual({ allow: true })
    yield* script.last.joins[0].take
    yield* script.last.joins[1].take
    yield* script.last.finish("All three.")
    expect([words(script.last.inputs), words(script.last.joins)]).toEqual([["one"], ["two", "three"]])
    expect(posts("All three.").map(({ text }) => text)).toEqual(["All three.\n\n⏱ 5s"])
    expect([yield* queued(), posts("Position"), posts("Held"), posts("went on")]).toEqual([[], [], [], []])
  }),
)

it.scoped.each(["ends", "is stopped"])(
  "a message that has not joined when the turn %s starts the next",
  (how) =>
    Effect.gen(function* () {
      const { say, script, posts, queued, unanswered, get, routeId } = yield* inTurn
      yield* say("two")
      yield* how === "ends" ? script.last.finish("First.") : unanswered("/stop")
      expect(get(AgentSupervisor).state(routeId(PLACES.api))._tag).toBe("InTurn")
      yield* script.last.joins[0].take
      yield* script.last.finish("Second.")
      yield* say("three")
      expect([words(script.last.inputs), words(script.last.joins)]).toEqual([["one", "three"], ["two"]])
      expect([posts("Second.").length, yield* queued(), posts("Held")]).toEqual([1, [], []])
    }),
)

it.scoped.each([true, false])(
  "one that the host turns down is sent after the turn (over already: %s)",
  (isOver) =>
    Effect.gen(function* () {
      const { say, script, posts, queued } = yield* inTurn
      yield* say("two")
      const steps = [script.last.joins[0].reject, script.last.finish("First.")]
      yield* Effect.all(isOver ? steps.reverse() : steps)
      expect([words(script.last.inputs), yield* queued(), posts("Held")]).toEqual([["one", "two"], [], []])
    }),
)

it.scoped("one that a crash cuts off goes to the next process", () =>
  Effect.gen(function* () {
    const { say, script, queued } = yield* inTurn
    yield* say("two")
    yield* script.last.crash
    yield* pass("1 second")
    expect([script.starts, words(script.last.inputs), yield* queued()]).toEqual([2, ["two"], []])
  }),
)

it.scoped("a command, a member's text and what follows them queue, and nothing joins a member's turn", () =>
  Effect.gen(function* () {
    const { say, script, posts } = yield* inTurn
    yield* say("/Fix_Issue  12")
    yield* say("hello", { sender: MEMBER })
    expect(posts("Position")[0].text).toContain("Position 2")
    for (const _ of [1, 2]) yield* script.last.finish("ok")
    yield* say("last")
    yield* script.last.finish("ok")
    expect(words(script.last.inputs)).toEqual(["one", "/fix-issue 12", "hello", "last"])
    expect([script.last.joins, posts("Held")]).toEqual([[], []])
  }),
)

it.scoped("a topic that prefers the queue keeps it", () =>
  Effect.gen(function* () {
    const { say, script, posts, get, routeId } = yield* inTurn
    yield* get(Routes).setSetting(routeId(PLACES.api), QUEUES_MESSAGES, true)
    yield* say("two")
    expect([script.last.joins, posts("Position 1").length]).toEqual([[], 1])
    yield* script.last.finish("ok")
    expect(words(script.last.inputs)).toEqual(["one", "two"])
  }),
)
