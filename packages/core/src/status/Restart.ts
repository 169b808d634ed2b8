// `/restart`, and the drain before a restart.
import { refuse } from "@c3/util/Refusal"
import { Duration, Effect, Schedule } from "effect"
import { Delivery } from "../inbound/Delivery.ts"
import { Intake } from "../inbound/Intake.ts"
import { Outbox } from "../outbound/Outbox.ts"
import { say } from "../ports/Content.ts"
import { RouteId } from "../ports/Route.ts"
import { askingRoutes, type SessionState } from "../ports/SessionState.ts"
import { Prompts } from "../prompts/Prompts.ts"
import { requireAlone } from "../runtime/Commands.ts"
import { Config, coreSection } from "../runtime/Config.ts"
import { type RestartBlocker, Lifecycle } from "../runtime/Lifecycle.ts"
import { chatCommand } from "../runtime/Operation.ts"
import { VERSION } from "../runtime/Version.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { Store } from "../store/Store.ts"
import { Turns } from "../turns/Turns.ts"

const drainPoll = Schedule.spaced("100 millis")
/** Both survive a restart anyway. Finishing them only spares a message marked as a possible repeat. */
const PUSH_GRACE = Duration.seconds(1)
const SEND_GRACE = Duration.seconds(1)
const NOTICE_GRACE = Duration.seconds(5)
const ASKED_FROM = "restart:route"

/** Waits for work that cannot survive a restart, then cancels what is left and says so on its route. */
export const drain = Effect.gen(function* () {
  const lifecycle = yield* Lifecycle
  const sessions = yield* Sessions
  const prompts = yield* Prompts
  const turns = yield* Turns
  const outbox = yield* Outbox

  // An attached session's turn and prompts live in its host, and go on.
  const blockerFor = (session: SessionState): RestartBlocker => {
    const { id, label, managed, reportsTo } = session.info
    return {
      route: askingRoutes(session).at(-1) ?? reportsTo ?? session.route,
      what: managed
        ? `the turn that ${label} was working on`
        : `a card. ${label} may still be waiting at the desk`,
      cancel: Effect.zipRight(
        prompts.settle(id, () => true, "cancelled"),
        // The notice below is this turn's end, so the session's own end must not announce it again.
        managed ? turns.cutOff(session, true) : Effect.void,
      ),
    }
  }
  const blockers = Effect.map(prompts.waiting, (waiting) => {
    const blocks = ({ info, working }: SessionState) =>
      (info.managed && working) || (info.forgetsPrompts && waiting.some(({ owner }) => owner === info.id))
    return [...lifecycle.blockers(), ...sessions.all().filter(blocks).map(blockerFor)]
  })

  const unblocked = Effect.repeat(blockers, { schedule: drainPoll, until: (work) => work.length === 0 })
  const limit = Duration.seconds((yield* Config).read(coreSection).restart_drain_seconds)
  const pushes = Effect.timeoutOption((yield* Delivery).idle, PUSH_GRACE)
  const work = Effect.timeoutOption(Effect.zipRight((yield* Intake).idle, unblocked), limit)
  yield* Effect.all([pushes, work], { concurrency: 2 })
  const left = yield* blockers
  for (const { route, what, cancel } of left) {
    yield* cancel ?? Effect.void
    if (route !== null)
      yield* outbox.post(route, say(`⚠️ c3 restarted, which cancelled ${what}.`), { priority: "answer" })
  }
  if (left.length > 0) yield* Effect.timeoutOption(outbox.idle, NOTICE_GRACE)
})

/** The last step of any orderly exit. */
export const close = Effect.gen(function* () {
  yield* (yield* Lifecycle).close
  yield* Effect.timeoutOption((yield* Outbox).idle, SEND_GRACE)
}).pipe(Effect.interruptible)

export const restart = chatCommand({
  name: "restart",
  section: "broker",
  summary: "Restart the broker",
  details: "Sessions keep their topics. It first waits up to a minute for work that would be cut off.",
  run: Effect.fnUntraced(function* (invocation) {
    // Whoever mistypes an agent's name does not mean the whole broker.
    yield* requireAlone("restart", invocation)
    const [store, lifecycle] = yield* Effect.all([Store, Lifecycle])
    // This command is not confirmed to the channel then, so it would come again after each restart.
    if (store.inMemory)
      return yield* refuse("c3 restarts or recovers by itself once its database works. See /status.")
    yield* lifecycle.canRestart
    yield* store.set(ASKED_FROM, String(invocation.route.id))
    yield* lifecycle.requestRestart
    return say("🔄 Restarting.")
  }),
})

/** Tells the route that sent /restart that the broker is back. */
export const announceRestart = Effect.gen(function* () {
  const [store, outbox] = yield* Effect.all([Store, Outbox])
  const route = yield* store.get(ASKED_FROM)
  if (!route) return
  const notice = outbox.post(RouteId.make(Number(route)), say(`✅ c3 ${VERSION} is back.`), {
    priority: "notice",
  })
  yield* store.transaction(Effect.zipRight(notice, store.remove(ASKED_FROM)))
})
