import { expect, it } from "@effect/vitest"
import { Effect, Fiber, TestClock } from "effect"
import { makeJobQueue } from "../../shared/JobQueue.ts"
import { makePushes } from "./Pushes.ts"

it.scoped("a receipt just after the turn's result counts, and a result with none is a refusal", () =>
  Effect.gen(function* () {
    const leader = { request: () => Effect.succeed({}), notify: () => Effect.void }
    const pushes = yield* makePushes({ ...(yield* makeJobQueue), leader, report: () => Effect.void })

    const ran = yield* Effect.fork(Effect.isSuccess(pushes.deliver({ token: "RAN", text: "hello" })))
    yield* TestClock.adjust("100 millis")
    yield* pushes.entered(["RAN"])
    expect(yield* Fiber.join(ran)).toBe(true)

    const blocked = yield* Effect.fork(Effect.flip(pushes.deliver({ token: "BLOCKED", text: "hello" })))
    yield* TestClock.adjust("2 seconds")
    expect((yield* Fiber.join(blocked)).message).toContain("a hook blocked it")
  }),
)
