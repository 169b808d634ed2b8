import { expect, it } from "@effect/vitest"
import { Effect, Exit, Scope } from "effect"
import { makeJobQueue } from "./JobQueue.ts"

it.scoped("runs jobs in order, past one that crashes, and drains", () =>
  Effect.gen(function* () {
    const jobs = yield* makeJobQueue
    const ran = []
    const job = (name) => Effect.tap(Effect.yieldNow(), () => ran.push(name))
    jobs.add(job("first"))
    jobs.add(Effect.die("bug"))
    yield* jobs.later(job("second"))
    yield* jobs.caughtUp
    expect(ran).toEqual(["first", "second"])
    jobs.add(job("last"))
    yield* jobs.drain
    jobs.add(job("too late"))
    yield* jobs.caughtUp
    expect(ran).toEqual(["first", "second", "last"])
  }),
)

it.effect("nobody waits for a queue whose scope has closed", () =>
  Effect.gen(function* () {
    const scope = yield* Scope.make()
    const jobs = yield* Scope.extend(makeJobQueue, scope)
    jobs.add(Effect.never)
    yield* Effect.yieldNow()
    yield* Scope.close(scope, Exit.void)
    expect(Exit.isSuccess(yield* Effect.exit(jobs.caughtUp))).toBe(true)
  }),
)
