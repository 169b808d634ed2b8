// Keeps the default model in the person's settings, where Claude Code saves every change of model.
import { rewriteFile } from "@c3/util/Files"
import { editJson } from "@c3/util/JsonEdits"
import { parseJsonObject, readText } from "@c3/util/JsonFile"
import type { Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { isDeepStrictEqual } from "node:util"

/** Otherwise one terminal's change could be taken for the default that another must put back. */
const oneAtATime = Effect.unsafeMakeSemaphore(1).withPermits(1)

const restore = Effect.fnUntraced(function* (path: string, before: string, model: string) {
  const text = (yield* readText(path)) ?? "{}"
  const [old, now] = [yield* parseJsonObject(path, before), yield* parseJsonObject(path, text)]
  if (now.model !== model || old.model === model) return
  const isOnlyChange = isDeepStrictEqual(now, { ...old, model })
  yield* rewriteFile(path, isOnlyChange ? before : editJson(text, [[["model"], old.model]]))
})

/** Runs a change to this model, and returns whether the default is as it was. Other changes to the file stay. */
export const keepingDefaultModel = Effect.fnUntraced(function* (
  path: string,
  model: string,
  change: Effect.Effect<unknown, Refusal>,
): Effect.fn.Return<boolean, Refusal> {
  const before = (yield* readText(path)) ?? "{}\n"
  const changed = yield* Effect.either(change)
  const isKept = yield* Effect.isSuccess(restore(path, before, model))
  return yield* Effect.as(changed, isKept)
}, oneAtATime)
