import { it } from "@effect/vitest"
import { Effect, Logger, LogLevel, TestClock } from "effect"
import { expect } from "vitest"
import { makeWorkers } from "./Workers.ts"

it.scoped("restarts a crashed worker alone, and keeps no fiber for an idle one", () =>
  Effect.gen(function* () {
    const steps: Array<string> = []
    const workers = yield* makeWorkers("Worker", (key: string) =>
      steps.push(key) < 4 && key === "flaky" ? Effect.die("bug") : Effect.succeed("idle" as const),
    )
    yield* workers.wake("flaky")
    yield* workers.wake("sound")
    yield* TestClock.adjust("99 millis")
    expect(steps).toEqual(["flaky", "sound"])
    yield* TestClock.adjust("201 millis")
    yield* workers.idle
    expect(steps).toEqual(["flaky", "sound", "flaky", "flaky"])
  }).pipe(Logger.withMinimumLogLevel(LogLevel.None)),
)
