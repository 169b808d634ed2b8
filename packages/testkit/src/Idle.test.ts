import { expect, it } from "@effect/vitest"
import { Clock, Effect } from "effect"
import { readFile, stat } from "node:fs/promises"
import { latency, pass, settle, skip } from "./Idle.ts"

const fileWork = Effect.promise(async () => {
  for (let step = 0; step < 20; step++)
    await stat(import.meta.filename).then(() => readFile(import.meta.filename))
})

it.scoped.each([
  ["file operations", fileWork],
  ["turns of the event loop", Effect.repeatN(latency, 50)],
  ["a run so long that Effect moves it to a timer", Effect.repeatN(Effect.yieldNow(), 10_000)],
  ["an import", Effect.promise(() => import("./speech/Sample.ts?uncached"))],
])("settle waits for %s", ([, work]) =>
  Effect.gen(function* () {
    let done = false
    yield* Effect.forkScoped(Effect.map(work, () => (done = true)))
    yield* Effect.all([settle, Effect.zipRight(latency, settle)], { concurrency: 2 })
    expect(done).toBe(true)
  }),
)

it.scoped("pass lets real work finish between two sleeps, and skip ends only one", () =>
  Effect.gen(function* () {
    const times = []
    const step = Effect.all([
      Effect.sleep(10),
      fileWork,
      Effect.tap(Clock.currentTimeMillis, (now) => times.push(now)),
    ])
    yield* Effect.forkScoped(Effect.forever(step))
    yield* pass(30)
    yield* skip(1000)
    expect(times).toEqual([10, 20, 30, 1030])
  }),
)
