import { Paths } from "@c3/core/runtime/Paths"
import { makeBroker, pass } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Duration, Effect } from "effect"
import { mkdirSync, readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { dropOldAsides, listBackups, setAside } from "../backups/Backups.ts"
import { crashBackoff } from "../daemon/ServiceLock.ts"
import { nextOccurrence, runHealth } from "./Health.ts"

it.scoped("reports and backs up once a day, and keeps seven backups", () =>
  Effect.gen(function* () {
    const { provide, folder, posts, say } = yield* makeBroker
    const paths = { config: folder, state: folder, run: folder, launcher: "", dist: "" }
    yield* provide(Effect.provideService(runHealth, Paths, paths))
    yield* say("waiting")
    yield* pass("10 minutes")
    for (let day = 0; day < 9; day++) yield* pass("1 day")
    expect(posts("Daily report")).toHaveLength(9)
    expect(posts("Daily report")[0]).toMatchObject({
      route: "dm",
      text: expect.stringMatching(/backup made[^]*api: 1 queued/),
    })
    expect(listBackups(paths)).toHaveLength(7)
  }),
)

it.scoped("on a member, backs up and reports only a problem", () =>
  Effect.gen(function* () {
    const { provide, folder, posts, channel } = yield* makeBroker
    const paths = { config: folder, state: folder, run: folder, launcher: "", dist: "" }
    Object.assign(channel, { isOnly: () => true })
    yield* provide(Effect.provideService(runHealth, Paths, paths))
    yield* pass("25 hours")
    expect([posts("Daily report"), listBackups(paths).length]).toEqual([[], 1])
    channel.health = Effect.succeed({ channel: "fake", summary: "down", problems: ["It is down."] })
    yield* pass("1 day")
    expect(posts("It is down.")).toHaveLength(1)
  }),
)

it.scoped("keeps a database that was set aside for 90 days, and the latest seven for good", () =>
  Effect.gen(function* () {
    const state = join((yield* makeBroker).folder, "state")
    const folders = { config: state, state, run: state }
    const day = (number) => Duration.toMillis(Duration.days(number))
    mkdirSync(state)
    for (let number = 1; number <= 9; number++) {
      for (const name of ["c3.db", "c3.db-wal"]) writeFileSync(join(state, name), "")
      yield* setAside(folders, day(number))
    }
    const filesOn = (number) =>
      Effect.map(dropOldAsides(folders, day(number)), () => readdirSync(state).length)
    expect([yield* filesOn(90), yield* filesOn(91.5), yield* filesOn(1000)]).toEqual([18, 16, 14])
    expect(readdirSync(state).sort()[0]).toContain("19700104")
  }),
)

it("times the report by the zone's clocks, also across a clock change", () => {
  const next = (since) => new Date(nextOccurrence(Date.parse(since), 9, 0, "Europe/Berlin")).toISOString()
  expect(["2027-03-26T23:30Z", "2027-03-27T08:00Z"].map(next)).toEqual([
    "2027-03-27T08:00:00.000Z",
    "2027-03-28T07:00:00.000Z",
  ])
})

it("backs a service off after fast crashes", () => {
  expect([0, 1, 2, 3, 20].map((crashes) => Duration.toSeconds(crashBackoff(crashes)))).toEqual([
    0, 0, 5, 10, 300,
  ])
})
