import { temporaryFolder } from "@c3/util/Files"
import { refuse } from "@c3/util/Refusal"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { keepingDefaultModel } from "./DefaultModel.ts"

it.scoped("the default is put back, and whatever else has changed stays", () =>
  Effect.gen(function* () {
    const path = join(yield* temporaryFolder("c3-model-"), "settings.json")
    const own = '{ "model":"opus",\t"theme":"dark" }'
    const saves = (text) => Effect.sync(() => writeFileSync(path, text))
    const after = Effect.fnUntraced(function* (change) {
      yield* saves(own)
      const isKept = yield* Effect.merge(keepingDefaultModel(path, "haiku", change))
      return [isKept.message ?? isKept, readFileSync(path, "utf8")]
    })
    const haiku = saves('{"model":"haiku","theme":"dark"}')
    expect(yield* after(haiku)).toEqual([true, own])
    expect(yield* after(Effect.zipRight(haiku, refuse("Too slow.")))).toEqual(["Too slow.", own])
    const [, merged] = yield* after(saves('{"model":"haiku","theme":"light"}'))
    expect(JSON.parse(merged)).toEqual({ model: "opus", theme: "light" })
    expect(yield* after(saves('{"model":"fable"}'))).toEqual([true, '{"model":"fable"}'])
    expect(yield* after(saves("{ broken"))).toEqual([false, "{ broken"])
  }),
)
