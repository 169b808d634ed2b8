import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect } from "effect"
import { asListed, Inbox } from "../inbound/Inbox.ts"
import { Outbox } from "../outbound/Outbox.ts"
import { say } from "../ports/Content.ts"
import type { Route } from "../ports/Route.ts"
import { findByName } from "../routes/RouteLookup.ts"
import { Routes } from "../routes/Routes.ts"
import { Config } from "../runtime/Config.ts"
import { Endpoints } from "../runtime/Endpoints.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { Store } from "../store/Store.ts"
import { describeSession } from "../turns/Claims.ts"
import {
  GetStatus,
  ListQueues,
  Ping,
  type QueuedRow,
  ReadQueue,
  ReadUnsent,
  ReloadConfig,
  RestoreQueue,
} from "./Api.ts"
import { Status } from "./Status.ts"

export const serveCoreApi = Effect.gen(function* () {
  const { serve } = yield* Endpoints
  const { transaction } = yield* Store
  const status = yield* Status
  const config = yield* Config
  const routes = yield* Routes
  const sessions = yield* Sessions
  const inbox = yield* Inbox
  const outbox = yield* Outbox

  const chosen = (name: string | undefined): Effect.Effect<ReadonlyArray<Route>, Refusal> =>
    name === undefined
      ? Effect.sync(routes.all)
      : Effect.map(findByName(routes.all(), name), (route) => [route])

  yield* serve(GetStatus, () => status.read)
  yield* serve(ReloadConfig, () => Effect.as(config.reload, {}))

  yield* serve(
    Ping,
    Effect.fnUntraced(function* ({ pids }) {
      const own = pids.flatMap((pid) => sessions.all().filter(({ info }) => info.pid === pid))
      const session = own.find(({ route }) => route !== null) ?? own[0]
      if (!session)
        return yield* refuse("Run this from inside an agent's session, so that c3 can tell which one it is.")
      if (session.route === null)
        return yield* refuse("This session is not attached to a topic. Attach it first.")
      const content = say("📍 This session is here: ", ...describeSession(session.info))
      yield* outbox.post(session.route, content, { priority: "answer" })
      return { route: routes.get(session.route).name }
    }),
  )

  yield* serve(ListQueues, () =>
    Effect.map(inbox.tallies, (tallies) =>
      tallies.flatMap(({ route, ...tally }) =>
        tally.queued + tally.aside > 0 ? [{ id: route, name: routes.get(route).name, ...tally }] : [],
      ),
    ),
  )

  yield* serve(
    ReadQueue,
    Effect.fnUntraced(function* (request) {
      const rows: Array<QueuedRow> = []
      for (const route of yield* chosen(request.route))
        for (const state of ["aside", "queued"] as const)
          for (const row of yield* inbox.list(route.id, state))
            rows.push({
              route: route.name,
              state,
              storedAt: row.storedAt,
              possibleRepeat: row.possibleRepeat,
              message: asListed(row),
            })
      return rows
    }, transaction),
  )

  yield* serve(
    RestoreQueue,
    Effect.fnUntraced(function* (request) {
      let restored = 0
      for (const route of yield* chosen(request.route)) {
        const rows = yield* inbox.list(route.id, "aside")
        yield* inbox.setState(rows, "queued")
        restored += rows.length
      }
      return { restored }
    }, transaction),
  )

  yield* serve(
    ReadUnsent,
    Effect.fnUntraced(function* (request) {
      const ids = new Set((yield* chosen(request.route)).map(({ id }) => id))
      return (yield* outbox.unsent)
        .filter(({ route }) => ids.has(route))
        .map(({ route, failure, part }) => ({
          route: routes.get(route).name,
          failure,
          part: JSON.parse(part) as unknown,
        }))
    }),
  )
})
