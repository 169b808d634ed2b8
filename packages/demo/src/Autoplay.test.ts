import { StandIn } from "@c3/fake-telegram/StandIn"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber, TestClock } from "effect"
import { autoplay, STEP_DEADLINE } from "./Autoplay.ts"

it.scoped("fails, naming the step, when no broker answers", () =>
  Effect.gen(function* () {
    const telegram = yield* Effect.promise(() => StandIn.start())
    yield* Effect.addFinalizer(() => Effect.promise(() => telegram.close()))
    const topic = telegram.forum("Workshop", telegram.user("you")).createTopic("orchard")
    const playing = yield* Effect.fork(Effect.flip(autoplay({ telegram, topic, startAgent: Effect.void })))
    yield* TestClock.adjust(STEP_DEADLINE)
    expect((yield* Fiber.join(playing)).message).toMatch(/did not hold a message.*tests passing/s)
  }),
)
