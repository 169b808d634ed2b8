// Follows the dialogs that sessions wait on, and decides whether, where and when each becomes a card.
import { preview } from "@c3/util/Text"
import { Clock, Duration, Effect } from "effect"
import { InboxRepo } from "../inbound/InboxRepo.ts"
import { Outbox } from "../outbound/Outbox.ts"
import { bold, say } from "../ports/Content.ts"
import { type Closure, KEYBOARD_DELAY, MAX_OPEN_PER_OWNER, type Verdict } from "../ports/Prompt.ts"
import type { RouteId } from "../ports/Route.ts"
import type { SessionEvent } from "../ports/Session.ts"
import { askingRoutes, type SessionState } from "../ports/SessionState.ts"
import { CallJudge } from "../prompts/CallJudge.ts"
import { FOR_TURN } from "../prompts/CardButtons.ts"
import { Prompts } from "../prompts/Prompts.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { awayRoute } from "../sessions/Audience.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { untilStored } from "../store/StoreFaults.ts"
import { Turns } from "./Turns.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** Its `waitingSince` has been set or cleared. */
    readonly waitingChanged: { readonly session: SessionState }
  }
}

type Opened = Extract<SessionEvent, { _tag: "PromptOpened" }>
type AtDesk = Extract<SessionEvent, { _tag: "WaitingAtDesk" }>

interface Waits {
  /** By key. */
  readonly prompts: Map<string, Opened>
  /** The keys of those that wait for the session to be attached. */
  readonly withoutRoute: Set<string>
  /** The dialog that it shows, if that cannot be a card. */
  atDesk?: AtDesk | undefined
}

/** The longest that a card may keep the host's own dialog hidden. */
const HIDDEN_DIALOG_LIMIT = Duration.minutes(10)

