// Shows a running turn in one message, and takes that away when the turn ends.
import { refuse } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Clock, Context, Duration, Effect, Either, Layer } from "effect"
import type { ProgressView } from "../ports/Channel.ts"
import { say } from "../ports/Content.ts"
import type { Route, RouteId } from "../ports/Route.ts"
import type { Activity } from "../ports/Session.ts"
import { askingRoutes, type SessionState } from "../ports/SessionState.ts"
import { Routes } from "../routes/Routes.ts"
import { routeChoice } from "../routes/RouteSettings.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { chatCommand } from "../runtime/Operation.ts"
import { logAbout, makeWorkers, type Next } from "../runtime/Workers.ts"
import { Store } from "../store/Store.ts"
import { Channels } from "./Channels.ts"
import { Outbox } from "./Outbox.ts"
import { progressRepo } from "./ProgressRepo.ts"
import {
  type Level,
  NOTHING_YET,
  progressContent,
  type Recent,
  type Retrying,
  withActivity,
} from "./ProgressText.ts"

/** A turn that ends sooner than this after its first tool or word costs no message. */
export const QUIET_MS = 10_000
export const EDIT_GAP_MS = 5000
const CHECKLIST_GAP_MS = 15_000
/** These waits are multiplied by the number of turns that a chat shows, up to this. */
const MAX_STRETCH = 8
/** They are this much longer again, for this long, once the channel has put a call off. */
const AFTER_REFUSAL = { stretch: 3, forMs: 600_000 }
const AFTER_FAILURE_MS = 10_000
const YIELD_TO_OUTBOX = Duration.seconds(1)

/** One turn's progress in one route. It lives in memory; only its message's id is stored. */
interface View {
  readonly session: SessionState
  readonly route: RouteId
  recent: Recent
  changed: boolean
  /** When it began, or was last shown. */
  since: number
  notBefore: number
  messageId: number | undefined
}

const chatOf = ({ channel, chat }: Route): string => `${channel}:${chat}`

const VERBOSE = routeChoice("verbose", ["off", "on", "full"], "on")

const LEVELS: Record<Level, string> = {
  off: "Progress is off: only cards and answers are posted here.",
  on: "Progress is on: a longer turn shows its todo list, its current tool and its text so far.",
  full: "Progress is full: a longer turn shows its todo list, its last six tools and its text so far.",
}

const parseLevel = (word: string): Level | undefined => {
  if (/^(full|all|2)$/i.test(word)) return "full"
  const wanted = /^[01]$/.test(word) ? word === "1" : parseSwitch(word)
  return wanted === undefined ? undefined : wanted ? "on" : "off"
}

