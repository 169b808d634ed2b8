import { Paths } from "@c3/core/runtime/Paths"
import { makeBrokerWith, pass, settle } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Clock, Duration, Effect, TestClock } from "effect"
import { once } from "node:events"
import { readFileSync, writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { expect } from "vitest"
import { opsSection } from "../Settings.ts"
import { watchForUpdates } from "./Watch.ts"

/** A check does real I/O, and has ended once it sleeps until the next. */
const checkEnded = Effect.gen(function* () {
  const next = (yield* Clock.currentTimeMillis) + Duration.toMillis("6 hours")
  yield* Effect.repeat(Effect.zipRight(settle, TestClock.sleeps()), {
    until: (sleeps) => [...sleeps].includes(next),
  })
  yield* settle
})

/** Five checks, of which the last falls on the second day, with an updater that always fails. */
const watchFiveChecks = Effect.fnUntraced(function* (auto_update) {
  const server = createServer((_, response) => response.end(`${"0".repeat(64)}  c3-broker-99.0.0.tgz\n`))
  yield* Effect.addFinalizer(() => Effect.sync(() => server.close()))
  yield* Effect.promise(() => once(server.listen(0, "127.0.0.1"), "listening"))
  const { provide, folder, posts } = yield* makeBrokerWith([{ sections: [opsSection] }], {
    auto_update,
    update_url: `http://127.0.0.1:${server.address().port}`,
  })
  const [launcher, runs] = [join(folder, "updater.cjs"), join(folder, "runs")]
  writeFileSync(runs, "")
  writeFileSync(launcher, `require("node:fs").appendFileSync(${JSON.stringify(runs)}, "x"); process.exit(1)`)
  const paths = { config: folder, state: folder, run: folder, launcher, dist: join(folder, "dist") }
  yield* provide(Effect.provideService(watchForUpdates, Paths, paths))
  const runsSoFar = []
  for (const wait of ["5 seconds", "6 hours", "6 hours", "6 hours", "6 hours"]) {
    yield* Effect.zipRight(pass(wait), checkEnded)
    runsSoFar.push(readFileSync(runs, "utf8").length)
  }
  return { posts, runsSoFar }
})

it.scoped("a release is announced once, and not installed", () =>
  Effect.gen(function* () {
    const { posts, runsSoFar } = yield* watchFiveChecks(false)
    expect([posts("99.0.0 is out").length, runsSoFar.at(-1)]).toEqual([1, 0])
  }),
)

it.scoped("an automatic update that fails is reported, and tried again once a day", () =>
  Effect.gen(function* () {
    const { posts, runsSoFar } = yield* watchFiveChecks(true)
    expect(runsSoFar).toEqual([1, 1, 1, 1, 2])
    expect(posts("could not update itself to 99.0.0")).toHaveLength(2)
  }),
)
