import { Delivery } from "@c3/core/inbound/Delivery"
import { Inbox } from "@c3/core/inbound/Inbox"
import { type Controls } from "@c3/core/ports/Controls"
import type { Reach, SessionEvent, SessionInfo, TurnFinished } from "@c3/core/ports/Session"
import { askingRoutes, type Connection } from "@c3/core/ports/SessionState"
import type { PromptRow } from "@c3/core/prompts/PromptRepo"
import { Prompts } from "@c3/core/prompts/Prompts"
import type { Next } from "@c3/core/runtime/Workers"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Deferred, Duration, Effect, type Scope } from "effect"
import { stillRunning } from "../../shared/StillRunning.ts"
import { isUnchecked, KEY_PREFIX } from "../protocol/Approvals.ts"
import type { Client } from "../protocol/Client.ts"
import { endCommands } from "../protocol/Commands.ts"
import { makeFollower, toolOf } from "../protocol/Follower.ts"
import { type Incoming, threadOf } from "../protocol/Protocol.ts"
import { startingPoint, turnsAfter } from "./History.ts"
import { makePush } from "./Push.ts"
import { makeRecords, type ThreadRecord } from "./Records.ts"
import { makeRequests } from "./Requests.ts"
import { Subscriptions } from "./Subscriptions.ts"

const POLL = Duration.seconds(1)
const RETRY = Duration.seconds(5)
/** A thread's status, its events and its history agree only after a moment. */
const SETTLING_MS = 2000

export interface ThreadOptions {
  readonly info: SessionInfo
  readonly record: ThreadRecord
  /** The shared server, if the thread is open in it. Any other thread is followed through its history. */
  readonly live: Client | undefined
  readonly reader: Effect.Effect<Client, Refusal, Scope.Scope>
  /** Has `step` called soon, and never twice at once. */
  readonly wake: Effect.Effect<void>
}

export interface ThreadSession {
  readonly connection: Connection
  /** `subagent` names the sender, if that is not the thread itself. */
  hear(message: Incoming, subagent?: string): Effect.Effect<void>
  /** Returns once all that was heard so far has been reported. */
  readonly caughtUp: Effect.Effect<void>
  /** Its claim may have moved, or a fetch may have made its turn owe an answer. */
  readonly claimChanged: Effect.Effect<void>
  /** The thread has closed. The session ends once its last turns are reported. */
  readonly close: Effect.Effect<void>
  /** The server is out of reach, and `step` will not be called again. */
  readonly disconnect: Effect.Effect<void>
  readonly step: Effect.Effect<Next | "ended">
}

/** Gives, for a state, whether it has now lasted long enough to be believed. */
const makeSettling = (): ((holds: boolean, now: number) => boolean) => {
  let since: number | undefined
  return (holds, now) => {
    since = holds ? (since ?? now) : undefined
    return now - (since ?? now) >= SETTLING_MS
  }
}

