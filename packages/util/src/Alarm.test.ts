import { it } from "@effect/vitest"
import { Effect, Fiber, TestClock } from "effect"
import { expect } from "vitest"
import { unlessAlarmed } from "./Alarm.ts"
import { afterPendingWork } from "./EventLoop.ts"

const start = Effect.fnUntraced(function* (workMs, alarmMs) {
  const interrupted = []
  const after = (name, ms) =>
    Effect.onInterrupt(Effect.delay(Effect.succeed(name), ms), () =>
      Effect.sync(() => interrupted.push(name)),
    )
  const fiber = yield* Effect.fork(unlessAlarmed(after("work", workMs), Effect.flip(after("alarm", alarmMs))))
  yield* TestClock.adjust(10)
  return { fiber, interrupted }
})
const cleared = Effect.repeatN(afterPendingWork, 1)

it.effect("gives the work's result, and clears the alarm away afterwards", () =>
  Effect.gen(function* () {
    const { fiber, interrupted } = yield* start(10, 20)
    expect(yield* Fiber.join(fiber)).toBe("work")
    yield* cleared
    expect(interrupted).toEqual(["alarm"])
  }),
)

it.effect("ends the work before it gives the alarm's failure", () =>
  Effect.gen(function* () {
    const { fiber, interrupted } = yield* start(20, 10)
    expect(yield* Effect.flip(Fiber.join(fiber))).toBe("alarm")
    expect(interrupted).toEqual(["work"])
  }),
)

it.effect("leaves neither running when it is interrupted", () =>
  Effect.gen(function* () {
    const { fiber, interrupted } = yield* start(20, 20)
    yield* Fiber.interrupt(fiber)
    yield* cleared
    expect(interrupted).toEqual(["work", "alarm"])
  }),
)