export const makePromptRelay = Effect.gen(function* () {
  const prompts = yield* Prompts
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const sessions = yield* Sessions
  const turns = yield* Turns
  const hooks = yield* Hooks
  const { judge } = yield* CallJudge
  const all = new WeakMap<SessionState, Waits>()

  const update = Effect.fnUntraced(function* (session: SessionState, change: (waits: Waits) => unknown) {
    const waits: Waits = all.get(session) ?? { prompts: new Map(), withoutRoute: new Set() }
    all.set(session, waits)
    change(waits)
    for (const key of waits.withoutRoute) if (!waits.prompts.has(key)) waits.withoutRoute.delete(key)
    const isWaiting = waits.prompts.size > 0 || waits.atDesk !== undefined
    if (isWaiting === (session.waitingSince !== undefined)) return
    yield* sessions.note(session, { waitingSince: isWaiting ? yield* Clock.currentTimeMillis : undefined })
    yield* hooks.emit("waitingChanged", { session })
  })
  const forget = (session: SessionState, key: string): Effect.Effect<void> =>
    update(session, (waits) => waits.prompts.delete(key))

  const answer = (session: SessionState, key: string, verdict?: Verdict): Effect.Effect<boolean> =>
    Effect.suspend(() => session.port?.answer(key, verdict) ?? Effect.succeed(false))

  const tellAtDesk = (route: RouteId, session: SessionState, what: string): Effect.Effect<unknown> =>
    outbox.post(route, say(`🖥 ${session.info.label} is waiting at the desk: `, bold(preview(what, 200))), {
      priority: "notice",
      alert: askingRoutes(session).length > 0,
    })

  /** The request with any warning, and the turn that "Allow this turn" would cover if the call is routine. */
  const judged = Effect.fnUntraced(function* (session: SessionState, { request, use }: Opened) {
    const { info, running, turn } = session
    if (request.kind !== "permission" || !use) return { request, turn: undefined }
    const { isRoutine, warning } = judge(use, info.cwd)
    // What is dangerous needs a tap each time, whatever the host offers.
    if (warning)
      return {
        request: { ...request, warning: request.warning ?? warning, always: undefined },
        turn: undefined,
      }
    // A member's words must never reach a turn that runs tools without asking. A model may act before their receipt.
    const offered = yield* inbox.offeredTo(info.id)
    const heardMember = turn.heardMember || offered.some(({ message }) => message.sender.role === "member")
    const isCoverable = isRoutine && !request.warning && info.reportsAnswers && !heardMember
    return { request, turn: isCoverable ? running?.id : undefined }
  })

  const receiverFor = (session: SessionState, { key, request }: Opened, route: RouteId) =>
    Effect.fnUntraced(function* (outcome: Verdict | Closure) {
      if (typeof outcome !== "string") {
        // Whoever answers from chat has left the desk, and wants to hear how the turn goes on.
        const isOwn = session.route === route || awayRoute(session) === route
        if (isOwn && askingRoutes(session).length === 0) yield* turns.adopt(session, route)
        const taken = yield* answer(session, key, outcome)
        return yield* Effect.as(taken ? forget(session, key) : Effect.void, taken)
      }
      const waits = all.get(session)
      const hasLeft = session.route !== route && session.info.reportsTo === undefined
      if (outcome === "cancelled" && hasLeft && waits?.prompts.has(key))
        return yield* Effect.as(
          update(session, () => waits.withoutRoute.add(key)),
          true,
        )
      const what = request.kind === "permission" ? `permission for ${request.tool}` : "an answer"
      if (outcome === "expired") yield* tellAtDesk(route, session, what)
      else yield* forget(session, key)
      return yield* answer(session, key)
    })

  /** `renewal` is set for a dialog that was open before the session was attached. */
  const show = Effect.fnUntraced(function* (session: SessionState, event: Opened, renewal?: "now" | "later") {
    const { key, hidesDialog, outlivesTurn } = event
    const { info: from } = session
    const { request, turn } = yield* judged(session, event)
    if (turn !== undefined && (yield* prompts.isCovered(from.id, key, turn)))
      return yield* Effect.zipRight(answer(session, key, FOR_TURN), forget(session, key))

    yield* turns.flush(session)
    const asking =
      askingRoutes(session).at(-1) ??
      from.reportsTo ??
      (outlivesTurn || hidesDialog ? session.turn.followUp.at(-1) : undefined) ??
      awayRoute(session)
    const route = asking ?? session.route
    const isFull = (all.get(session)?.withoutRoute.size ?? 0) >= MAX_OPEN_PER_OWNER
    if (!from.interactive || (hidesDialog && asking === undefined) || (route === null && isFull))
      return yield* Effect.asVoid(answer(session, key))
    yield* update(session, (waits) => {
      waits.prompts.set(key, event)
      waits.withoutRoute[route === null ? "add" : "delete"](key)
    })
    if (route === null) return

    const postAfter = asking === undefined && renewal !== "now" ? KEYBOARD_DELAY : undefined
    const expiresAfter = hidesDialog ? HIDDEN_DIALOG_LIMIT : undefined
    const isRenewed = renewal !== undefined
    // In a place that is not its own, a card must say whose it is.
    const subject = from.subject ?? (route === session.route || from.managed ? undefined : from.label)
    yield* prompts.open(
      {
        owner: from.id,
        key,
        route,
        request,
        from: { subject, cwd: from.cwd },
        outlivesTurn,
        postAfter,
        expiresAfter,
        turn,
        isRenewed,
      },
      receiverFor(session, event, route),
    )
  })

  const showKept = Effect.fnUntraced(function* (session: SessionState, when: "now" | "later") {
    const waits = all.get(session)
    for (const event of waits?.prompts.values() ?? [])
      if (waits?.withoutRoute.has(event.key)) yield* untilStored(show(session, event, when))
  })
  yield* hooks.on("claimBegan", ({ session, by }) => showKept(session, by === "chat" ? "now" : "later"))
  yield* hooks.on("awayChanged", ({ session }) =>
    awayRoute(session) === undefined
      ? Effect.void
      : Effect.zipRight(prompts.postNow(session.info.id), showKept(session, "now")),
  )

  return {
    opened: (session: SessionState, event: Opened) => show(session, event),
    settled: (session: SessionState, key: string, closure: Closure) =>
      Effect.zipRight(
        forget(session, key),
        prompts.settle(session.info.id, (it) => it.key === key, closure),
      ),
    turnEnded: (session: SessionState) =>
      Effect.zipRight(
        update(session, (waits) => {
          if (!waits.atDesk?.outlivesTurn) waits.atDesk = undefined
          for (const [key, { outlivesTurn }] of waits.prompts) if (!outlivesTurn) waits.prompts.delete(key)
        }),
        prompts.settle(session.info.id, ({ options }) => !options.outlivesTurn, "cancelled"),
      ),
    /** A driver reports its open dialogs again when it connects. */
    forgetAll: (session: SessionState) =>
      update(session, (waits) => {
        waits.atDesk = undefined
        waits.prompts.clear()
      }),
    waitingAtDesk: Effect.fnUntraced(function* (session: SessionState, event: AtDesk) {
      if (!session.info.interactive) return
      yield* update(session, (waits) => (waits.atDesk = event))
      const route = askingRoutes(session).at(-1) ?? session.route
      if (route !== null) yield* tellAtDesk(route, session, event.what)
    }),
    waitEnded: (session: SessionState) => update(session, (waits) => (waits.atDesk = undefined)),
  }
})
