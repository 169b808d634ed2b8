import { temporaryFolder } from "@c3/util/Files"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { isTrouble, readLog } from "../health/Logs.ts"
import { logLayer } from "./Log.ts"

it.scoped("annotations end an entry's first line, and the entry still reads as one", () =>
  Effect.gen(function* () {
    const state = yield* temporaryFolder("c3-log-")
    const folders = { config: state, state, run: state }
    const failed = Effect.annotateLogs(Effect.logError("It failed\n  at x"), { session: "$&", route: 7 })
    yield* Effect.provide(Effect.zipRight(failed, Effect.logInfo("Plain")), logLayer(folders))
    expect(readLog(folders).map((entry) => [entry.replace(/^\S+ /, ""), isTrouble(entry)])).toEqual([
      ["ERROR It failed route=7 session=$&\n  at x", true],
      ["INFO Plain", false],
    ])
  }),
)
