// The registry of preparers: slow work that a message with attachments needs before a session can use it.
import { Context, type Duration, Effect, Layer } from "effect"
import type { Content } from "../ports/Content.ts"
import type { Message } from "../ports/Message.ts"
import type { Route } from "../ports/Route.ts"

export interface Prepared {
  readonly message: Message
  /**
   * Posted as a reply to the message, in the same commit. `held` is the queue's length when no session can take
   * it; the content then stands in for the Held notice.
   */
  readonly announce?: (held: number | undefined) => Content
}

export interface Preparer {
  readonly name: string
  /** Must be false for what `prepare` returns: set each attachment's `path` or `problem`. */
  wants(message: Message): boolean
  /** What listings show meanwhile. */
  readonly placeholder: string
  /** Later messages wait this long and then pass. Without it they wait, so `prepare` must have a deadline. */
  readonly passAfter?: Duration.Duration
  /** Runs on a fiber of its own for each row, and again after a crash. Bound its concurrency yourself. */
  prepare(route: Route, message: Message): Effect.Effect<Prepared>
}

const make = Effect.sync(() => {
  const preparers: Array<Preparer> = []
  return {
    /** The last one registered that wants a message gets it, so a plugin outranks the plain download. */
    register: (preparer: Preparer) => Effect.sync(() => void preparers.push(preparer)),
    preparerFor: (message: Message) => message.attachments && preparers.findLast((it) => it.wants(message)),
  }
})

export class Preparation extends Context.Tag("c3/core/Preparation")<
  Preparation,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Preparation, make)
}
