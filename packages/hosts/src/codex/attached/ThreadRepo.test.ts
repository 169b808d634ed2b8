import { Store } from "@c3/core/store/Store"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { codexTables, makeThreadRepo } from "./ThreadRepo.ts"

it.effect("forgets a home whose folder is gone, and its threads", () =>
  Effect.gen(function* () {
    const repo = yield* makeThreadRepo
    const [here, gone] = [import.meta.dirname, `${import.meta.dirname}/gone`]
    for (const home of [here, gone]) {
      yield* repo.addHome(home)
      yield* repo.save({ id: home, home, adapter: null, reported: null })
    }
    expect(yield* repo.homes).toEqual([here])
    expect(yield* repo.inHome(gone)).toEqual([])
    expect(yield* repo.inHome(here)).toHaveLength(1)
  }).pipe(Effect.provide(Store.layer(":memory:", [codexTables]))),
)
