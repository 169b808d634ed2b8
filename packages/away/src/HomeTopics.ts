// Attaches a fresh terminal to the topic that `/attach auto` has made the home of its folder.
import type { Route } from "@c3/core/ports/Route"
import { isPushable, type SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { HOME_OF } from "@c3/core/routes/RouteSettings"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { AutoStart } from "@c3/core/sessions/AutoStart"
import { Sessions } from "@c3/core/sessions/Sessions"
import { isTerminal, occupantOf } from "@c3/core/sessions/Terminals"
import { Claims } from "@c3/core/turns/Claims"
import { preview } from "@c3/util/Text"
import { Clock, Duration, Effect } from "effect"
import { DeskDisplay } from "./DeskDisplay.ts"

/** A resumed conversation may belong elsewhere, so a terminal has this long to say which one it shows. */
const IDENTIFY_WAIT = Duration.seconds(2)

/** A terminal is fresh from its start until it is attached, or is used while its home is taken. */
interface Fresh {
  readonly session: SessionState
  readonly since: number
  foundTaken: boolean
}

export const watchHomeTopics = Effect.gen(function* () {
  const [routes, sessions, claims, hooks] = yield* Effect.all([Routes, Sessions, Claims, Hooks])
  const [autoStart, display] = yield* Effect.all([AutoStart, DeskDisplay])
  // Those that the last broker knew have had their chance, and may have detached on purpose.
  const known = new WeakSet<SessionState>(sessions.all())
  const fresh = new Map<string, Fresh>()

  const homeOf = ({ info }: SessionState): Route | undefined =>
    routes
      .all()
      .find(({ id, unreachable }) => unreachable === null && routes.setting(id, HOME_OF) === info.cwd)

  /** Its conversation has left a topic, or has another one to return to. */
  const belongsElsewhere = Effect.fnUntraced(function* (session: SessionState, home: Route) {
    return (yield* claims.wasAttached(session)) && (yield* claims.recorded(session)) !== home.id
  })

  const offerHome = Effect.fnUntraced(function* (candidate: Fresh) {
    const { session } = candidate
    const home = homeOf(session)
    if (!home || (yield* belongsElsewhere(session, home)) || session.route !== null)
      return void fresh.delete(session.info.id)
    // An agent that answers by itself is better than a terminal that cannot be woken.
    if (autoStart.willStart(home.id) && !isPushable(session)) return
    const isPromised = autoStart.expectsSession(home.id) && !autoStart.willStart(home.id)
    const isFree = !isPromised && !occupantOf(sessions, home.id)
    if (isFree && (yield* Effect.isSuccess(claims.claim(session, home.id, undefined, { by: "auto" })))) return
    if (!candidate.foundTaken && !isPromised)
      yield* display.tell(session, `Not attached: "${preview(home.name)}", this folder's topic, is in use.`)
    candidate.foundTaken = true
  })

  /** A folder's terminals are served in the order in which they started. */
  const step = Effect.fnUntraced(function* (folder: string): Effect.fn.Return<Next> {
    for (const candidate of [...fresh.values()].filter(({ session }) => session.info.cwd === folder)) {
      const wait = candidate.since + Duration.toMillis(IDENTIFY_WAIT) - (yield* Clock.currentTimeMillis)
      if (candidate.session.conversation === null && wait > 0) return Duration.millis(wait)
      if (candidate.session.port) yield* offerHome(candidate)
    }
    return "idle"
  })
  const workers = yield* makeWorkers("The home topic of", step)

  const wakeFor = ({ route }: SessionState): Effect.Effect<void> => {
    const folder = route === null || fresh.size === 0 ? undefined : routes.setting(route, HOME_OF)
    return folder === undefined ? Effect.void : workers.wake(folder)
  }

  const arrive = Effect.fnUntraced(function* (session: SessionState) {
    if (!known.has(session) && isTerminal(session) && session.route === null && homeOf(session))
      fresh.set(session.info.id, { session, since: yield* Clock.currentTimeMillis, foundTaken: false })
    known.add(session)
    if (fresh.has(session.info.id)) yield* workers.wake(session.info.cwd)
  })

  yield* hooks.on("sessionEvent", ({ session, event: { _tag } }) => {
    if (_tag === "ReachChanged" || _tag === "Identified") return arrive(session)
    return _tag === "TurnFinished" && session.info.managed ? wakeFor(session) : Effect.void
  })
  yield* hooks.on("claimBegan", ({ session }) =>
    Effect.sync(() => void (known.add(session), fresh.delete(session.info.id))),
  )
  yield* hooks.on("deskUsed", ({ session: { info } }) =>
    fresh.get(info.id)?.foundTaken ? Effect.sync(() => void fresh.delete(info.id)) : Effect.void,
  )
  yield* hooks.on("sessionEnded", ({ session }) =>
    Effect.suspend(() => (fresh.delete(session.info.id), wakeFor(session))),
  )
})
