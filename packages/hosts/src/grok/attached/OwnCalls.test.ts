import { expect, it } from "@effect/vitest"
import { Effect, Option, TestClock } from "effect"
import { makeOwnCalls } from "./OwnCalls.ts"

const call = (toolCallId, tool_name) => ({ sessionUpdate: "tool_call", toolCallId, rawInput: { tool_name } })

it.effect("each call of c3's tools waits for its own announcement, but not for ever", () =>
  Effect.gen(function* () {
    const calls = makeOwnCalls()
    const isDoneAfter = (fiber, time) =>
      Effect.map(Effect.zipRight(TestClock.adjust(time), fiber.poll), Option.isSome)
    yield* calls.note(call("1", "c3__reply"))
    yield* calls.announced

    const second = yield* Effect.fork(calls.announced)
    yield* calls.note(call("2", "other__search"))
    expect(yield* isDoneAfter(second, "500 millis")).toBe(false)
    yield* calls.note(call("3", "c3__ask"))
    expect(yield* isDoneAfter(second, "1 millis")).toBe(true)

    // A call that was denied is never made.
    yield* calls.note(call("4", "c3__attach"))
    yield* calls.note({ sessionUpdate: "tool_call_update", toolCallId: "4", status: "failed" })
    const unannounced = yield* Effect.fork(calls.announced)
    expect(yield* isDoneAfter(unannounced, "1 second")).toBe(false)
    expect(yield* isDoneAfter(unannounced, "1 second")).toBe(true)
  }),
)
