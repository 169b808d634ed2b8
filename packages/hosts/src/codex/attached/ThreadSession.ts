// One Codex thread as a session. An event only marks state, and `step` then does what that state calls for.
import type { Controls } from "@c3/core/ports/Controls"
import type { HostLink } from "@c3/core/ports/HostLink"
import type { RouteId } from "@c3/core/ports/Route"
import type { Reach, SessionEvent, SessionInfo, TurnFinished } from "@c3/core/ports/Session"
import { askingRoutes, type Connection } from "@c3/core/ports/SessionState"
import type { Next } from "@c3/core/runtime/Workers"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Deferred, Duration, Effect, type Scope } from "effect"
import { stillRunning } from "../../shared/StillRunning.ts"
import { autoApproves, KEY_PREFIX } from "../protocol/Approvals.ts"
import type { Client } from "../protocol/Client.ts"
import { endCommands } from "../protocol/Commands.ts"
import { makeFollower, toolOf } from "../protocol/Follower.ts"
import { startingPoint, turnsAfter } from "../protocol/History.ts"
import { resetOf } from "../protocol/Limits.ts"
import { type Incoming, threadOf } from "../protocol/Protocol.ts"
import { makePush } from "./Push.ts"
import { makeRequests } from "./Requests.ts"
import { makeSubscriptions, type Subscriptions } from "./Subscriptions.ts"
import type { ThreadRecord, ThreadRepo } from "./ThreadRepo.ts"

const POLL = Duration.seconds(1)
const RETRY = Duration.seconds(5)
/** A thread's status, its events and its history agree only after a moment. */
const SETTLING_MS = 2000

interface ThreadOptions {
  readonly info: SessionInfo
  readonly record: ThreadRecord
  /** The shared server, if the thread is open in it. Any other thread is followed through its history. */
  readonly shared: Client | undefined
  readonly reader: Effect.Effect<Client, Refusal, Scope.Scope>
  /** Has `step` called soon, and never twice at once. */
  readonly wake: Effect.Effect<void>
}

/** Returns a test of whether a condition has held for `SETTLING_MS` without a break. */
const makeDebounce = (): ((holds: boolean, now: number) => boolean) => {
  let since: number | undefined
  return (holds, now) => {
    since = holds ? (since ?? now) : undefined
    return now - (since ?? now) >= SETTLING_MS
  }
}

