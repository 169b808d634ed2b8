// Follows each session's turns in their record, so that all that a chat turn says ends in chat.
import { preview } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import { Delivery } from "../inbound/Delivery.ts"
import { InboxRepo } from "../inbound/InboxRepo.ts"
import type { Content } from "../ports/Content.ts"
import { quotable } from "../ports/Message.ts"
import type { RouteId } from "../ports/Route.ts"
import type { SessionEvent, TurnFinished } from "../ports/Session.ts"
import { type Carryover, isDeskTurn, type SessionState, type Turn } from "../ports/SessionState.ts"
import { Config } from "../runtime/Config.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { excerpt } from "../sessions/Excerpt.ts"
import { ReachEvent } from "../sessions/ReachState.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { TurnRepo } from "../sessions/TurnRepo.ts"
import { limitText, outcomePieces, paragraphs } from "../sessions/TurnText.ts"
import { makeGroupCommit } from "../store/GroupCommit.ts"
import { Store } from "../store/Store.ts"
import { untilStored } from "../store/StoreFaults.ts"
import { outsideTransaction, type Transaction } from "../store/Transaction.ts"
import { type Closing, makeTurnAnswers } from "./TurnAnswers.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** Someone has typed at this session's terminal, or answered a dialog there. */
    readonly deskUsed: { readonly session: SessionState }
    /** `/away` has begun or ended for this session. */
    readonly awayChanged: { readonly session: SessionState }
  }
}

type Event<Tag extends SessionEvent["_tag"]> = Extract<SessionEvent, { _tag: Tag }>

type Decorator = (
  session: SessionState,
  event: TurnFinished,
  content: Content,
) => Effect.Effect<Content, never, Transaction>

/** Only the latest messages of a turn get the "answered" reaction. */
const MAX_MARKED = 20
/** How much of a prompt typed at the desk is kept. */
const MAX_TYPED = 4000
/** How long messages wait at a usage limit whose end the host does not give. */
const UNKNOWN_LIMIT = Duration.minutes(15)
/** A message would take the place of the turn that a host has set to go on, so it waits this long for that one. */
const CONTINUATION_WAIT = Duration.minutes(5)

