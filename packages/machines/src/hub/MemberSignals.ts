// A member's progress messages, reactions and typing. None is stored, and each is allowed only where it may post.
import { Channels } from "@c3/core/outbound/Channels"
import { SendFailed } from "@c3/core/ports/Channel"
import type { Route, RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { refuse } from "@c3/util/Refusal"
import { Effect, type Scope } from "effect"
import type { HubHandlers } from "../link/Rpcs.ts"
import type { Where } from "../link/Wire.ts"
import { fromMember } from "./MemberPosts.ts"

const NEVER_MS = 3_600_000
const MAX_PROGRESS_MESSAGES = 200

type Signals = Pick<
  HubHandlers,
  "ProgressDelay" | "ShowProgress" | "RemoveProgress" | "Mark" | "ShowWorking" | "React" | "CountVotes"
>

/** For one link. When that ends, its typing stops and its progress messages go. */
export const makeMemberSignals = Effect.fnUntraced(function* (
  allowed: (to: Where) => Effect.Effect<Route | undefined>,
  shown: Map<number, RouteId>,
): Effect.fn.Return<Signals, never, Channels | Routes | Scope.Scope> {
  const channels = yield* Channels
  const routes = yield* Routes
  const working = new Set<RouteId>()
  const gone = new SendFailed({ kind: "rejected", message: "The progress message is gone." })

  yield* Effect.addFinalizer(
    Effect.fnUntraced(function* () {
      for (const route of [...working].map(routes.get)) yield* channels.of(route).showWorking(route, false)
      for (const [messageId, id] of shown) {
        const route = routes.get(id)
        yield* Effect.forkDaemon(
          Effect.ignore(channels.of(route).progress?.remove(route, messageId) ?? Effect.void),
        )
      }
    }),
  )

  return {
    ProgressDelay: Effect.fnUntraced(function* ({ to, messageId }) {
      const route = yield* allowed(to)
      return yield* (
        (route && channels.of(route).progress?.delay(route, messageId)) ?? Effect.succeed(NEVER_MS)
      )
    }),
    ShowProgress: Effect.fnUntraced(function* ({ to, content, messageId }) {
      const route = yield* allowed(to)
      const view = route && channels.of(route).progress
      const isOwn =
        messageId === undefined ? shown.size < MAX_PROGRESS_MESSAGES : shown.get(messageId) === route?.id
      if (!route || !view || !isOwn) return yield* gone
      if ((yield* view.delay(route, messageId)) > 0)
        return yield* new SendFailed({ kind: "later", message: "Too soon." })
      const id = yield* view.show(route, { spans: fromMember(content).spans }, messageId)
      shown.set(id, route.id)
      return id
    }, Effect.uninterruptible),
    RemoveProgress: Effect.fnUntraced(function* ({ messageId }) {
      const id = shown.get(messageId)
      if (id === undefined) return
      yield* channels.of(routes.get(id)).progress?.remove(routes.get(id), messageId) ?? Effect.void
      shown.delete(messageId)
    }),
    Mark: Effect.fnUntraced(function* ({ to, messageIds, state }) {
      const route = yield* allowed(to)
      if (route) yield* channels.of(route).mark(route, messageIds, state)
    }),
    ShowWorking: Effect.fnUntraced(function* ({ to, working: isWorking }) {
      const route = yield* allowed(to)
      if (!route) return
      working[isWorking ? "add" : "delete"](route.id)
      yield* channels.of(route).showWorking(route, isWorking)
    }),
    React: Effect.fnUntraced(function* ({ to, messageId, emoji }) {
      const route = yield* allowed(to)
      yield* route
        ? channels.of(route).react(route, messageId, emoji)
        : refuse("That topic is on another machine.")
    }),
    CountVotes: Effect.fnUntraced(function* ({ to, messageId }) {
      const route = yield* allowed(to)
      return (
        (yield* (route && channels.of(route).pollResult?.(route, messageId)) ?? Effect.succeed(null)) ?? null
      )
    }),
  }
})
