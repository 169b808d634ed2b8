// The browsers that are connected now. Events are not stored: a browser that reconnects reads the history again.
import { Hooks } from "@c3/core/runtime/Hooks"
import { Context, Effect, Layer } from "effect"
import type { ServerResponse } from "node:http"
import type { ChatEvent } from "./Protocol.ts"

/** A browser that has fallen this far behind is disconnected, and catches up from the history. */
const MAX_BEHIND_BYTES = 4 * 1024 * 1024

export const writeEvent = (stream: ServerResponse, event: ChatEvent): void => {
  if (stream.writableLength > MAX_BEHIND_BYTES) stream.destroy()
  else stream.write(`${JSON.stringify(event)}\n`)
}

const make = Effect.gen(function* () {
  const listChanged = yield* Effect.makeLatch()
  const hooks = yield* Hooks
  yield* hooks.on("routeChanged", () => listChanged.open)
  yield* hooks.on("sessionEvent", ({ event }) =>
    event._tag === "TextStreamed" ? Effect.void : listChanged.open,
  )
  const streams = new Set<ServerResponse>()
  const progress = new Map<number, ChatEvent>()
  const lastSent = new Map<ChatEvent["type"], string>()
  let overview: Effect.Effect<unknown> | undefined

  return {
    /** Opens when the list of conversations may have changed. */
    listChanged,
    /** The overview is read along with the list, while a browser is connected, and is sent if it has changed. */
    setOverview: (read: Effect.Effect<unknown>): void => void (overview = read),
    amendOverview: (amend: (read: unknown) => Effect.Effect<unknown>): void =>
      void (overview &&= Effect.flatMap(overview, amend)),
    /** Undefined in a broker that has none. */
    overview: Effect.suspend(() => overview ?? Effect.void),
    size: (): number => streams.size,
    /** Sends events until the scope closes, beginning with the progress of running turns and the list. */
    join: (stream: ServerResponse) =>
      Effect.acquireRelease(
        Effect.suspend(() => {
          for (const event of progress.values()) writeEvent(stream, event)
          streams.add(stream)
          lastSent.clear()
          return listChanged.open
        }),
        () => Effect.sync(() => streams.delete(stream.destroy())),
      ),
    tell: (event: ChatEvent): Effect.Effect<void> =>
      Effect.sync(() => {
        if (event.type === "conversations" || event.type === "overview") {
          const json = JSON.stringify(event)
          if (lastSent.get(event.type) === json) return
          lastSent.set(event.type, json)
        }
        if (event.type === "progress" && event.spans) progress.set(event.conversation, event)
        else if (event.type === "progress") progress.delete(event.conversation)
        if (event.type === "message") listChanged.unsafeOpen()
        for (const stream of streams) writeEvent(stream, event)
      }),
    /** Ends every stream. A browser that is still logged in reconnects. */
    hangUp: Effect.sync(() => streams.forEach((stream) => stream.destroy())),
  }
})

export class Audience extends Context.Tag("c3/webchat/Audience")<
  Audience,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Audience, make)
}