/** One Codex thread as a session. All that happens only marks state; `step` then does what that state calls for. */
export const openThread = Effect.fnUntraced(function* ({ info, record, live, reader, wake }: ThreadOptions) {
  const [records, prompts, inbox, delivery] = yield* Effect.all([makeRecords, Prompts, Inbox, Delivery])
  const threadId = record.id
  const family = live && new Subscriptions(live)
  const heard: Array<readonly [Incoming, string | undefined]> = []
  const waiters: Array<Effect.Latch> = []
  const [turnIsStuck, dialogIsUnknown, replayIsOver] = [makeSettling(), makeSettling(), makeSettling()]
  let reach: Reach | undefined
  let route: number | null = null
  /** `behind`: history may hold what has not been reported. `inherited`: an earlier broker may have left cards. */
  const state = {
    behind: true,
    inherited: record.reported !== null,
    closed: false,
    away: false,
    interrupted: false,
  }
  const moment = { betweenTools: false, toldOfDialog: false }

  /** The turn that /stop is ending. `note` says what outlived it, unless its end has told the chat. */
  let stopping:
    | { readonly commands: ReadonlySet<string>; readonly note: Deferred.Deferred<string | undefined> }
    | undefined

  /** Adds what only the server knows to a turn's end. */
  const complete = Effect.fnUntraced(function* (event: TurnFinished): Effect.fn.Return<TurnFinished> {
    const stop = stopping
    stopping = undefined
    const commands =
      live && (stop || event.outcome === "interrupted")
        ? yield* Effect.orElseSucceed(
            endCommands(live, threadId, stop?.commands ?? new Set()),
            () => undefined,
          )
        : undefined
    const note = commands && stillRunning([...commands, ...subagents().map(() => "a subagent")])
    if (stop) yield* Deferred.succeed(stop.note, askingRoutes(session).length > 0 ? undefined : note)
    return { ...event, note, ...(event.limit && { limit: { resetsAt: live?.limitResetsAt() } }) }
  })

  const markReported = (turnId: string | null): Effect.Effect<unknown> =>
    Effect.tap(records.save({ ...record, reported: turnId }), () => (record.reported = turnId))
  const report = Effect.fnUntraced(function* (event: SessionEvent): Effect.fn.Return<void> {
    if (state.away) return
    // Such a thread's desk turns are read late, so they may be from before /mirror on.
    const isPrivate = !live && askingRoutes(session).length === 0
    if (event._tag === "TurnFinished")
      yield* connection.report({ ...(yield* complete(event)), ...(isPrivate && { text: "" }) })
    else if (event._tag !== "Said" || !isPrivate) yield* connection.report(event)
    if (event._tag === "Received") push.received(event.token)
    if (event._tag !== "TurnFinished") return
    state.interrupted = event.outcome === "interrupted"
    yield* markReported(event.turnId)
  })
  const subagents = (): ReadonlyArray<string> => family?.active.filter((id) => id !== threadId) ?? []
  const isActive = (): boolean => family?.active.includes(threadId) ?? false
  const isJoined = (id = threadId): boolean => family?.joined.includes(id) ?? false
  const follower = makeFollower(report, () => subagents().length > 0)
  const requests = makeRequests(report)
  const push = makePush(threadId, wake, record.reported !== null)

  const caughtUp = Effect.suspend(() => {
    const latch = Effect.unsafeMakeLatch(state.closed || state.away)
    waiters.push(latch)
    return Effect.zipRight(wake, latch.await)
  })

  /** Returns the running turn, if any, and the server that can control it. */
  const readyToControl = Effect.fnUntraced(function* (atTheDesk: string) {
    if (!live)
      return yield* refuse(
        `This Codex runs outside its shared server, so c3 cannot control it. ${atTheDesk} at the terminal instead.`,
      )
    yield* caughtUp
    return { server: live, turn: follower.running() }
  })

  const controls: Controls = {
    interrupt: Effect.gen(function* () {
      const { server, turn } = yield* readyToControl("Press Esc")
      if (!turn) return yield* refuse("Codex is not in a turn, so there is nothing to stop.")
      const { note } = (stopping ??= {
        commands: turn.commands,
        note: yield* Deferred.make<string | undefined>(),
      })
      yield* Effect.tapError(server.call("turn/interrupt", { threadId, turnId: turn.id }), () =>
        Effect.sync(() => (stopping = undefined)),
      )
      const left = yield* Deferred.await(note)
      if (left) return yield* refuse(`The turn has stopped. ${left}`)
    }),
    compact: Effect.gen(function* () {
      const { server, turn } = yield* readyToControl("Type /compact")
      if (turn)
        return yield* refuse("Codex is in the middle of a turn. Wait for its end, or send /stop first.")
      yield* server.call("thread/compact/start", { threadId })
    }),
    whyNot: (control) =>
      control === "newConversation"
        ? "Codex lets only its terminal start a conversation. Type /new there instead, and attach again."
        : undefined,
  }

  yield* records.save(record)
  const connection: Connection = yield* (yield* SessionHub).connect(info, {
    deliver: push.deliver,
    answer: requests.answer,
    controls,
  })
  const { session } = connection

  const announce = (next: Reach): Effect.Effect<void> =>
    reach?.mode === next.mode ? Effect.void : report({ _tag: "ReachChanged", reach: (reach = next) })

  const handle = Effect.fnUntraced(function* (message: Incoming, subagent: string | undefined) {
    const from = threadOf(message)
    if ("id" in message) return yield* live ? requests.asked(live, message, subagent) : Effect.void
    const { method, params } = message
    yield* requests.notified(message)
    if (method === "thread/status/changed" || method === "thread/closed") {
      const status = "status" in params ? params.status : { type: "notLoaded" }
      if (from === threadId && status.type === "notLoaded") state.closed = true
      if (from === threadId && status.type === "active" && !isJoined()) state.behind = true
      return family?.note(from, status)
    }
    if (from !== threadId || record.reported === null) return
    if (method === "thread/settings/updated") {
      const settings = params.threadSettings
      return yield* report({
        _tag: "ApprovalChanged",
        autoApproves: isUnchecked(settings, settings.sandboxPolicy),
      })
    }
    // History may have run ahead of this.
    if ("turn" in params && params.turn.id <= record.reported) return
    if (method === "item/completed" && toolOf(params.item)) moment.betweenTools = true
    yield* follower.notified(message)
  })

  const handleHeard = Effect.gen(function* () {
    for (let next = heard.shift(); next; next = heard.shift()) yield* handle(...next)
  })

  const catchUp = Effect.fnUntraced(function* (client: Client, stuck: boolean) {
    const after = record.reported ?? (yield* startingPoint(client, threadId))
    if (record.reported === null) yield* markReported(after)
    const turns = yield* turnsAfter(client, threadId, after)
    // To another process a running turn looks interrupted. Only the time of its end tells them apart.
    for (const turn of turns)
      yield* follower.replay(
        turn,
        stuck || state.closed || turn !== turns.at(-1) || Boolean(turn.completedAt),
      )
    state.behind = false
  })

  /** Closes the cards of requests that were answered while no broker listened. */
  const closeInherited = (matches: (prompt: PromptRow) => boolean): Effect.Effect<void> =>
    prompts.settle(
      info.id,
      (it) => it.key.startsWith(KEY_PREFIX) && !requests.keys().includes(it.key) && matches(it),
      "answered-at-desk",
    )

  const subscribe = Effect.fnUntraced(function* (to: Subscriptions) {
    if (!isJoined() && (state.behind || push.pending() || isActive() || follower.running())) {
      const opened = yield* to.join(threadId, subagents().length === 0)
      Object.assign(state, { behind: true, closed: !opened })
      // Joining closes a thread that its terminal has left, and the server says so before it answers.
      yield* handleHeard
      if (opened && state.closed) return yield* Effect.asVoid(to.abandon(threadId))
      if (opened)
        yield* report({ _tag: "ApprovalChanged", autoApproves: isUnchecked(opened, opened.sandbox) })
      if (opened && state.inherited && !to.waiting)
        yield* closeInherited(({ options }) => !options.outlivesTurn)
    }
    // A subagent that has only just started refuses; the next step tries again.
    for (const id of subagents()) if (!isJoined(id)) yield* Effect.ignore(to.join(id, false))
  })

  const unsubscribe = Effect.fnUntraced(function* (from: Subscriptions) {
    for (const id of from.joined) {
      if (from.active.includes(id) || (id === threadId && (follower.running() || push.pending()))) continue
      yield* from.leave(id)
      yield* requests.forget(id)
    }
  })

  const offer = Effect.fnUntraced(function* (client: Client) {
    const batch = push.withdrawable()
    // The policy may have been loosened while c3 was not subscribed, or since this was queued. Core sorts the batch again.
    if (
      batch &&
      session.route !== null &&
      session.autoApproves &&
      batch.items.some(({ message }) => message.sender.role === "member")
    ) {
      yield* delivery.finish(session.route, batch.token)
      return yield* Effect.zipRight(push.takeBack, push.withdraw(client))
    }
    const turn = follower.running()?.id
    const betweenTools = moment.betweenTools && requests.keys().length === 0
    moment.betweenTools = false
    const queue = !live ? "elsewhere" : state.interrupted ? "stopped" : "running"
    yield* push.advance(client, { turn, busy: turn !== undefined || isActive(), betweenTools, queue })
  })

  const follow = Effect.gen(function* () {
    const client = live ?? (yield* reader)
    const now = yield* Clock.currentTimeMillis
    yield* push.withdraw(client)
    if (family && !state.closed) yield* subscribe(family)
    const unexplained = (): boolean => live !== undefined && follower.running() !== undefined && !isActive()
    const stuck = turnIsStuck(unexplained(), now)
    if (state.behind || stuck || !live) yield* catchUp(client, stuck)
    if (state.closed) return false
    yield* offer(client)
    if (family) yield* unsubscribe(family)

    if (state.inherited && replayIsOver(true, now)) {
      yield* closeInherited(() => true)
      state.inherited = false
    }
    const noCard = family?.waiting === true && requests.keys().length === 0
    if (dialogIsUnknown(noCard, now) && !moment.toldOfDialog)
      yield* report({ _tag: "WaitingAtDesk", what: "a dialog that c3 cannot show" })
    moment.toldOfDialog = dialogIsUnknown(noCard, now)
    return (
      state.inherited ||
      unexplained() ||
      (noCard && !moment.toldOfDialog) ||
      subagents().some((id) => !isJoined(id)) ||
      (live ? push.pending() && !isActive() : push.pending() || askingRoutes(session).length > 0)
    )
  })

  const hasBusiness = (): boolean =>
    session.route !== null ||
    askingRoutes(session).length > 0 ||
    push.pending() ||
    (family?.joined.length ?? 0) > 0 ||
    (live !== undefined && follower.running() !== undefined)

  const work = Effect.gen(function* () {
    yield* handleHeard
    if (route !== session.route) [route, state.behind] = [session.route, true]
    const followed = hasBusiness()
    const polls = followed && (yield* follow)
    if (state.closed) return "ended"
    if (!followed && record.reported !== null) yield* markReported(null)
    if (session.conversation !== threadId) yield* report({ _tag: "Identified", conversation: threadId })
    // A message that an earlier broker queued may be what is starting this turn.
    if (!reach && isActive() && !follower.running()?.begun && (yield* inbox.unconfirmed(info.id)).length > 0)
      return POLL
    if (route !== session.route) return "again"
    yield* announce(
      info.interactive
        ? { mode: "push", transport: live ? "app-server" : "queue" }
        : { mode: "pull", reason: "nobody sits at this Codex, so it takes no more turns" },
    )
    return polls ? POLL : "idle"
  }).pipe(Effect.scoped)

  const failed = Effect.fnUntraced(function* ({ message }: Refusal): Effect.fn.Return<Next | "ended"> {
    state.behind = true
    if (reach?.mode !== "pull") yield* Effect.logWarning(`Cannot follow Codex in ${info.cwd}: ${message}`)
    if (state.closed) return "ended"
    yield* announce({ mode: "pull", reason: message })
    yield* push.abandon(message)
    return RETRY
  })

  const step = Effect.suspend(() => {
    const due = waiters.splice(0)
    return work.pipe(
      Effect.tap((next) => (next === "ended" ? records.remove(threadId) : Effect.void)),
      Effect.catchAll(failed),
      Effect.tap((next) => (next === "ended" ? connection.end : Effect.void)),
      Effect.onError(() => Effect.sync(() => (state.behind = true))),
      Effect.ensuring(
        Effect.sync(() => [...due, ...(state.closed ? waiters : [])].forEach((latch) => latch.unsafeOpen())),
      ),
    )
  })

  return {
    connection,
    step,
    caughtUp,
    disconnect: Effect.suspend(() => {
      state.away = true
      for (const latch of waiters) latch.unsafeOpen()
      return connection.disconnect
    }),
    hear: (message, subagent) =>
      Effect.zipRight(
        Effect.sync(() => heard.push([message, subagent])),
        wake,
      ),
    claimChanged: Effect.suspend(() =>
      route !== session.route || (!live && askingRoutes(session).length > 0) ? wake : Effect.void,
    ),
    close: Effect.zipRight(
      Effect.sync(() => Object.assign(state, { closed: true, behind: true })),
      wake,
    ),
  } satisfies ThreadSession
})