export const openThread = Effect.fnUntraced(function* (
  link: HostLink["Type"],
  repo: ThreadRepo,
  options: ThreadOptions,
) {
  const { info, record, shared, reader, wake } = options
  const threadId = record.id
  const subscriptions = shared && makeSubscriptions(shared)
  const heard: Array<readonly [Incoming, string | undefined]> = []
  const waiters: Array<Effect.Latch> = []
  const [turnIsStuck, dialogIsUnknown, replayIsOver] = [makeDebounce(), makeDebounce(), makeDebounce()]
  let reach: Reach | undefined
  let route: RouteId | null = null
  const state = {
    /** History may hold what has not been reported. */
    behind: true,
    /** An earlier broker may have left cards. */
    inherited: record.reported !== null,
    closed: false,
    away: false,
    interrupted: false,
    betweenTools: false,
    toldOfDialog: false,
  }

  /** The turn that /stop is ending. `note` says what outlived it, unless its end has told the chat. */
  let stopping:
    | { readonly commands: ReadonlySet<string>; readonly note: Deferred.Deferred<string | undefined> }
    | undefined

  /** Adds what only the server knows to a turn's end. */
  const complete = Effect.fnUntraced(function* (event: TurnFinished): Effect.fn.Return<TurnFinished> {
    const stop = stopping
    stopping = undefined
    const ending =
      shared &&
      (stop || event.outcome === "interrupted") &&
      endCommands(shared, threadId, stop?.commands ?? new Set())
    const commands = ending ? yield* Effect.orElseSucceed(ending, () => undefined) : undefined
    const note = commands && stillRunning([...commands, ...subagents().map(() => "a subagent")])
    if (stop) yield* Deferred.succeed(stop.note, askingRoutes(session).length > 0 ? undefined : note)
    return { ...event, note, ...(event.limit && { limit: { resetsAt: resetOf(shared?.limits()) } }) }
  })

  const markReported = (turnId: string | null): Effect.Effect<unknown> =>
    Effect.tap(repo.save({ ...record, reported: turnId }), () => (record.reported = turnId))
  const report = Effect.fnUntraced(function* (event: SessionEvent): Effect.fn.Return<void> {
    if (state.away) return
    // Outside the shared server, desk turns are read late, so they may be from before /mirror on.
    const isPrivate = !shared && askingRoutes(session).length === 0
    if (event._tag === "TurnFinished")
      yield* connection.report({ ...(yield* complete(event)), ...(isPrivate && { text: "" }) })
    else if (event._tag !== "Said" || !isPrivate) yield* connection.report(event)
    if (event._tag === "Received") push.received(event.token)
    if (event._tag !== "TurnFinished") return
    state.interrupted = event.outcome === "interrupted"
    yield* markReported(event.turnId)
  })
  const subagents = (): ReadonlyArray<string> => subscriptions?.active().filter((id) => id !== threadId) ?? []
  const isActive = (): boolean => subscriptions?.active().includes(threadId) ?? false
  const isJoined = (id = threadId): boolean => subscriptions?.joined().includes(id) ?? false
  const follower = makeFollower(report, () => subagents().length > 0)
  const requests = makeRequests(report, info.cwd)
  const push = makePush(threadId, wake, record.reported !== null)

  const caughtUp = Effect.suspend(() => {
    const latch = Effect.unsafeMakeLatch(state.closed || state.away)
    waiters.push(latch)
    return Effect.zipRight(wake, latch.await)
  })

  /** Returns the running turn, if any, and the server that can control it. */
  const readyToControl = Effect.fnUntraced(function* (atTheDesk: string) {
    if (!shared)
      return yield* refuse(
        `This Codex runs outside its shared server, so c3 cannot control it. ${atTheDesk} at the terminal instead.`,
      )
    yield* caughtUp
    return { server: shared, turn: follower.running() }
  })

  const controls: Controls = {
    interrupt: Effect.gen(function* () {
      const { server, turn } = yield* readyToControl("Press Esc")
      if (!turn) return yield* refuse("Codex is not in a turn, so there is nothing to stop.")
      const { note } = (stopping ??= {
        commands: turn.commands,
        note: yield* Deferred.make<string | undefined>(),
      })
      yield* Effect.tapError(server.call("turn/interrupt", { threadId, turnId: turn.runsAs }), () =>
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

  yield* repo.save(record)
  const port = { deliver: push.deliver, answer: requests.answer, controls }
  const connection: Connection = yield* link.connect(info, port)
  const { session } = connection

  const announce = (next: Reach): Effect.Effect<void> =>
    reach?.mode === next.mode ? Effect.void : report({ _tag: "ReachChanged", reach: (reach = next) })

  const handle = Effect.fnUntraced(function* (message: Incoming, subagent: string | undefined) {
    const from = threadOf(message)
    if ("id" in message) return yield* shared ? requests.asked(shared, message, subagent) : Effect.void
    const { method, params } = message
    yield* requests.notified(message)
    if (method === "thread/status/changed" || method === "thread/closed") {
      const status = "status" in params ? params.status : { type: "notLoaded" }
      if (from === threadId && status.type === "notLoaded") state.closed = true
      if (from === threadId && status.type === "active" && !isJoined()) state.behind = true
      return subscriptions?.note(from, status)
    }
    if (from !== threadId || record.reported === null) return
    if (method === "thread/settings/updated") {
      const { threadSettings: settings } = params
      return yield* report({
        _tag: "ApprovalChanged",
        autoApproves: autoApproves(settings, settings.sandboxPolicy),
      })
    }
    // History may have run ahead of this.
    if ("turn" in params && params.turn.id <= record.reported) return
    if (method === "item/completed" && toolOf(params.item)) state.betweenTools = true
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
      yield* follower.replay(turn, stuck || state.closed || turn !== turns.at(-1) || !!turn.completedAt)
    state.behind = false
  })

  /** Closes the cards of requests that were answered while no broker listened. */
  const closeInherited = (evenBackground: boolean): Effect.Effect<void> => {
    const isGone = (key: string, outlivesTurn: boolean): boolean =>
      key.startsWith(KEY_PREFIX) && !requests.keys().includes(key) && (evenBackground || !outlivesTurn)
    return link.closePrompts(info.id, isGone, "answered-at-desk")
  }

  const subscribe = Effect.fnUntraced(function* (to: Subscriptions) {
    if (!isJoined() && (state.behind || push.pending() || isActive() || follower.running())) {
      const opened = yield* to.join(threadId, subagents().length === 0)
      Object.assign(state, { behind: true, closed: !opened })
      // Joining closes a thread that its terminal has left, and the server says so before it answers.
      yield* handleHeard
      if (opened && state.closed) return yield* to.abandon(threadId)
      if (opened)
        yield* report({ _tag: "ApprovalChanged", autoApproves: autoApproves(opened, opened.sandbox) })
      if (opened && state.inherited && !to.waiting()) yield* closeInherited(false)
    }
    // A subagent that has only just started refuses; the next step tries again.
    for (const id of subagents()) if (!isJoined(id)) yield* Effect.ignore(to.join(id, false))
  })

  const unsubscribe = Effect.fnUntraced(function* (from: Subscriptions) {
    for (const id of from.joined()) {
      if (from.active().includes(id) || (id === threadId && (follower.running() || push.pending()))) continue
      yield* from.leave(id)
      yield* requests.forget(id)
    }
  })

  const offer = Effect.fnUntraced(function* (client: Client) {
    const batch = push.withdrawable()
    // The policy may have been loosened while c3 was not subscribed, or since this was queued. Core sorts the batch again.
    const fromMembers = batch?.items.some(({ message }) => message.sender.role === "member")
    if (batch && fromMembers && session.route !== null && session.autoApproves) {
      yield* link.release(session, batch.token)
      return yield* Effect.zipRight(push.takeBack, push.withdraw(client))
    }
    const turn = follower.running()?.id
    const betweenTools = state.betweenTools && requests.keys().length === 0
    state.betweenTools = false
    const queue = !shared ? "elsewhere" : state.interrupted ? "stopped" : "running"
    yield* push.advance(client, { turn, busy: turn !== undefined || isActive(), betweenTools, queue })
  })

  /** Returns whether to poll, as no event will show the next change. */
  const follow = Effect.gen(function* () {
    const client = shared ?? (yield* reader)
    const now = yield* Clock.currentTimeMillis
    yield* push.withdraw(client)
    if (subscriptions && !state.closed) yield* subscribe(subscriptions)
    const unexplained = (): boolean => shared !== undefined && follower.running() !== undefined && !isActive()
    const stuck = turnIsStuck(unexplained(), now)
    if (state.behind || stuck || !shared) yield* catchUp(client, stuck)
    if (state.closed) return false
    yield* offer(client)
    if (subscriptions) yield* unsubscribe(subscriptions)

    if (state.inherited && replayIsOver(true, now)) {
      yield* closeInherited(true)
      state.inherited = false
    }
    const noCard = subscriptions?.waiting() === true && requests.keys().length === 0
    if (dialogIsUnknown(noCard, now) && !state.toldOfDialog)
      yield* report({ _tag: "WaitingAtDesk", what: "a dialog that c3 cannot show" })
    state.toldOfDialog = dialogIsUnknown(noCard, now)
    return (
      state.inherited ||
      unexplained() ||
      (noCard && !state.toldOfDialog) ||
      subagents().some((id) => !isJoined(id)) ||
      (shared ? push.pending() && !isActive() : push.pending() || askingRoutes(session).length > 0)
    )
  })

  const needsFollowing = (): boolean =>
    session.route !== null ||
    askingRoutes(session).length > 0 ||
    push.pending() ||
    (subscriptions?.joined().length ?? 0) > 0 ||
    (shared !== undefined && follower.running() !== undefined)

  const work = Effect.gen(function* () {
    yield* handleHeard
    if (route !== session.route) [route, state.behind] = [session.route, true]
    const followed = needsFollowing()
    const polls = followed && (yield* follow)
    if (state.closed) return "ended"
    if (!followed && record.reported !== null) yield* markReported(null)
    if (session.conversation !== threadId) yield* report({ _tag: "Identified", conversation: threadId })
    // A message that an earlier broker queued may be what is starting this turn.
    if (!reach && isActive() && !follower.running()?.begun && (yield* link.unconfirmed(info.id)).length > 0)
      return POLL
    if (route !== session.route) return "again"
    yield* announce(
      info.interactive
        ? { mode: "push", transport: shared ? "app-server" : "queue" }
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
      Effect.tap((next) => (next === "ended" ? repo.remove(threadId) : Effect.void)),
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
    /** Returns once all that was heard so far has been reported. */
    caughtUp,
    /** The server is out of reach, and `step` will not be called again. */
    disconnect: Effect.suspend(() => {
      state.away = true
      for (const latch of waiters) latch.unsafeOpen()
      return connection.disconnect
    }),
    /** `subagent` names the sender, if that is not the thread itself. */
    hear: (message: Incoming, subagent?: string) =>
      Effect.andThen(
        Effect.sync(() => heard.push([message, subagent])),
        wake,
      ),
    /** Its claim may have moved, or a fetch may have made its turn owe an answer. */
    claimChanged: Effect.suspend(() =>
      route !== session.route || (!shared && askingRoutes(session).length > 0) ? wake : Effect.void,
    ),
    /** The thread has closed. The session ends once its last turns are reported. */
    close: Effect.suspend(() => {
      state.closed = state.behind = true
      return wake
    }),
  }
})

export type ThreadSession = Effect.Effect.Success<ReturnType<typeof openThread>>
