import { it } from "@effect/vitest"
import { type Clock, Effect, Fiber, TestClock } from "effect"
import { expect } from "vitest"
import { watchConnection } from "./DeadConnection.ts"

it.effect("notices a lost address, and ignores a new one", () =>
  Effect.gen(function* () {
    let addresses = "192.0.2.1"
    const watching = yield* Effect.fork(Effect.flip(watchConnection(() => addresses.split(" "))))
    yield* TestClock.adjust("1 minute")
    addresses = "192.0.2.1 192.0.2.9"
    yield* TestClock.adjust("1 minute")
    expect((yield* Fiber.poll(watching))._tag).toBe("None")
    addresses = "192.0.2.9"
    yield* TestClock.adjust("5 seconds")
    expect((yield* Fiber.join(watching)).description).toBe("the network changed")
  }),
)

it.effect("notices that the clock ran on while timers stood still", () =>
  Effect.gen(function* () {
    const timers = yield* Effect.clock
    let asleep = 0
    const wallClock: Clock.Clock = Object.create(timers, {
      currentTimeMillis: { value: Effect.map(timers.currentTimeMillis, (now) => now + asleep) },
    })
    const watching = yield* Effect.fork(Effect.withClock(Effect.flip(watchConnection(() => [])), wallClock))
    yield* TestClock.adjust("1 minute")
    asleep = 3_600_000
    yield* TestClock.adjust("5 seconds")
    expect((yield* Fiber.join(watching)).description).toBe("this machine slept")
  }),
)
