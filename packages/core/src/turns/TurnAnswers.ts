// Posts what a turn said, from its record.
import { Clock, Duration, Effect } from "effect"
import { Channels } from "../outbound/Channels.ts"
import { Outbox, type PostOptions } from "../outbound/Outbox.ts"
import { bold, type Content, type Piece, say } from "../ports/Content.ts"
import type { RouteId } from "../ports/Route.ts"
import { isDeskTurn, type SessionState, type Turn } from "../ports/SessionState.ts"
import { Routes } from "../routes/Routes.ts"
import { awayRoute, mirrorRoute } from "../sessions/Audience.ts"
import { excerpt } from "../sessions/Excerpt.ts"
import { folderName } from "../sessions/Terminals.ts"
import { type Passage, TurnRepo } from "../sessions/TurnRepo.ts"
import { comparable, paragraphs, passagePieces } from "../sessions/TurnText.ts"
import { Store } from "../store/Store.ts"
import { Transaction } from "../store/Transaction.ts"

/** A turn that has buzzed this recently ends silently. After longer work the person needs telling again. */
const BUZZ_LASTS = Duration.minutes(2)

/** How much of what a desk turn had said goes to chat once it is adopted. `/last` has the rest. */
const MAX_EARLIER = 3000
const MAX_TYPED = 500

/** What closes a turn in chat. */
export interface Closing {
  /** What c3 says after the agent's words. */
  readonly pieces: ReadonlyArray<Piece>
  /** Stands in when the turn has said nothing at all. */
  readonly ifSilent?: string
  readonly alert: boolean
  readonly decorate?: (content: Content) => Effect.Effect<Content, never, Transaction>
  /** Quote the message that is left with no answer. */
  readonly quote?: boolean
}

