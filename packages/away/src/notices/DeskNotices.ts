// Tells the phone that a terminal waits, or has ended a long turn, once nobody has typed for a minute.
// Each kind of notice is posted once until someone uses that terminal, and is edited to stay true.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { Content } from "@c3/core/ports/Content"
import type { Session } from "@c3/core/ports/Session"
import { askingRoutes, type SessionState } from "@c3/core/ports/SessionState"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Routes } from "@c3/core/routes/Routes"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { audienceOf, awayRoute } from "@c3/core/sessions/Audience"
import { Sessions } from "@c3/core/sessions/Sessions"
import { isTerminal, type Terminal, terminalOf } from "@c3/core/sessions/Terminals"
import { TurnRepo } from "@c3/core/sessions/TurnRepo"
import { Store } from "@c3/core/store/Store"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import { makeIsMuted } from "./Muting.ts"
import { noticeRepo, type Notices } from "./NoticeRepo.ts"
import { finishedNotice, retiredNotice, waitingNotice } from "./NoticeText.ts"

const LONG_TURN = Duration.toMillis("1 minute")
const QUIET = Duration.toMillis("1 minute")
/** Under `/away` a notice waits only to see whether the dialog becomes a card. */
const QUIET_WHEN_AWAY = Duration.toMillis("3 seconds")
/** How long a terminal that has reconnected may take to report its dialog again. */
const RECONNECT_GRACE = Duration.toMillis("10 seconds")
/** An end that is older than this when it is reported has been reported before. */
const JUST_ENDED = Duration.toMillis("10 seconds")

const USED = "Someone has used it since."

/** What has happened to a terminal since its worker last looked. */
interface News {
  readonly wasUsed?: boolean
  readonly wasSeen?: boolean
  readonly ended?: { readonly endedAt: number; readonly outcome: string } | undefined
}

