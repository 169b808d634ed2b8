// Shows an agent's todo list as one silent message, which is edited as the work goes on and then stays.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { Progress } from "@c3/core/outbound/Progress"
import { untilOverdue } from "@c3/core/outbound/SpareRoom"
import type { Todo } from "@c3/core/ports/Facts"
import type { RouteId } from "@c3/core/ports/Route"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { audienceOf } from "@c3/core/sessions/Audience"
import { Store } from "@c3/core/store/Store"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import { checklistRepo, type ChecklistRow } from "./ChecklistRepo.ts"
import {
  type Checklist,
  checklistContent,
  checklistOf,
  continues,
  isFinished,
  onlyTicks,
} from "./ChecklistText.ts"

/** A host may add a list's items one at a time. */
export const SETTLE_MS = 3000

const isSame = (one: Checklist | undefined, other: Checklist): boolean =>
  JSON.stringify(one) === JSON.stringify(other)

const make = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  const outbox = yield* Outbox
  const routes = yield* Routes
  const channels = yield* Channels
  const hooks = yield* Hooks
  const progress = yield* Progress
  const repo = checklistRepo(sql)
  /** A host repeats its list with its other facts, and one that was written in private must not go out then. */
  const lastSeen = new WeakMap<SessionState, Checklist>()

  const publish = Effect.fnUntraced(function* (row: ChecklistRow) {
    const content = checklistContent(row.list, row.subject)
    let [post = null] = row.post === null ? [] : yield* outbox.stillStored([row.post])
    const now = yield* Clock.currentTimeMillis
    if (post !== null) yield* outbox.revise(post, content)
    // Work that was over before its list could be posted costs no message.
    else if (!isFinished(row.list)) {
      // It waits here for room, since a row in the outbox would go out even after the work had ended.
      const { chat } = routes.get(row.route)
      const channel = channels.of(routes.get(row.route))
      const asProgress = yield* channel.delay(chat, "send", "progress")
      const overdue = yield* untilOverdue(channel, chat, "send", now - row.shownAt)
      // A list that is half done will soon be followed by its answer, which needs the room more.
      const wait = row.list.done * 2 < row.list.total ? Math.min(asProgress, overdue) : asProgress
      if (wait > 0) return yield* repo.save({ ...row, post, dueAt: now + wait })
      const priority = asProgress > 0 ? "notice" : "progress"
      post = (yield* outbox.post(row.route, content, { priority, alert: false })).last
    }
    yield* repo.save({ ...row, post, dueAt: null, shownAt: now })
  })

  const workers = yield* makeWorkers(
    "Checklists of route",
    Effect.fnUntraced(function* (route: RouteId) {
      const row = yield* repo.nextDue(route)
      const wait = (row?.dueAt ?? 0) - (yield* Clock.currentTimeMillis)
      if (!row || wait > 0) return (row ? Duration.millis(wait) : "idle") satisfies Next
      yield* publish(row)
      return "again" as const
    }, transaction),
    (route) => ({ route }),
  )

  const update = Effect.fnUntraced(function* (
    route: RouteId,
    subject: string,
    list: Checklist,
    mayShow: boolean,
  ) {
    const known = yield* repo.find(route, subject)
    if (isSame(known?.list, list) || !(mayShow || (known && onlyTicks(known.list, list)))) return
    const now = yield* Clock.currentTimeMillis
    const soon = now + Math.min(SETTLE_MS, progress.checklistGapMs(route, now))
    if (known && continues(known.list, list)) {
      const dueAt = known.dueAt ?? Math.max(soon, known.shownAt + progress.checklistGapMs(route, now))
      yield* repo.save({ ...known, list, dueAt })
    } else {
      if (known?.post && known.dueAt !== null) yield* publish(known)
      yield* repo.save({ route, subject, list, post: null, dueAt: soon, shownAt: now })
    }
    yield* workers.wake(route)
  }, transaction)

  const homesOf = ({ route, info }: SessionState): ReadonlyArray<RouteId> =>
    [route ?? info.reportsTo ?? []].flat()

  const changed = Effect.fnUntraced(function* (session: SessionState, todos: ReadonlyArray<Todo>) {
    const list = checklistOf(todos)
    if (isSame(lastSeen.get(session), list)) return
    lastSeen.set(session, list)
    const audience = session.working ? audienceOf(routes, session).filter(progress.isShownIn) : []
    // A host may empty its list once all is done. The message stays as it is.
    if (list.total > 0)
      for (const route of new Set([...audience, ...homesOf(session)]))
        yield* update(route, session.info.subject ?? "", list, audience.includes(route))
  })

  /** The list's last state goes out with the answer. */
  const flush = Effect.fnUntraced(function* (session: SessionState) {
    for (const route of homesOf(session)) {
      const row = yield* repo.find(route, session.info.subject ?? "")
      if (!row || row.dueAt === null) continue
      yield* publish(row)
      yield* workers.wake(route)
    }
  }, transaction)

  yield* hooks.on("sessionEvent", ({ session, event }) => {
    if (event._tag === "FactsChanged" && event.facts.todos) return changed(session, event.facts.todos)
    return event._tag === "TurnFinished" && lastSeen.has(session) ? flush(session) : Effect.void
  })
  yield* hooks.on("housekeeping", () => Effect.asVoid(repo.removeOld))

  return { recover: workers.wakeAll(repo.routesDue) }
})

export class Checklists extends Context.Tag("c3/controls/Checklists")<
  Checklists,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(Checklists, make)
}
