// One Codex thread as a session. An event only marks state, and `step` then does what that state calls for.
import { commandsAlone } from "@c3/core/ports/HostCommands"
import type { HostLink } from "@c3/core/ports/HostLink"
import type { Reach, Session, SessionEvent, SessionInfo, TurnFinished } from "@c3/core/ports/Session"
import { askingRoutes, type Connection } from "@c3/core/ports/SessionState"
import type { Next } from "@c3/core/runtime/Workers"
import type { Refusal } from "@c3/util/Refusal"
import { Clock, Duration, Effect, type Scope } from "effect"
import { autoApproves, KEY_PREFIX } from "../protocol/Approvals.ts"
import type { Client } from "../protocol/Client.ts"
import { makeFacts, settingsOf } from "../protocol/Facts.ts"
import { makeFollower, toolOf } from "../protocol/Follower.ts"
import { startingPoint, turnsAfter } from "../protocol/History.ts"
import { resetOf } from "../protocol/Limits.ts"
import { type Incoming, threadOf, type ThreadSettings } from "../protocol/Protocol.ts"
import { makeControls } from "./Controls.ts"
import { makeDeskNotes } from "./DeskNotes.ts"
import { editsIn } from "./Edits.ts"
import { modeOf } from "./Modes.ts"
import { makePush } from "./Push.ts"
import { makeRecordWatch } from "./RecordWatch.ts"
import { makeRequests } from "./Requests.ts"
import { makeDebounce } from "./Settling.ts"
import { makeSubscriptions, type Subscriptions } from "./Subscriptions.ts"
import type { ThreadRecord, ThreadRepo } from "./ThreadRepo.ts"

const POLL = Duration.seconds(1)
const RETRY = Duration.seconds(5)

interface ThreadOptions {
  readonly info: SessionInfo
  readonly record: ThreadRecord
  /** The shared server, if the thread is open in it. Any other thread is followed through its history. */
  readonly shared: Client | undefined
  readonly reader: Effect.Effect<Client, Refusal, Scope.Scope>
  /** Has `step` called soon, and never twice at once. */
  readonly wake: Effect.Effect<void>
  /** The same, for a callback. */
  readonly wakeNow: () => void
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
  const state = {
    /** History may hold what has not been reported. */
    behind: true,
    /** An earlier broker may have left cards. */
    inherited: record.reported !== null,
    closed: false,
    away: false,
    interrupted: false,
    betweenTools: false,
    toolBegan: false,
    hasPlan: false,
    /** How many controls need to hear the thread. */
    listeners: 0,
    /** It had no topic when history was last read, so the turns that have ended since stay private. */
    wasUnattached: false,
    isPrivate: false,
  }

  /** Adds what only the server knows to a turn's end. */
  const complete = Effect.fnUntraced(function* (event: TurnFinished): Effect.fn.Return<TurnFinished> {
    if (state.hasPlan && event.outcome === "answered")
      yield* connection.report({ _tag: "FactsChanged", facts: { planTurn: event.turnId } })
    const note = yield* turnEnded(event.outcome === "interrupted")
    state.hasPlan = false
    return { ...event, note, ...(event.limit && { limit: { resetsAt: resetOf(shared?.limits()) } }) }
  })

