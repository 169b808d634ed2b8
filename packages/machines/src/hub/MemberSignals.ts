// A member's progress messages, reactions and typing. Each is allowed only where it may post.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { SendFailed } from "@c3/core/ports/Channel"
import type { Route, RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { refuse } from "@c3/util/Refusal"
import { Effect, type Scope } from "effect"
import type { HubHandlers } from "../link/Rpcs.ts"
import type { Where } from "../link/Wire.ts"
import { fromMember } from "./MemberPosts.ts"
import type { MemberProgress } from "./MemberProgress.ts"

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
  progress: MemberProgress,
): Effect.fn.Return<Signals, never, Channels | Outbox | Routes | Scope.Scope> {
  const outbox = yield* Outbox
  const channels = yield* Channels
  const routes = yield* Routes
  const working = new Set<RouteId>()
  let isOver = false
  /** One that went with an earlier link is posted anew. */
  const ownId = (route: Route, id: number | undefined): number | undefined =>
    id !== undefined && shown.get(id) === route.id ? id : undefined
  /** The topics of a chat share one series of ids. */
  const isElsewhere = (route: Route, id: number): Effect.Effect<boolean> =>
    Effect.map(outbox.routeOf(route, id), (found) => found !== undefined && found !== route.id)
  const gone = new SendFailed({ kind: "rejected", message: "The progress message is gone." })

  yield* Effect.addFinalizer(
    Effect.fnUntraced(function* () {
      for (const route of [...working].map(routes.get)) yield* channels.of(route).showWorking(route, false)
      isOver = true
      yield* progress.remove([...shown].map(([messageId, route]) => ({ route, messageId })))
      shown.clear()
    }),
  )

  return {
    ProgressDelay: Effect.fnUntraced(function* ({ to, messageId }) {
      const route = yield* allowed(to)
      return yield* (
        (route && channels.of(route).progress?.delay(route, ownId(route, messageId))) ??
        Effect.succeed(NEVER_MS)
      )
    }),
    ShowProgress: Effect.fnUntraced(function* ({ to, content, messageId: given }) {
      const route = yield* allowed(to)
      const view = route && channels.of(route).progress
      if (!route || !view) return yield* gone
      const messageId = ownId(route, given)
      if (messageId === undefined && shown.size + progress.backlog() >= MAX_PROGRESS_MESSAGES)
        return yield* gone
      if ((yield* view.delay(route, messageId)) > 0)
        return yield* new SendFailed({ kind: "later", message: "Too soon." })
      const show = Effect.gen(function* () {
        const id = yield* view.show(route, { spans: fromMember(content).spans }, messageId)
        if (id === messageId) return id
        if (isOver) yield* progress.remove([{ route: route.id, messageId: id }])
        else {
          shown.set(id, route.id)
          yield* progress.add({ route: route.id, messageId: id })
        }
        return id
      })
      return yield* Effect.uninterruptible(show)
    }),
    RemoveProgress: Effect.fnUntraced(function* ({ to, messageId }) {
      const route = shown.get(messageId)
      if (route === undefined || routes.get(route).chat !== to.chat) return
      shown.delete(messageId)
      yield* progress.remove([{ route, messageId }])
    }),
    Mark: Effect.fnUntraced(function* ({ to, messageIds, state }) {
      const route = yield* allowed(to)
      if (!route) return
      const own = yield* Effect.filter(messageIds, (id) => isElsewhere(route, id), { negate: true })
      yield* channels.of(route).mark(route, own, state)
    }),
    ShowWorking: Effect.fnUntraced(function* ({ to, working: isWorking }) {
      const route = yield* allowed(to)
      if (!route) return
      working[isWorking ? "add" : "delete"](route.id)
      yield* channels.of(route).showWorking(route, isWorking)
    }),
    React: Effect.fnUntraced(function* ({ to, messageId, emoji }) {
      const route = yield* allowed(to)
      if (!route) return yield* refuse("That topic is on another machine.")
      if (yield* isElsewhere(route, messageId)) return yield* refuse("That message is in another topic.")
      yield* channels.of(route).react(route, messageId, emoji)
    }),
    CountVotes: Effect.fnUntraced(function* ({ to, messageId }) {
      const route = yield* allowed(to)
      if (!route || (yield* isElsewhere(route, messageId))) return null
      return (yield* channels.of(route).pollResult?.(route, messageId) ?? Effect.succeed(null)) ?? null
    }),
  }
})
