// Has each terminal show which topic it holds, and say so when that changes by anyone's hand but its own.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import type { RouteId } from "@c3/core/ports/Route"
import type { Session } from "@c3/core/ports/Session"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Sessions } from "@c3/core/sessions/Sessions"
import { isTerminal } from "@c3/core/sessions/Terminals"
import { count, preview } from "@c3/util/Text"
import { Context, Effect, Layer } from "effect"

const make = Effect.gen(function* () {
  const [routes, sessions, hooks, inbox] = yield* Effect.all([Routes, Sessions, Hooks, InboxRepo])
  const greeted = new WeakSet<Session>()
  /** Notices for terminals that were reconnecting. */
  const owed = new WeakMap<SessionState, string>()

  const nameOf = (route: RouteId): string => preview(routes.get(route).name)

  const show = (session: SessionState, notice = owed.get(session)): Effect.Effect<void> => {
    const { port, route } = session
    if (!isTerminal(session)) return Effect.void
    if (!port) return notice === undefined ? Effect.void : Effect.sync(() => void owed.set(session, notice))
    owed.delete(session)
    return port.controls.showAtDesk?.(route === null ? undefined : nameOf(route), notice) ?? Effect.void
  }

  yield* hooks.on("sessionEvent", ({ session, event }) => {
    if (event._tag !== "ReachChanged" || !session.port || greeted.has(session.port)) return Effect.void
    greeted.add(session.port)
    return show(session)
  })
  yield* hooks.on(
    "claimBegan",
    Effect.fnUntraced(function* ({ session, route, by }) {
      if (by === "desk" || !isTerminal(session)) return yield* show(session)
      const held = yield* inbox.countQueued(route)
      const how = { chat: " from the chat", auto: ", this folder's topic", resume: " again" }[by]
      const waiting = held > 0 ? ` ${count(held, "message")} waited there.` : ""
      yield* show(session, `Attached to "${nameOf(route)}"${how}.${waiting}`)
    }),
  )
  yield* hooks.on("claimEnded", ({ session, route, successor }) =>
    session.route === null
      ? show(
          session,
          successor && `"${nameOf(route)}" has moved to another terminal. This one is not attached.`,
        )
      : Effect.void,
  )
  yield* hooks.on("routeRenamed", ({ route }) => {
    const holder = sessions.holder(route)
    return holder ? show(holder) : Effect.void
  })

  return { tell: (session: SessionState, notice: string) => show(session, notice) }
})

export class DeskDisplay extends Context.Tag("c3/away/DeskDisplay")<
  DeskDisplay,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(DeskDisplay, make)
}
