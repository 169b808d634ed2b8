import { Store } from "@c3/core/store/Store"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { codexTables, makeRecords } from "./Records.ts"

it.effect("forgets a home whose folder is gone, and its threads", () =>
  Effect.gen(function* () {
    const records = yield* makeRecords
    const [here, gone] = [import.meta.dirname, `${import.meta.dirname}/gone`]
    for (const home of [here, gone]) {
      yield* records.addHome(home)
      yield* records.save({ id: home, home, adapter: null, reported: null })
    }
    expect(yield* records.homes).toEqual([here])
    expect(yield* records.inHome(gone)).toEqual([])
    expect(yield* records.inHome(here)).toHaveLength(1)
  }).pipe(Effect.provide(Store.layer(":memory:", [codexTables]))),
)
