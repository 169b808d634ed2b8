// Knows c3's own secrets, so that the filter can mask them wherever they turn up.
import { Context, Effect, Layer, Predicate, Redacted } from "effect"
import { Config } from "../../runtime/Config.ts"
import type { Section } from "../../runtime/ConfigKeys.ts"
import { Hooks } from "../../runtime/Hooks.ts"
import type { Rules } from "./Masking.ts"

/** A shorter one, such as a local server's `none`, is a placeholder, and masking it would garble ordinary words. */
const MIN_LENGTH = 8
/** Of those that are no longer in use. */
const MAX_REMEMBERED = 50

const redactedIn = (value: unknown): ReadonlyArray<string> => {
  if (Redacted.isRedacted(value)) return [String(Redacted.value(value))]
  if (value instanceof Map) return [...value.values()].flatMap(redactedIn)
  return Predicate.isObject(value) ? Object.values(value).flatMap(redactedIn) : []
}

const make = Effect.fnUntraced(function* (sections: ReadonlyArray<Section<unknown>>) {
  const config = yield* Config
  const readConfig = (): ReadonlyArray<string> => sections.flatMap((it) => redactedIn(config.read(it)))
  let inConfig = readConfig()
  const sources = [(): ReadonlyArray<string> => inConfig]
  /** Oldest first. A secret that was replaced may still work, so it stays. */
  const known = new Set<string>()

  const note = (secrets: ReadonlyArray<string>): void => {
    for (const secret of secrets) {
      known.delete(secret)
      if (secret.length >= MIN_LENGTH) known.add(secret)
    }
  }
  const noteCurrent = (): void => {
    const current = sources.flatMap((source) => source())
    note(current)
    for (const old of [...known].slice(0, -MAX_REMEMBERED - current.length)) known.delete(old)
  }
  const reread = Effect.sync(() => {
    note(inConfig)
    inConfig = readConfig()
  })
  yield* (yield* Hooks).on("configChanged", () => reread)

  return {
    /** For secrets that are not `Redacted` values in the config. It is called for each message, so it must be quick. */
    addSource: (current: () => ReadonlyArray<string>) =>
      Effect.sync(() => {
        sources.push(current)
        noteCurrent()
      }),
    /** What to mask now. `keys` is for text that someone else's service can read. */
    rules: (keys: boolean): Rules => {
      noteCurrent()
      return { own: [...known], keys }
    },
  }
})

export class Secrets extends Context.Tag("c3/core/Secrets")<
  Secrets,
  Effect.Effect.Success<ReturnType<typeof make>>
>() {
  static readonly layer = (sections: ReadonlyArray<Section<unknown>>) => Layer.effect(Secrets, make(sections))
}
