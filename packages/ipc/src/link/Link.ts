// Implements `HostLink` on core's services.
import { Delivery } from "@c3/core/inbound/Delivery"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { pullPort } from "@c3/core/ports/HostDriver"
import { HostLink, type Pulling } from "@c3/core/ports/HostLink"
import type { SessionInfo } from "@c3/core/ports/Session"
import { askingRoutes, type Connection } from "@c3/core/ports/SessionState"
import { Prompts } from "@c3/core/prompts/Prompts"
import { Sessions } from "@c3/core/sessions/Sessions"
import { untilStored } from "@c3/core/store/StoreFaults"
import { Claims } from "@c3/core/turns/Claims"
import { attachAtDesk, detachAtDesk, statusAtDesk } from "@c3/core/turns/DeskAttach"
import { HostChangeNotices } from "@c3/core/turns/HostChangeNotices"
import { SessionHub } from "@c3/core/turns/SessionHub"
import { Effect, Layer, Predicate } from "effect"
import { makeDenialCards } from "./DenialCards.ts"
import { makeQueues } from "./Queues.ts"
import { makeTurnEnd } from "./TurnEnd.ts"

export const connectPulling = Effect.fnUntraced(function* (
  hub: SessionHub["Type"],
  info: SessionInfo,
  { reason = "this host takes no pushed messages", whyNot, conversation }: Pulling,
): Effect.fn.Return<Connection> {
  const connection = yield* hub.connect(info, pullPort(info.label, whyNot))
  yield* connection.report({ _tag: "ReachChanged", reach: { mode: "pull", reason } })
  if (conversation) yield* connection.report({ _tag: "Identified", conversation })
  return connection
})

export const linkLayer = Layer.scoped(
  HostLink,
  Effect.gen(function* () {
    const [hub, sessions, claims] = yield* Effect.all([SessionHub, Sessions, Claims])
    const [inbox, delivery, prompts, outbox] = yield* Effect.all([InboxRepo, Delivery, Prompts, Outbox])
    const services = yield* Effect.context<Effect.Effect.Context<ReturnType<typeof attachAtDesk>>>()
    return HostLink.of({
      connect: hub.connect,
      endIfAway: hub.endIfAway,
      connectPulling: (info, pulling) => connectPulling(hub, info, pulling),
      sessions: (host) => sessions.all().filter(({ info }) => info.host === host),
      hasTopic: (host, conversation) =>
        Effect.map(claims.recorded({ info: { host }, conversation }), Predicate.isNotUndefined),
      stepAside: (session) => untilStored(claims.stepAside(session)),
      claim: (session, route) => Effect.ignore(untilStored(claims.claim(session, route))),
      attachAtDesk: (session, words) => Effect.provide(attachAtDesk(session, words), services),
      detachAtDesk: (session) => Effect.provide(detachAtDesk(session), services),
      statusAtDesk: (session) => Effect.provide(statusAtDesk(session), services),
      unconfirmed: inbox.unconfirmed,
      passOffers: inbox.passOffers,
      release: ({ route }, token) => (route === null ? Effect.void : delivery.finish(route, token)),
      closePrompts: (owner, matches, closure) =>
        prompts.settle(owner, ({ key, options }) => matches(key, options.outlivesTurn ?? false), closure),
      tellWaiting: (session, text) =>
        Effect.forEach(new Set([...session.turn.followUp, ...askingRoutes(session)]), (route) =>
          untilStored(outbox.post(route, say(text), { priority: "answer" })),
        ),
      unreadable: (yield* HostChangeNotices).report,
      turnEnd: yield* makeTurnEnd,
      denials: yield* makeDenialCards,
      queues: yield* makeQueues,
    })
  }),
)
