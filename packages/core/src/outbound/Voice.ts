import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer } from "effect"
import { mask } from "./secrets/Masking.ts"
import { Secrets } from "./secrets/Secrets.ts"

export interface Speech {
  readonly bytes: Uint8Array
  readonly mime: string
}

/** Undefined when the Markdown has nothing to say aloud. */
export type Speak = (markdown: string) => Effect.Effect<Speech | undefined, Refusal>

/** Lets a channel ask for speech without knowing the plugin that makes it. A provider can read what it speaks. */
export class Voice extends Context.Tag("c3/core/Voice")<
  Voice,
  { readonly speak: Speak; readonly provide: (speak: Speak) => Effect.Effect<void> }
>() {
  static readonly layer = Layer.effect(
    Voice,
    Effect.map(Secrets, ({ rules }) => {
      let current: Speak = () => refuse("This broker has no speech plugin.")
      return Voice.of({
        speak: (markdown) => current(mask(markdown, rules(true))),
        provide: (speak) => Effect.sync(() => void (current = speak)),
      })
    }),
  )
}
