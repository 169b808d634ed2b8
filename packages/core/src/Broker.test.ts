import { pass } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { brokerLayer, startBroker } from "./Broker.ts"
import { core } from "./Feature.ts"
import { Hooks } from "./runtime/Hooks.ts"
import { Paths } from "./runtime/Paths.ts"

it.scoped.each([
  { name: "c3.db", rounds: 1 },
  { name: "missing/c3.db", rounds: 0 },
])("tidies up $rounds times after a start on $name", ({ name, rounds }) => {
  const folder = mkdtempSync(join(tmpdir(), "c3-core-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return Effect.gen(function* () {
    let ran = 0
    yield* (yield* Hooks).on("housekeeping", () => Effect.sync(() => ran++))
    yield* startBroker([core])
    yield* pass("1 minute")
    expect(ran).toBe(rounds)
  }).pipe(
    Effect.provide(brokerLayer([core], { database: join(folder, name), degradable: true })),
    Effect.provideService(Paths, { config: folder, state: folder }),
  )
})
