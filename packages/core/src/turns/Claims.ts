// Who holds which route, and where a resumed conversation returns to.
import { shortPath } from "@c3/util/Folders"
import { count } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer, Schema } from "effect"
import { InboxRepo } from "../inbound/InboxRepo.ts"
import { Outbox } from "../outbound/Outbox.ts"
import { code, type Piece, say } from "../ports/Content.ts"
import type { RouteId } from "../ports/Route.ts"
import { SessionInfo } from "../ports/Session.ts"
import { isDeskTurn, type SessionState } from "../ports/SessionState.ts"
import type { PromptRow } from "../prompts/PromptRepo.ts"
import { Prompts } from "../prompts/Prompts.ts"
import { Routes } from "../routes/Routes.ts"
import { LAST_ATTACHED_AT, LAST_CWD } from "../routes/RouteSettings.ts"
import { Config, coreSection } from "../runtime/Config.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { OtherMachines } from "../sessions/OtherMachines.ts"
import { ReachEvent } from "../sessions/ReachState.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { attachHereButton, lastButton, terminalOf } from "../sessions/Terminals.ts"
import { ago } from "../store/Rows.ts"
import { Store } from "../store/Store.ts"
import { outsideTransaction } from "../store/Transaction.ts"
import { adoptResume, deleteResumes, findResumeRoute, hasResume, saveResume } from "./ResumeRepo.ts"

/** Who chose it: an operator in chat, the session itself, a conversation that returns, or c3. */
type ClaimedBy = "chat" | "desk" | "resume" | "auto"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** A session now holds this route. It runs under the lock on claims, so a listener must not wait for another claim. */
    readonly claimBegan: { readonly session: SessionState; readonly route: RouteId; readonly by: ClaimedBy }
    /** A session no longer holds this route: it left, ended, or was displaced by `successor`. */
    readonly claimEnded: {
      readonly session: SessionState
      readonly route: RouteId
      readonly successor?: SessionState | undefined
    }
  }
}

export const RESUME_WINDOW = Duration.days(30)

const REPLY_ONLY =
  "\nThis host does not report its final answer, so you see only what it chooses to send here."

const IN_MID_TURN = "\nIt is in the middle of a turn. Its answer will come here."

class RouteTaken extends Schema.TaggedError<RouteTaken>()("RouteTaken", { holder: SessionInfo }) {}

export const describeSession = ({ label, cwd }: SessionInfo): ReadonlyArray<Piece> => [
  `${label} in `,
  code(shortPath(cwd)),
]

interface ClaimOptions {
  /** The route is not greeted. */
  readonly quietly?: boolean | undefined
  readonly by?: ClaimedBy | undefined
}

/** A conversation, which need not be a session yet. */
type Resumable = Pick<SessionState, "conversation"> & { readonly info: Pick<SessionInfo, "host"> }

