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

  const step = Effect.fnUntraced(function* (id: string): Effect.fn.Return<Next> {
    const candidate = fresh.get(id)
    if (!candidate) return "idle"
    const { session, since } = candidate
    const wait = since + Duration.toMillis(IDENTIFY_WAIT) - (yield* Clock.currentTimeMillis)
    if (session.conversation === null && wait > 0) return Duration.millis(wait)
    const home = homeOf(session)
    if (!home || (yield* belongsElsewhere(session, home)) || session.route !== null) {
      fresh.delete(id)
      return "idle"
    }
    // An agent that answers by itself is better than a terminal that cannot be woken, or one that was sent for.
    const hasAgent = autoStart.willStart(home.id)
    if (hasAgent ? !isPushable(session) : autoStart.expectsSession(home.id)) return "idle"
    if (!occupantOf(sessions, home.id))
      if (yield* Effect.isSuccess(claims.claim(session, home.id, undefined, { by: "auto" }))) return "idle"
    if (!candidate.foundTaken)
      yield* display.tell(session, `Not attached: "${preview(home.name)}", this folder's topic, is in use.`)
    candidate.foundTaken = true
    return "idle"
  })
  const workers = yield* makeWorkers("The home topic of session", step, (session) => ({ session }))

  const wakeFor = ({ route }: SessionState): Effect.Effect<void> => {
    if (route === null || fresh.size === 0) return Effect.void
    const waiting = [...fresh].filter(
      ([, { session }]) => routes.setting(route, HOME_OF) === session.info.cwd,
    )
    return workers.wakeAll(Effect.succeed(waiting.map(([id]) => id)))
  }

  const arrive = Effect.fnUntraced(function* (session: SessionState) {
    if (!known.has(session) && isTerminal(session) && session.route === null && homeOf(session))
      fresh.set(session.info.id, { session, since: yield* Clock.currentTimeMillis, foundTaken: false })
    known.add(session)
    if (fresh.has(session.info.id)) yield* workers.wake(session.info.id)
  })

  yield* hooks.on("sessionEvent", ({ session, event: { _tag } }) => {
    if (_tag === "ReachChanged" || _tag === "Identified") return arrive(session)
    return _tag === "TurnFinished" && session.info.managed ? wakeFor(session) : Effect.void
  })
  yield* hooks.on("claimBegan", ({ session }) =>
    Effect.sync(() => void (known.add(session), fresh.delete(session.info.id))),
  )
  yield* hooks.on("deskUsed", ({ session: { info } }) =>
    Effect.sync(() => void (fresh.get(info.id)?.foundTaken && fresh.delete(info.id))),
  )
  yield* hooks.on("sessionEnded", ({ session }) =>
    Effect.suspend(() => (fresh.delete(session.info.id), wakeFor(session))),
  )
})
