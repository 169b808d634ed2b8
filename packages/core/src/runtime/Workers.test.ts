import { it } from "@effect/vitest"
import { Effect, Logger, LogLevel, TestClock } from "effect"
import { expect } from "vitest"
import { logAbout, makeWorkers } from "./Workers.ts"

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

it.scoped("annotates a worker's log lines and the report of its crash, and no other fiber's", () => {
  const lines: Array<object> = []
  const logger = Logger.make(({ message, annotations }) =>
    lines.push({ text: [message].flat()[0], ...Object.fromEntries(annotations) }),
  )
  return Effect.gen(function* () {
    const step = () =>
      Effect.all([Effect.log("step"), logAbout({ session: "found later" }), Effect.die("bug")]).pipe(
        Effect.as("idle" as const),
      )
    const workers = yield* makeWorkers("Route", step, (route) => ({ route, session: undefined }))
    yield* workers.wake(7)
    yield* TestClock.adjust("100 millis")
    yield* Effect.log("caller")
    const attempt = [
      { text: "step", route: 7 },
      { text: "Route 7 crashed and will restart", route: 7, session: "found later" },
    ]
    expect(lines).toEqual([...attempt, ...attempt, { text: "caller" }])
  }).pipe(Effect.provide(Logger.replace(Logger.defaultLogger, logger)))
})