export const makeTurnAnswers = Effect.gen(function* () {
  const { afterCommit } = yield* Store
  const records = yield* TurnRepo
  const outbox = yield* Outbox
  const routes = yield* Routes
  const channels = yield* Channels

  const post = (session: SessionState, route: RouteId, content: Content, options: PostOptions) =>
    outbox.post(route, content, { ...options, byAgent: true, from: session.info })

  /** Leaves out what repeats a reply that this route has had. */
  const newsFor = (route: RouteId, due: ReadonlyArray<Passage>, all: ReadonlyArray<Passage>) => {
    const replies = all
      .filter((it) => it.kind === "reply" && it.route === route)
      .map((it) => comparable(it.text))
    return due.map(({ text }) => text).filter((text) => !replies.includes(comparable(text)))
  }

  const add = (turn: Turn, text: string, key: string | null = null): Effect.Effect<void> => {
    const state = turn.askers.length > 0 || turn.origin === "chat" ? "due" : "private"
    return records.addPassage(turn.id, { kind: "passage", key, text, state, route: null })
  }

  /** Records a passage, unless it is the turn's last one again, or all of them in one. */
  const addUnlessSaid = Effect.fnUntraced(function* (turn: Turn, text: string, key: string | null = null) {
    const wanted = comparable(text)
    if (wanted === "") return
    const said = (yield* records.passages(turn.id)).filter(({ kind }) => kind === "passage")
    let tail = ""
    for (const passage of said.toReversed()) {
      tail = comparable(passage.text) + tail
      // An answer to chat is due even if the host wrote it just before it reported the receipt.
      if (tail === wanted && (said.at(-1)?.state !== "private" || turn.askers.length === 0)) return
      if (tail.length >= wanted.length) break
    }
    yield* add(turn, text, key)
  })

  /** Posts what the turn has said so far. It goes out in a card's place in line, so that no card overtakes it. */
  const flush = Effect.fnUntraced(function* (session: SessionState, turn: Turn, repeatOf = "") {
    const { reportsTo, subject } = session.info
    const away = turn.askers.length === 0 && isDeskTurn(turn) ? awayRoute(session) : undefined
    const fallback = reportsTo ?? away
    if (turn.askers.length === 0 && fallback === undefined) return
    if (away !== undefined) yield* disclose(turn)
    if (!(yield* records.hasDue(turn.id))) return
    const all = yield* records.passages(turn.id)
    const due = all.filter(({ state }) => state === "due")
    yield* records.markPosted(due)
    const fresh = due.filter(({ text }) => comparable(text) !== comparable(repeatOf))
    for (const route of turn.askers.length > 0 ? turn.askers.map((it) => it.route) : [fallback as RouteId]) {
      const pieces = passagePieces(newsFor(route, fresh, all))
      if (pieces.length === 0) continue
      const content = subject
        ? say(bold(subject), "\n", ...pieces)
        : say(...paragraphs(yield* heading(session, turn, away !== undefined), pieces))
      yield* post(session, route, content, { priority: "card", alert: false })
    }
  })

  /** Says whose answer it is where the route does not, and under `/away` what it answers. */
  const heading = Effect.fnUntraced(function* (
    { info, route }: SessionState,
    turn: Turn,
    isAway: boolean,
  ): Effect.fn.Return<ReadonlyArray<Piece>> {
    const typed = isAway ? yield* records.typed(turn.id) : undefined
    const isUnnamed = route === null && (isAway || turn.origin === "keyboard")
    return paragraphs(
      isUnnamed ? [bold(folderName(info.cwd)), ` · ${info.label}`] : [],
      typed ? [{ style: "quote", text: `🖥 ${excerpt(typed, MAX_TYPED)}` }] : [],
    )
  })

  /** The latest of a desk turn's words go out with its next ones, which may build on them. */
  const disclose = Effect.fnUntraced(function* (turn: Turn) {
    const unseen = (yield* records.passages(turn.id)).filter(({ state }) => state === "private")
    let size = 0
    yield* records.markDue(unseen.toReversed().filter(({ text }) => (size += text.length) <= MAX_EARLIER))
  })

  /** Posts the rest of the turn's words, and its closing, to those who asked. */
  const close = Effect.fnUntraced(function* (session: SessionState, turn: Turn, closing: Closing) {
    const all = yield* records.passages(turn.id)
    const mirror = turn.askers.length === 0 ? mirrorRoute(routes, session) : undefined
    const mirrored = mirror !== undefined
    const isAway = isDeskTurn(turn) && awayRoute(session) !== undefined
    const due = all.filter(({ state }) => state === "due" || (mirrored && state === "private"))
    const audience = mirrored ? [{ route: mirror, messages: [] }] : turn.askers
    if (audience.length === 0) return
    yield* records.markPosted(due)
    const now = yield* Clock.currentTimeMillis
    const buzzed = turn.buzzedAt !== null && now - turn.buzzedAt < Duration.toMillis(BUZZ_LASTS)
    for (const { route, messages } of audience) {
      const words = passagePieces(newsFor(route, due, all))
      if (mirrored && words.length === 0 && turn.outcome !== "failed") continue
      const wasSilent = !all.some((it) => (it.kind === "reply" ? it.route === route : it.state !== "private"))
      const fallback = wasSilent && !mirrored && closing.ifSilent ? [closing.ifSilent] : []
      const body = paragraphs(words, fallback, closing.pieces)
      const pieces = body.length > 0 ? paragraphs(yield* heading(session, turn, isAway), body) : body
      const content = yield* closing.decorate?.(say(...pieces)) ?? Effect.succeed(say(...pieces))
      // A footer alone is not worth a message, but a button is.
      if (pieces.length === 0 && !content.buttons?.length) continue
      const alert = closing.alert && (!mirrored || isAway) && (!buzzed || turn.outcome !== "answered")
      const replyTo = closing.quote ? messages.at(-1) : undefined
      yield* post(session, route, content, { priority: "answer", alert, replyTo })
    }
  })

  const showWorking = (id: RouteId, working: boolean): Effect.Effect<void> =>
    afterCommit(channels.of(routes.get(id)).showWorking(routes.get(id), working))

  const mark = (
    id: RouteId,
    messages: ReadonlyArray<number>,
    state: "taken" | "answered",
  ): Effect.Effect<void> => afterCommit(channels.of(routes.get(id)).mark(routes.get(id), messages, state))

  return { add, addUnlessSaid, disclose, flush, close, showWorking, mark }
})