const make = Effect.gen(function* () {
  const { sql, transaction, afterCommit } = yield* Store
  const sessions = yield* Sessions
  const routes = yield* Routes
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const prompts = yield* Prompts
  const config = yield* Config
  const hooks = yield* Hooks
  const machines = yield* OtherMachines
  const lock = yield* Effect.makeSemaphore(1)
  const exclusively = <A, E, R>(change: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    outsideTransaction(lock.withPermits(1)(change))

  const changed = (route: RouteId): Effect.Effect<void> => afterCommit(hooks.emit("routeChanged", { route }))
  const ended = Effect.fnUntraced(function* (session: SessionState, successor?: SessionState) {
    const { route, info } = session
    if (route === null) return
    const now = yield* Clock.currentTimeMillis
    // A keyboard turn's prompt that is not posted yet must not turn up in a topic that its session has left.
    const isUnposted = (it: PromptRow): boolean =>
      it.route === route && it.card === undefined && it.options.postAt > now
    yield* afterCommit(prompts.settle(info.id, isUnposted, "cancelled"))
    yield* afterCommit(hooks.emit("claimEnded", { session, route, successor }))
    yield* changed(route)
  })
  const notice = (route: RouteId, ...pieces: ReadonlyArray<Piece>): Effect.Effect<unknown> =>
    outbox.post(route, say(...pieces), { priority: "notice" })

  const record = Effect.fnUntraced(function* ({ info, conversation }: SessionState, route: RouteId | null) {
    if (conversation === null || info.managed) return
    const usedAt = yield* Clock.currentTimeMillis
    yield* saveResume(sql, { host: info.host, conversation, route, cwd: info.cwd, usedAt })
  })

  const recorded = ({ info, conversation }: Resumable): Effect.Effect<RouteId | undefined> =>
    Effect.flatMap(ago(RESUME_WINDOW), (since) => findResumeRoute(sql, info.host, conversation, since))

  const vacate = (session: SessionState, returnTo: RouteId | null): Effect.Effect<void> =>
    Effect.zipRight(record(session, returnTo), sessions.save(session, { route: null }))
  const release = (session: SessionState, returnTo: RouteId | null): Effect.Effect<void> =>
    transaction(Effect.zipRight(vacate(session, returnTo), ended(session)))

  const take = Effect.fnUntraced(function* (
    session: SessionState,
    route: RouteId,
    by: ClaimedBy,
    quietly = false,
  ) {
    const holder = sessions.holder(route)
    if (holder) yield* vacate(holder, null)
    yield* sessions.save(session, { route })
    // Listeners come last, so that none finds the route without a holder and calls its messages held.
    if (holder) yield* ended(holder, session)
    yield* afterCommit(sessions.signal(session, ReachEvent.RetryDue()))
    yield* ended(session)
    yield* changed(route)
    yield* afterCommit(hooks.emit("claimBegan", { session, route, by }))
    if (session.info.managed) return
    yield* record(session, route)
    yield* routes.setSetting(route, LAST_CWD, session.info.cwd)
    yield* routes.setSetting(route, LAST_ATTACHED_AT, yield* Clock.currentTimeMillis)
    if (quietly) return
    const held = yield* inbox.countQueued(route)
    const terminal = by === "chat" && session.info.reportsAnswers && terminalOf(sessions, session)
    const greeting = say(
      `🔗 ${by === "resume" ? "Resumed" : "Attached"}: `,
      ...describeSession(session.info),
      terminal && session.working && session.running && isDeskTurn(session.running) ? IN_MID_TURN : "",
      held > 0 ? `\n${count(held, "held message")} waiting for it.` : "",
      session.info.reportsAnswers ? "" : REPLY_ONLY,
    )
    const buttons = terminal ? { buttons: [[lastButton("Show the last turn", terminal)]] } : {}
    // The person waits for this one, and it must come before the card or the answer that follows.
    const priority = by === "chat" ? "card" : "notice"
    yield* outbox.post(route, { ...greeting, ...buttons }, { priority, alert: false })
  }, transaction)

  const resume = Effect.fnUntraced(function* (session: SessionState) {
    if (!session.info.interactive || !config.read(coreSection).auto_attach_on_resume) return
    const route = yield* recorded(session)
    if (route === undefined || machines.holderOf(route) !== undefined) return
    const holder = sessions.holder(route)
    const formerSelf = holder?.port === undefined && holder?.conversation === session.conversation
    if (!holder || holder.info.managed || formerSelf) return yield* take(session, route, "resume")
    const why = " was resumed, but stays unattached, since another terminal is attached here now."
    const terminal = terminalOf(sessions, session)
    const buttons = terminal ? [[attachHereButton("Attach it instead", terminal, holder)]] : []
    yield* outbox.post(
      route,
      { ...say(...describeSession(session.info), why), buttons },
      { priority: "notice" },
    )
  })

  yield* hooks.on("housekeeping", () =>
    Effect.flatMap(ago(RESUME_WINDOW), (time) => deleteResumes(sql, time)),
  )

  return {
    /** Releases the session's old route. It displaces a managed session, or the one named by `evict`. */
    claim: Effect.fnUntraced(function* (
      session: SessionState,
      route: RouteId,
      evict?: string,
      { quietly = false, by = session.info.managed ? "auto" : "desk" }: ClaimOptions = {},
    ) {
      const holder = sessions.holder(route)
      if (holder === session || sessions.get(session.info.id) !== session) return
      const machine = machines.holderOf(route)
      if (machine !== undefined)
        return yield* new RouteTaken({ holder: { ...session.info, id: "", label: `c3 on ${machine}` } })
      const outranks = holder?.info.managed && !session.info.managed
      if (holder && holder.info.id !== evict && !outranks)
        return yield* new RouteTaken({ holder: holder.info })
      yield* take(session, route, by, quietly)
    }, exclusively),
    /** The conversation stays unattached when it is resumed. */
    detach: Effect.fnUntraced(
      function* (session: SessionState) {
        if (session.route !== null)
          yield* notice(session.route, "Detached: ", ...describeSession(session.info))
        yield* release(session, null)
      },
      transaction,
      exclusively,
    ),
    /** The person has turned to another conversation. This one returns to its route when it is resumed. */
    stepAside: Effect.fnUntraced(function* (session: SessionState) {
      if (session.route !== null) yield* release(session, session.route)
    }, exclusively),
    /** Forgets an ended session. Its conversation may return. */
    drop: Effect.fnUntraced(
      function* (session: SessionState) {
        if (session.route !== null) yield* record(session, session.route)
        yield* sessions.forget(session)
        yield* ended(session)
      },
      transaction,
      exclusively,
    ),
    identify: Effect.fnUntraced(function* (session: SessionState, conversation: string, switched: boolean) {
      if (session.conversation === conversation) return
      if (switched && session.conversation !== null && session.route !== null)
        yield* release(session, session.route)
      yield* sessions.save(session, { conversation })
      yield* adoptResume(sql, session.info.host, conversation)
      yield* session.route === null ? resume(session) : record(session, session.route)
    }, exclusively),
    /** The route that this session's conversation last held, if it did not leave it. */
    recorded,
    /** Whether its conversation has ever held a route. */
    wasAttached: ({ info, conversation }: SessionState) => hasResume(sql, info.host, conversation),
  }
})

export class Claims extends Context.Tag("c3/core/Claims")<Claims, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Claims, make)
}