const make = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  const [sessions, routes, channels, outbox] = yield* Effect.all([Sessions, Routes, Channels, Outbox])
  const [prompts, records, hooks, isMuted] = yield* Effect.all([Prompts, TurnRepo, Hooks, makeIsMuted])
  const repo = noticeRepo(sql)
  const rows = new Map((yield* repo.all).map((row) => [row.session, row]))
  const news = new Map<string, News>()
  const connectedAt = new WeakMap<Session, number>()
  /** At any terminal: whoever types in one is at the desk, and can see the others. */
  let typedAt = -Infinity

  const save = (row: Notices): Effect.Effect<Notices> =>
    Effect.map(repo.save(row), () => (rows.set(row.session, row), row))

  const retire = Effect.fnUntraced(function* (
    { session, name, waitingPost, finishedPost }: Notices,
    since: string,
  ) {
    if (waitingPost !== undefined)
      yield* outbox.revise(waitingPost, retiredNotice(name, "was waiting", since))
    if (finishedPost !== undefined)
      yield* outbox.revise(finishedPost, retiredNotice(name, "ended a turn", since))
    yield* repo.remove(session)
    rows.delete(session)
  }, transaction)

  /** Returns the row as it is afterwards. A muted notice is dropped, so that unmuting brings no old news. */
  const post = Effect.fnUntraced(function* (
    { session }: Terminal,
    row: Notices,
    slot: "waitingPost" | "finishedPost",
    content: Content,
  ) {
    const route = awayRoute(session) ?? session.route ?? (yield* channels.operatorRoute())?.id
    if (route === undefined || (yield* isMuted(route)))
      return slot === "finishedPost" ? yield* save({ ...row, endedAt: undefined }) : row
    const posting = outbox.post(route, { ...content, single: true }, { priority: "notice", alert: true })
    return yield* transaction(Effect.flatMap(posting, ({ last }) => save({ ...row, [slot]: last })))
  })

  const applyNews = Effect.fnUntraced(function* ({ session, name }: Terminal) {
    const { id } = session.info
    const latest = news.get(id)
    const known = rows.get(id)
    if (known && latest?.wasUsed) yield* retire(known, USED)
    const blank = { endedAt: undefined, outcome: undefined, finishedPost: undefined, waitingPost: undefined }
    const row = rows.get(id) ?? { session: id, name, ...blank }
    const change = latest?.ended ?? (latest?.wasSeen && row.endedAt !== undefined && { endedAt: undefined })
    const current = change ? yield* save({ ...row, ...change }) : row
    if (news.get(id) === latest) news.delete(id)
    return current
  })

  const step = Effect.fnUntraced(function* (id: string): Effect.fn.Return<Next> {
    const session = sessions.get(id)
    const terminal = session && terminalOf(sessions, session)
    if (!terminal) {
      const known = rows.get(id)
      if (known) yield* retire(known, "Its terminal has closed since.")
      news.delete(id)
      return "idle"
    }
    let row = yield* applyNews(terminal)
    const { port, waitingSince } = session
    if (!port) return "idle"
    const now = yield* Clock.currentTimeMillis
    if (!connectedAt.has(port)) connectedAt.set(port, now)
    const later: Array<number> = []
    const hasCome = (time: number): boolean => time <= now || !later.push(time)

    const hasCard = (yield* prompts.waiting).some(({ owner, card }) => owner === id && card !== undefined)
    // A chat turn's dialog is announced to those who asked.
    const isWaiting = waitingSince !== undefined && !hasCard && askingRoutes(session).length === 0
    if (row.waitingPost === undefined) {
      const quiet = awayRoute(session) === undefined ? QUIET : QUIET_WHEN_AWAY
      if (isWaiting && hasCome(Math.max(waitingSince, typedAt) + quiet))
        row = yield* post(terminal, row, "waitingPost", waitingNotice(terminal))
    } else if (waitingSince !== undefined && !hasCard)
      yield* outbox.revise(row.waitingPost, { ...waitingNotice(terminal), single: true })
    else if (hasCard || hasCome((connectedAt.get(port) ?? now) + RECONNECT_GRACE))
      yield* outbox.revise(
        row.waitingPost,
        retiredNotice(row.name, "was waiting", hasCard ? "Its request has been posted." : "It no longer is."),
      )

    const finished = { ...finishedNotice(terminal, row.outcome), single: true }
    if (row.finishedPost !== undefined) yield* outbox.revise(row.finishedPost, finished)
    else if (row.endedAt !== undefined && !session.working && hasCome(Math.max(row.endedAt, typedAt) + QUIET))
      yield* post(terminal, row, "finishedPost", finished)
    return later.length > 0 ? Duration.millis(Math.min(...later) - now) : "idle"
  })
  const workers = yield* makeWorkers("Notices about session", step, (session) => ({ session }))

  const look = ({ info: { id }, waitingSince }: SessionState): Effect.Effect<void> =>
    rows.has(id) || news.has(id) || waitingSince !== undefined ? workers.wake(id) : Effect.void
  const note = (session: SessionState, change: News): Effect.Effect<void> => {
    const { id } = session.info
    if (change.ended || rows.has(id) || news.has(id)) news.set(id, { ...news.get(id), ...change })
    return look(session)
  }
  const used = (session: SessionState): Effect.Effect<void> =>
    note(session, { wasUsed: true, ended: undefined })

  const turnEnded = Effect.fnUntraced(function* (session: SessionState, hostId: string) {
    const turn = yield* records.findByHostId(session.info.id, hostId)
    // Only a person stops a turn.
    if (!turn?.outcome || turn.outcome === "interrupted" || audienceOf(routes, session, turn).length > 0)
      return yield* look(session)
    const [latest] = yield* records.latestOf(session, 1)
    const { startedAt = 0, endedAt = null } = latest?.id === turn.id ? latest : {}
    const now = yield* Clock.currentTimeMillis
    const isNews = endedAt !== null && endedAt - startedAt > LONG_TURN && now - endedAt < JUST_ENDED
    yield* isNews ? note(session, { ended: { endedAt, outcome: turn.outcome } }) : look(session)
  })

  yield* hooks.on("sessionEvent", ({ session, event }) => {
    if (!isTerminal(session)) return Effect.void
    if (event._tag === "TurnFinished") return turnEnded(session, event.turnId)
    if (event._tag === "Received") return used(session)
    return event._tag === "ReachChanged" ? look(session) : Effect.void
  })
  yield* hooks.on("deskUsed", ({ session }) =>
    Effect.flatMap(Clock.currentTimeMillis, (now) => ((typedAt = now), used(session))),
  )
  for (const event of ["waitingChanged", "awayChanged", "claimEnded", "sessionEnded"] as const)
    yield* hooks.on(event, ({ session }) => (isTerminal(session) ? look(session) : Effect.void))
  const seen = (session: SessionState): Effect.Effect<void> =>
    note(session, { wasSeen: true, ended: undefined })
  yield* hooks.on("claimBegan", ({ session, by }) => {
    if (!isTerminal(session)) return Effect.void
    return by === "chat" ? seen(session) : look(session)
  })
  const lookAtAll = workers.wakeAll(Effect.sync(() => [...rows.keys()]))
  yield* hooks.on("promptChanged", () => lookAtAll)

  return {
    /** The person has read its last turn, so no notice of that is due. */
    seen,
    recover: lookAtAll,
  }
})

export class DeskNotices extends Context.Tag("c3/away/DeskNotices")<
  DeskNotices,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(DeskNotices, make)
}
