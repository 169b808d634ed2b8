import { assert, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { makeJoinHazard, OWN_ENTRY } from "./Restarts.ts"

it.effect("stops joining a conversation whose adapter is restarted again and again", () =>
  Effect.gen(function* () {
    const hazard = makeJoinHazard()
    const start = (conversation) => hazard({ args: OWN_ENTRY, reconnect: false }, conversation)
    for (let starts = 0; starts < 4; starts++) assert.isUndefined(yield* start("one"))
    assert.isUndefined(yield* hazard({ args: OWN_ENTRY, reconnect: true }, "one"))
    assert.include(yield* start("one"), "keeps restarting")
    assert.isUndefined(yield* start("two"))
    yield* TestClock.adjust("30 seconds")
    assert.isUndefined(yield* start("one"))
  }),
)