const make = Effect.gen(function* () {
  const repo = progressRepo((yield* Store).sql)
  const outbox = yield* Outbox
  const routes = yield* Routes
  const channels = yield* Channels
  const hooks = yield* Hooks
  const views = new Set<View>()

  const levelOf = (route: RouteId): Level => routes.setting(route, VERBOSE)
  const portOf = (route: RouteId): ProgressView | undefined => channels.of(routes.get(route)).progress

  /** By chat. */
  const slowUntil = new Map<string, number>()

  const stretchAt = (route: RouteId, now: number): number => {
    const chat = chatOf(routes.get(route))
    const busy = [...views].filter((it) => chatOf(routes.get(it.route)) === chat).length
    const isSlow = now < (slowUntil.get(chat) ?? 0)
    return Math.min(Math.max(busy, 1), MAX_STRETCH) * (isSlow ? AFTER_REFUSAL.stretch : 1)
  }
  const gapAt = (route: RouteId, base: number, now: number): number =>
    portOf(route)?.gapMs ?? base * stretchAt(route, now)

  const dueAt = ({ changed, notBefore, since, route, messageId }: View, now: number): number =>
    changed
      ? Math.max(notBefore, since + gapAt(route, messageId === undefined ? QUIET_MS : EDIT_GAP_MS, now))
      : Infinity

  const audience = (session: SessionState): ReadonlyArray<RouteId> => {
    const { reportsAnswers, reportsTo = [] } = session.info
    if (!session.working || !reportsAnswers) return []
    return askingRoutes(session)
      .concat(reportsTo)
      .filter((route) => levelOf(route) !== "off" && portOf(route))
  }

  const removers = yield* makeWorkers(
    "Removing progress in route",
    Effect.fnUntraced(function* (route: RouteId): Effect.fn.Return<Next> {
      const isShown = (id: number): boolean =>
        [...views].some((it) => it.route === route && it.messageId === id)
      const stale = (yield* repo.messagesIn(route)).find((id) => !isShown(id))
      if (stale === undefined) return "idle"
      const removal = yield* Effect.either(portOf(route)?.remove(routes.get(route), stale) ?? Effect.void)
      if (Either.isLeft(removal) && ["later", "unknown"].includes(removal.left.kind))
        return Duration.millis(AFTER_FAILURE_MS)
      yield* repo.remove(route, stale)
      return "again"
    }),
    (route) => ({ route }),
  )

  const end = Effect.fnUntraced(function* (matches: (view: View) => boolean): Effect.fn.Return<void> {
    for (const { route } of [...views].filter((view) => matches(view) && views.delete(view)))
      yield* Effect.zipRight(removers.wake(route), painters.wake(chatOf(routes.get(route))))
  })
  const clear = (route: RouteId): Effect.Effect<void> => end((view) => view.route === route)

  const paint = Effect.fnUntraced(function* (view: View, route: Route, port: ProgressView) {
    const { messageId, session } = view
    yield* logAbout({ route: route.id, session: session.info.id })
    view.changed = false
    const content = progressContent(view.recent, session.info.label, levelOf(route.id))
    const result = yield* Effect.either(port.show(route, content, messageId))
    const now = yield* Clock.currentTimeMillis
    if (Either.isLeft(result)) {
      const { kind } = result.left
      // A message that may have arrived is not posted again, nor is one that a person deleted.
      const mayRetry = kind === "later" || (kind === "unknown" && messageId !== undefined)
      if (kind === "later") slowUntil.set(chatOf(route), now + AFTER_REFUSAL.forMs)
      view.changed = true
      view.notBefore = mayRetry ? now + AFTER_FAILURE_MS : Infinity
      return
    }
    const id = result.right
    view.messageId = id
    view.since = now
    if (id === messageId || routes.get(route.id).chat !== route.chat) return
    yield* repo.add(route.id, id, session.info.id)
    if (!views.has(view)) yield* removers.wake(route.id)
  })

  /** The views of a chat share its limits, so the one that has waited longest goes first. */
  const painters = yield* makeWorkers(
    "Progress in chat",
    Effect.fnUntraced(function* (chat: string): Effect.fn.Return<Next> {
      const now = yield* Clock.currentTimeMillis
      const waiting = [...views].filter(
        (it) => chatOf(routes.get(it.route)) === chat && dueAt(it, now) < Infinity,
      )
      let rest = Infinity
      for (const view of waiting.sort((one, other) => dueAt(one, now) - dueAt(other, now))) {
        const [route, port] = [routes.get(view.route), portOf(view.route) as ProgressView]
        const wait = Math.max(dueAt(view, now) - now, yield* port.delay(route, view.messageId))
        rest = Math.min(rest, wait)
        if (wait > 0) continue
        if (yield* outbox.hasTextDue(route)) return YIELD_TO_OUTBOX
        if (views.has(view) && audience(view.session).includes(route.id)) yield* paint(view, route, port)
        else yield* end((it) => it === view)
        return "again"
      }
      return rest === Infinity ? "idle" : Duration.millis(rest)
    }),
  )

  const note = Effect.fnUntraced(function* (
    session: SessionState,
    route: RouteId,
    event: Activity | Retrying,
  ) {
    const since = yield* Clock.currentTimeMillis
    const view = [...views].find((it) => it.session === session && it.route === route) ?? {
      session,
      route,
      since,
      notBefore: 0,
      recent: NOTHING_YET,
      changed: false,
      messageId: undefined,
    }
    views.add(view)
    view.recent = withActivity(view.recent, event)
    if (view.changed) return
    view.changed = true
    yield* painters.wake(chatOf(routes.get(route)))
  })

  yield* hooks.on(
    "sessionEvent",
    Effect.fnUntraced(function* ({ session, event }) {
      const wanted = audience(session)
      yield* end((view) => view.session === session && !wanted.includes(view.route))
      if (event._tag === "ToolStarted" || event._tag === "TextStreamed" || event._tag === "Retrying")
        for (const route of new Set(wanted)) yield* note(session, route, event)
    }),
  )
  yield* hooks.on("sessionEnded", ({ session }) => end((view) => view.session === session))
  yield* hooks.on("answerPosted", ({ route }) => clear(route.id))
  // In a chat that has moved, those ids name other messages.
  yield* hooks.on("messagesLost", ({ route }) => Effect.zipRight(repo.removeAll(route), clear(route)))

  return {
    isShownIn: (route: RouteId) => levelOf(route) !== "off",
    /** The least time between two edits of a checklist, which grows with the chat's other work. */
    checklistGapMs: (route: RouteId, now: number) => gapAt(route, CHECKLIST_GAP_MS, now),
    /** Takes the route's progress messages away now. */
    clear,
    /** Removes the progress messages that the last run left in chat. */
    recover: removers.wakeAll(repo.routes),
    /** The id of the session whose turn this message shows, if it is a progress message. */
    sessionShownIn: (route: RouteId, id: number) => Effect.map(repo.sessionsOf(route, id), (all) => all[0]),
  }
})

export class Progress extends Context.Tag("c3/core/Progress")<
  Progress,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(Progress, make)
}

export const verbose = chatCommand({
  name: "verbose",
  usage: "[off|on|full]",
  section: "conversation",
  summary: "Choose how much of a running turn is shown",
  details: "It is on at first: the current tool and the text so far. Full shows the last six tools.",
  run: Effect.fnUntraced(function* ({ route, args }) {
    const routes = yield* Routes
    const level = args === "" ? routes.setting(route.id, VERBOSE) : parseLevel(args)
    if (!level) return yield* refuse("Send /verbose off, /verbose on or /verbose full.")
    yield* routes.setSetting(route.id, VERBOSE, level)
    if (level === "off") yield* (yield* Progress).clear(route.id)
    return say(LEVELS[level])
  }),
})