const make = Effect.gen(function* () {
  const { transaction, afterCommit } = yield* Store
  const sessions = yield* Sessions
  const records = yield* TurnRepo
  const inbox = yield* InboxRepo
  const delivery = yield* Delivery
  const config = yield* Config
  const hooks = yield* Hooks
  const answers = yield* makeTurnAnswers
  const receipts = yield* makeGroupCommit<SessionState>()
  const decorators: Array<Decorator> = []
  const withdrawn = new Set<SessionState>()

  /** Whatever follows a receipt must see the turn that it began. */
  const inOrder = <E, R>(step: Effect.Effect<void, E, R>, session: SessionState) =>
    outsideTransaction(Effect.zipRight(receipts.settled(session), untilStored(transaction(step))))

  const carry = (session: SessionState, change: Partial<Carryover>): Effect.Effect<void> =>
    Effect.suspend(() => {
      const turn = { ...session.turn, ...change }
      if (JSON.stringify(turn) === JSON.stringify(session.turn)) return Effect.void
      const { route } = session
      const lifted = route !== null && session.turn.limit && !turn.limit
      const wake = lifted ? afterCommit(hooks.emit("routeChanged", { route })) : Effect.void
      return Effect.zipRight(sessions.save(session, { turn }), wake)
    })

  /** The turn that an event belongs to, if it has a record. It may have ended. */
  const find = Effect.fnUntraced(function* (session: SessionState, hostId?: string) {
    const named = hostId === undefined ? undefined : yield* records.findByHostId(session.info.id, hostId)
    if (named) return named
    const current = session.running && (yield* records.get(session.running.id))
    if (current?.outcome !== null) return undefined
    if (hostId === undefined) return current
    return current.hostId === null ? { ...current, hostId } : undefined
  })

  /** Stores the turn, new or changed. One that is open becomes the running one. */
  const store = Effect.fnUntraced(function* (
    session: SessionState,
    known: Turn | undefined,
    hostId: string | undefined,
    change: Partial<Pick<Turn, "origin" | "askers" | "buzzedAt">> = {},
  ) {
    const turn = known
      ? { ...known, ...change }
      : yield* records.begin(session, { hostId: hostId ?? null, origin: null, askers: [], ...change })
    if (known) yield* records.save(turn)
    const acted = session.acted && session.running?.id === turn.id
    if (turn.outcome === null) yield* sessions.note(session, { running: turn, acted })
    return turn
  })

  const end = Effect.fnUntraced(function* (session: SessionState, turn: Turn, closing?: Closing) {
    yield* records.save(turn)
    if (closing) yield* answers.close(session, turn, closing)
    // A receipt may have come ahead of its turn, which is now next.
    const running = (yield* records.open(session.info.id)).findLast(({ askers }) => askers.length > 0)
    for (const { route, messages } of turn.askers) {
      if (!running?.askers.some((it) => it.route === route)) yield* answers.showWorking(route, false)
      if (turn.outcome === "answered") yield* answers.mark(route, messages, "answered")
    }
    if (session.running === undefined || session.running.id === turn.id)
      yield* sessions.note(session, { running, acted: false, retrying: undefined })
  })

  /** Posts words that were reported after their turn's end. */
  const postLate = (session: SessionState, turn: Turn): Effect.Effect<void, never, Transaction> =>
    answers.close(session, turn, { pieces: [], alert: true })

  const received = Effect.fnUntraced(function* (session: SessionState, event: Event<"Received">) {
    const { token, transport, turnId } = event
    const rows = yield* inbox.retire(token, session.info.id)
    if (!rows[0]) return
    const { route } = rows[0]
    const known = yield* find(session, turnId)
    const { askers = [] } = known ?? {}
    const taken = rows.flatMap(({ message }) => quotable(message) ?? [])
    const before = askers.find((it) => it.route === route)?.messages ?? []
    const messages = [...before, ...taken].slice(-MAX_MARKED)
    const turn = yield* store(session, known, turnId, {
      askers: [...askers.filter((it) => it.route !== route), { route, messages }],
      buzzedAt: null,
    })
    // Any other session's turn may never end, so its record would grow without limit. `askers` names its messages.
    if (session.info.reportsAnswers) yield* records.addTaken(turn.id, rows)
    const earlier = askers.length > 0 && session.info.reportsAnswers ? session.turn : undefined
    yield* carry(session, {
      hops: Math.max(earlier?.hops ?? 0, ...rows.map(({ message }) => message.hops ?? 0)),
      heardMember: earlier?.heardMember || rows.some(({ message }) => message.sender.role === "member"),
    })
    yield* sessions.note(session, { confirmed: { transport, at: yield* Clock.currentTimeMillis } })
    // A fetch does not show that pushing works.
    if (!delivery.isFetch(route, token))
      yield* afterCommit(sessions.signal(session, ReachEvent.PushConfirmed()))
    yield* delivery.finish(route, token)
    yield* answers.mark(route, taken, turn.outcome === null ? "taken" : "answered")
    if (turn.outcome === null) {
      if (session.info.reportsAnswers) yield* answers.showWorking(route, true)
    } else {
      const last = (yield* records.passages(turn.id)).findLast(({ kind }) => kind === "passage")
      yield* answers.addUnlessSaid(turn, last?.text ?? "")
      const ifSilent = `${session.info.label} ended the turn with no answer.`
      yield* answers.close(session, turn, { pieces: [], ifSilent, alert: true })
    }
  })

  const deskUsed = (session: SessionState): Effect.Effect<void> =>
    afterCommit(hooks.emit("deskUsed", { session }))

  const typed = Effect.fnUntraced(function* (session: SessionState, { text, turnId }: Event<"TypedAtDesk">) {
    const turn = yield* store(session, yield* find(session, turnId), turnId)
    yield* carry(session, { reportsTyping: true })
    if (yield* records.addTyped(turn.id, excerpt(text, MAX_TYPED))) yield* deskUsed(session)
  }, inOrder)

  yield* hooks.on("sessionEvent", ({ session, event }) => {
    if (event._tag === "TypedAtDesk") return typed(session, event)
    return event._tag === "DeskUsed" ? deskUsed(session) : Effect.void
  })

  const adopt = (session: SessionState, route: RouteId, earlier: "seen" | "unseen" = "unseen") =>
    inOrder(
      Effect.gen(function* () {
        const turn = session.working && session.info.reportsAnswers ? yield* find(session) : undefined
        if (!turn || !isDeskTurn(turn) || session.info.managed) return
        for (const asker of turn.askers) yield* answers.showWorking(asker.route, false)
        yield* store(session, turn, undefined, { askers: [{ route, messages: [] }] })
        if (earlier === "unseen" && turn.askers.length === 0) yield* answers.disclose(turn)
        yield* answers.showWorking(route, true)
      }),
      session,
    )
  // This listener is ahead of the one that posts an open dialog, so the words that explain its card come first.
  yield* hooks.on("claimBegan", ({ session, route, by }) =>
    by === "chat" ? adopt(session, route) : Effect.void,
  )

  const started = Effect.fnUntraced(function* (session: SessionState, event: Event<"TurnStarted">) {
    const known = yield* find(session, event.turnId)
    if (known?.outcome) return
    // A driver reports a running turn again after a reconnect.
    if (event.origin === "keyboard" && !known?.origin && !session.turn.reportsTyping) yield* deskUsed(session)
    const ifSilent = `⚠️ ${session.info.label} went on to something else before it answered this.`
    // A host runs one turn at a time, so any that it began before this one is over.
    for (const other of yield* records.open(session.info.id))
      if (other.id !== known?.id && (other.origin !== null || other.askers.length === 0))
        yield* end(
          session,
          { ...other, outcome: "unknown" },
          { pieces: [], ifSilent, alert: true, quote: true },
        )
    const isAsked = known !== undefined && known.askers.length > 0
    const inherited = event.origin === "background" && !isAsked ? session.turn.followUp : []
    yield* store(session, known, event.turnId, {
      origin: known?.origin ?? event.origin,
      ...(inherited.length > 0 && { askers: inherited.map((route) => ({ route, messages: [] })) }),
    })
    for (const route of inherited) yield* answers.showWorking(route, true)
    if (event.origin === "keyboard" && !isAsked) yield* carry(session, { hops: 0, heardMember: false })
  }, inOrder)

  const said = Effect.fnUntraced(function* (session: SessionState, { text, key, turnId }: Event<"Said">) {
    if (text.trim() === "") return
    const known = yield* find(session, turnId)
    if (known && key !== undefined && (yield* records.hasKey(known.id, key))) return
    if (known?.outcome) {
      const earlier = yield* records.passages(known.id)
      if (!earlier.some((it) => it.text.includes(text.trim()))) yield* answers.addUnlessSaid(known, text, key)
      return yield* postLate(session, known)
    }
    const turn = yield* store(session, known, turnId)
    yield* answers.add(turn, text, key)
  }, inOrder)

  const meetLimit = Effect.fnUntraced(function* (session: SessionState, turn: Turn, event: TurnFinished) {
    const now = yield* Clock.currentTimeMillis
    const { resetsAt = 0 } = event.limit ?? {}
    const isKnown = resetsAt > now
    const resumesAt = isKnown ? resetsAt : now + Duration.toMillis(UNKNOWN_LIMIT)
    const until = resumesAt + (event.backgroundWork ? Duration.toMillis(CONTINUATION_WAIT) : 0)
    const earlier = session.turn.limit
    const wasTold = earlier?.toldAt !== undefined && (isKnown ? earlier.until === until : !earlier.isKnown)
    const limit = { until, isKnown, ...((wasTold || turn.askers.length > 0) && { toldAt: now }) }
    // A host that will not go on by itself is given the messages again, unless its model had begun on them.
    const isUntouched =
      !event.backgroundWork && !session.acted && (yield* records.passages(turn.id)).length === 0
    if (isUntouched) yield* inbox.putBack(yield* records.taken(turn.id))
    const next = event.backgroundWork
      ? " It goes on with this turn by itself."
      : " To have it go on, write again."
    const text = limitText(session.info.label, resumesAt, isKnown, config.zone()) + (isUntouched ? "" : next)
    return { limit, pieces: wasTold && (isUntouched || event.backgroundWork) ? [] : [text] }
  })

  const finished = Effect.fnUntraced(function* (session: SessionState, event: TurnFinished) {
    const { label } = session.info
    const known = yield* find(session, event.turnId)
    const found = known ?? (yield* records.begin(session, { hostId: event.turnId, origin: null, askers: [] }))
    if (event.usage) yield* records.setUsage(found.id, event.usage)
    if (event.outcome !== "failed") yield* answers.addUnlessSaid(found, event.text)
    if (found.outcome && found.outcome !== "unknown") return yield* postLate(session, found)
    const turn = { ...found, outcome: event.outcome, note: event.note ?? null }

    if (withdrawn.has(session) && event.outcome === "interrupted" && !session.acted) {
      yield* inbox.putBack(yield* records.taken(turn.id))
      return yield* end(session, turn)
    }

    const { limit, pieces: outcome } = event.limit
      ? yield* meetLimit(session, turn, event)
      : { limit: undefined, pieces: outcomePieces(event, label) }
    yield* end(session, turn, {
      pieces: paragraphs(outcome, event.note ? [event.note] : []),
      ...(event.outcome === "answered" && { ifSilent: `${label} finished the turn with nothing to say.` }),
      alert: event.outcome !== "interrupted",
      decorate: (content) =>
        Effect.reduce(decorators, content, (so, decorator) => decorator(session, event, so)),
    })
    const waiting = [...session.turn.followUp, ...turn.askers.map(({ route }) => route)]
    yield* carry(session, {
      lastId: event.turnId,
      followUp: event.backgroundWork ? [...new Set(waiting)] : [],
      limit: limit ?? (event.outcome === "answered" ? undefined : session.turn.limit),
    })
  }, inOrder)

  const replied = Effect.fnUntraced(function* (session: SessionState, route: RouteId, text: string) {
    const known = yield* find(session)
    if (!known) return
    yield* records.addPassage(known.id, { kind: "reply", key: null, text, state: "posted", route })
    const asker = known.askers.find((it) => it.route === route)
    const buzzedAt = yield* Clock.currentTimeMillis
    if (session.info.reportsAnswers)
      return yield* Effect.asVoid(store(session, known, undefined, { buzzedAt }))
    // With no end of turn to wait for, the reply is the answer.
    if (!asker) return
    if (known.askers.length === 1) return yield* end(session, { ...known, outcome: "answered" })
    yield* store(session, known, undefined, { askers: known.askers.filter((it) => it !== asker) })
    yield* answers.mark(route, asker.messages, "answered")
  }, inOrder)

  return {
    /** Lets a package add a footer or buttons to the end of a turn. */
    decorate: (decorator: Decorator) => Effect.sync(() => void decorators.push(decorator)),
    received: (session: SessionState, event: Event<"Received">) =>
      untilStored(receipts.commit(session, received(session, event))),
    started,
    said,
    finished,
    /** A tool has posted this text for the agent. */
    replied,
    /**
     * Makes the running desk turn a chat turn of this route. Its latest words so far go out with its next ones,
     * unless the person has `seen` them. Any other turn stays as it is.
     */
    adopt,
    /** Turns `/away` on for a session, with the route for its turns while it holds none, or off. */
    setAway: (session: SessionState, away: RouteId | undefined) =>
      Effect.zipRight(inOrder(carry(session, { away }), session), hooks.emit("awayChanged", { session })),
    used: Effect.fnUntraced(function* (session: SessionState, { usage }: Event<"Used">) {
      const turn = (yield* find(session)) ?? (yield* store(session, undefined, undefined))
      yield* records.setUsage(turn.id, usage)
    }, inOrder),
    retrying: (session: SessionState, reason: string) =>
      sessions.note(session, { retrying: preview(reason, 200) }),
    /** The model is writing, or has called a tool. */
    active: Effect.fnUntraced(function* (session: SessionState, how: "text" | "tool") {
      yield* receipts.settled(session)
      const acted = session.acted || how === "tool"
      if (acted !== session.acted || session.retrying)
        yield* sessions.note(session, { acted, retrying: undefined })
      // The model answers, so the limit is over.
      if (session.turn.limit && session.working) yield* transaction(carry(session, { limit: undefined }))
    }),
    /** Posts what the running turn has said so far, apart from `except`. Call it before a card or a tool's message. */
    flush: Effect.fnUntraced(function* (session: SessionState, except?: string) {
      const turn = yield* find(session)
      if (turn) yield* answers.flush(session, turn, except)
    }, inOrder),
    /** While `stop` runs, a turn that is interrupted before it has acted returns its messages to the queue, unannounced. */
    withdrawing: <E>(session: SessionState, stop: Effect.Effect<void, E>) =>
      Effect.acquireUseRelease(
        Effect.sync(() => withdrawn.add(session)),
        () => stop,
        () => Effect.sync(() => withdrawn.delete(session)),
      ),
    /** Ends any open turn, and posts what it had said. `quietly` leaves saying why to the caller. */
    cutOff: Effect.fnUntraced(function* (session: SessionState, quietly?: boolean) {
      for (const turn of yield* records.open(session.info.id)) {
        const tookIn = !isDeskTurn(turn)
        const why = `⚠️ ${session.info.label} ended before it answered.${tookIn ? " It had taken this in, so it is not queued again." : ""}`
        const closing = { pieces: quietly ? [] : [why], alert: true, quote: true }
        yield* end(session, { ...turn, outcome: "unknown" }, closing)
      }
    }, inOrder),
  }
})

/** Each call commits by itself, and waits for as long as the disk refuses it. */
export class Turns extends Context.Tag("c3/core/Turns")<Turns, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Turns, make)
}