  const markReported = (turnId: string | null): Effect.Effect<unknown> =>
    Effect.tap(repo.save({ ...record, reported: turnId }), () => (record.reported = turnId))
  const report = Effect.fnUntraced(function* (event: SessionEvent): Effect.fn.Return<void> {
    if (state.away) return
    // Outside the shared server, desk turns are read late, so they may be from before /mirror on.
    const isPrivate = (!shared || state.isPrivate) && askingRoutes(session).length === 0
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
  const follower = makeFollower(report, () => subagents().length > 0, markReported)
  const facts = shared && makeFacts(shared, report, modeOf)
  const requests = makeRequests(report, info.cwd)
  const deskNotes = makeDeskNotes(threadId)
  const recordWatch = makeRecordWatch(() => {
    if (isJoined() || session.route === null) return
    state.behind = true
    options.wakeNow()
  })
  const thread = { id: threadId, cwd: info.cwd, wake, ...follower }
  const push = makePush(thread, record.reported !== null)

  const caughtUp = Effect.suspend(() => {
    const latch = Effect.unsafeMakeLatch(state.closed || state.away)
    waiters.push(latch)
    return Effect.zipRight(wake, latch.await)
  })

  const listening = Effect.acquireRelease(
    Effect.sync(() => state.listeners++),
    () => Effect.suspend(() => (state.listeners--, wake)),
  )
  const { controls, turnEnded } = makeControls({
    ...thread,
    shared: shared && facts && { client: shared, facts },
    reader,
    subagents: () => subagents().length,
    isAsked: () => askingRoutes(session).length > 0,
    caughtUp,
    listen: Effect.map(Effect.zipRight(listening, caughtUp), () => isJoined()),
  })
  const showAtDesk = (_topic: string | undefined, notice?: string): Effect.Effect<void> =>
    Effect.suspend(() => (notice ? (deskNotes.add(notice), wake) : Effect.void))

  yield* repo.save(record)
  const port: Session = {
    batchSize: commandsAlone,
    deliver: push.deliver,
    answer: requests.answer,
    controls: { ...controls, ...(shared && { showAtDesk }) },
  }
  const connection: Connection = yield* link.connect(info, port)
  const { session } = connection
  let { route } = session

  const reportApproval = (settings: ThreadSettings): Effect.Effect<void> =>
    report({ _tag: "ApprovalChanged", autoApproves: autoApproves(settings, settings.sandboxPolicy) })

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
      if (from === threadId && status.type === "idle") deskNotes.becameIdle()
      return subscriptions?.note(from, status)
    }
    if (from !== threadId) return
    if (method === "thread/settings/updated") yield* reportApproval(params.threadSettings)
    yield* facts?.notified(message) ?? Effect.void
    if (record.reported === null) return
    // History may have run ahead of this.
    const turnId = "turn" in params ? params.turn.id : "turnId" in params ? params.turnId : undefined
    if (turnId !== undefined && turnId <= record.reported) return
    if ("item" in params) state.toolBegan = method === "item/started" && toolOf(params.item) !== undefined
    if (method === "item/completed" && toolOf(params.item)) state.betweenTools = true
    if (method === "item/completed" && params.item.type === "plan") state.hasPlan = true
    if (method === "item/completed") yield* Effect.forEach(editsIn(params.item), report)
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
    for (const turn of turns) {
      const isOver = stuck || state.closed || turn !== turns.at(-1) || !!turn.completedAt
      state.isPrivate = isOver && state.wasUnattached
      yield* follower.replay(turn, isOver)
    }
    Object.assign(state, { behind: false, isPrivate: false, wasUnattached: session.route === null })
  })

  /** Closes the cards of requests that were answered while no broker listened. */
  const closeInherited = (evenBackground: boolean): Effect.Effect<void> => {
    const isGone = (key: string, outlivesTurn: boolean): boolean =>
      key.startsWith(KEY_PREFIX) && !requests.keys().includes(key) && (evenBackground || !outlivesTurn)
    return link.closePrompts(info.id, isGone, "answered-at-desk")
  }

  const isNeeded = (): boolean => push.pending() || state.listeners > 0 || follower.running() !== undefined

  const subscribe = Effect.fnUntraced(function* (to: Subscriptions) {
    if (!isJoined() && (state.behind || isActive() || isNeeded())) {
      // A terminal that c3 only lists is left as it is.
      const isInUse = session.route !== null || isNeeded()
      const options = { closeIfAlone: isInUse && subagents().length === 0, saves: isInUse || isActive() }
      const result = yield* to.join(threadId, options)
      Object.assign(state, { behind: true, closed: result.is === "closed" })
      // Joining closes a thread that its terminal has left, and the server says so before it answers.
      yield* handleHeard
      if (result.is === "blank") yield* facts?.tellModel(result.thread.model) ?? Effect.void
      if (result.is === "joined") {
        if (state.closed) return yield* to.abandon(threadId)
        const settings = settingsOf(result.opened)
        recordWatch.start(result.opened.thread.path)
        yield* reportApproval(settings)
        if (facts)
          yield* Effect.zipRight(facts.note(settings), facts.recallContext(result.opened.thread.path))
        if (state.inherited && !to.waiting()) yield* closeInherited(false)
      }
    }
    // A subagent that has only just started refuses; the next step tries again.
    for (const id of subagents()) if (!isJoined(id)) yield* Effect.ignore(to.join(id))
  })

  const unsubscribe = Effect.fnUntraced(function* (from: Subscriptions) {
    for (const id of from.joined()) {
      if (from.active().includes(id) || (id === threadId && isNeeded())) continue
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
    const isIdle = !isActive() && !follower.running() && !push.pending()
    if (isIdle && follower.skippedPrompt()) yield* deskNotes.askAgain(client)
    else if (isIdle || state.toolBegan || subscriptions?.waiting())
      yield* deskNotes.write(client, isIdle ? now : undefined)
    state.toolBegan = false
    if (!deskNotes.isWriting(now)) yield* offer(client)
    if (subscriptions) yield* unsubscribe(subscriptions)

    if (state.inherited && replayIsOver(true, now)) {
      yield* closeInherited(true)
      state.inherited = false
    }
    const noCard = subscriptions?.waiting() === true && requests.keys().length === 0
    const isUnknown = dialogIsUnknown(noCard, now)
    yield* requests.noteUnknownDialog(isUnknown)
    return (
      state.inherited ||
      unexplained() ||
      (noCard && !isUnknown) ||
      (subscriptions?.active() ?? []).some((id) => !isJoined(id)) ||
      (shared ? push.pending() && !isActive() : push.pending() || askingRoutes(session).length > 0)
    )
  })

  /** Outside the shared server, following takes a process and polling. */
  const needsFollowing = (): boolean =>
    (shared !== undefined && info.interactive) ||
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
      Effect.tap((next) =>
        next === "ended" ? Effect.zipRight(recordWatch.stop, connection.end) : Effect.void,
      ),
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
      return Effect.zipRight(recordWatch.stop, connection.disconnect)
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
