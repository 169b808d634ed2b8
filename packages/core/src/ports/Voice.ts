// How a channel asks for speech. The speech feature provides it, and masks secrets before a provider sees them.
import type { Refusal } from "@c3/util/Refusal"
import { Context, type Effect } from "effect"

interface Speech {
  readonly bytes: Uint8Array
  readonly mime: string
}

export class Voice extends Context.Tag("c3/core/Voice")<
  Voice,
  {
    /** Undefined when the Markdown has nothing to say aloud. */
    readonly speak: (markdown: string) => Effect.Effect<Speech | undefined, Refusal>
  }
>() {}
