import { Hooks } from "@c3/core/runtime/Hooks"
import { Context, Effect, Layer } from "effect"
import type { ChatEvent } from "./Protocol.ts"

export type Listener = (event: ChatEvent) => void

/** The browsers that are connected now. Events are not stored: a browser that returns reads the history again. */
export class Audience extends Context.Tag("c3/webchat/Audience")<
  Audience,
  {
    /** The listener first hears the progress of running turns. Gives the way to leave. */
    readonly join: (listener: Listener) => () => void
    readonly tell: (event: ChatEvent) => Effect.Effect<void>
    /** Opens when the list of conversations may have changed. */
    readonly listChanged: Effect.Latch
  }
>() {
  static readonly layer = Layer.effect(
    Audience,
    Effect.gen(function* () {
      const listChanged = yield* Effect.makeLatch()
      const hooks = yield* Hooks
      yield* hooks.on("routeChanged", () => listChanged.open)
      yield* hooks.on("sessionEvent", ({ event }) =>
        event._tag === "TextStreamed" ? Effect.void : listChanged.open,
      )
      const listeners = new Set<Listener>()
      const progress = new Map<number, ChatEvent>()
      return Audience.of({
        join: (listener) => {
          listeners.add(listener)
          progress.forEach((event) => listener(event))
          return () => void listeners.delete(listener)
        },
        tell: (event) =>
          Effect.sync(() => {
            if (event.type === "progress" && event.spans) progress.set(event.conversation, event)
            else if (event.type === "progress") progress.delete(event.conversation)
            if (event.type === "message") listChanged.unsafeOpen()
            for (const listener of listeners) listener(event)
          }),
        listChanged,
      })
    }),
  )
}
