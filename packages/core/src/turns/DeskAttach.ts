// What a person's own attach, detach and status commands do at the desk, with no model turn.
import { count } from "@c3/util/Text"
import { Effect } from "effect"
import { InboxRepo } from "../inbound/InboxRepo.ts"
import { Channels } from "../outbound/Channels.ts"
import type { Route } from "../ports/Route.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { Routes, sameName } from "../routes/Routes.ts"
import { HOME_OF } from "../routes/RouteSettings.ts"
import { OtherMachines } from "../sessions/OtherMachines.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { folderName } from "../sessions/Terminals.ts"
import { askToMove, Attach } from "./Attach.ts"
import { Claims } from "./Claims.ts"
import { createProjectTopic, defaultGroup, projectTopics } from "./ProjectTopics.ts"

const nameOf = ({ kind, name }: Route): string => (kind === "dm" ? "your direct chat" : `"${name}"`)

const describeAttached = Effect.fnUntraced(function* (route: Route) {
  const held = yield* (yield* InboxRepo).countQueued(route.id)
  const problem = (yield* Channels).whyUnreachable(route)
  return [`Attached to ${nameOf(route)}.`, held > 0 && `${count(held, "message")} waiting.`, problem]
    .filter(Boolean)
    .join(" ")
})

/** Undefined when only an operator's tap can move the route. */
const take = Effect.fnUntraced(function* (session: SessionState, route: Route) {
  yield* (yield* OtherMachines).acquire(route.id)
  const holder = (yield* Sessions).holder(route.id)
  const rival = holder === session || holder?.info.managed ? undefined : holder
  const mayMove = rival ? yield* askToMove(session, rival, route) : true
  if (mayMove === undefined) return undefined
  if (!mayMove) return `The other terminal keeps ${nameOf(route)}.`
  yield* (yield* Claims).claim(session, route.id, rival?.info.id)
  const note = yield* (yield* Channels).of(route).welcome ?? Effect.succeed(undefined)
  return [yield* describeAttached(route), note].filter(Boolean).join("\n")
})

/** The one route that a bare "attach" can mean, if there is only one. */
const plainChoice = Effect.fnUntraced(function* (session: SessionState) {
  const [routes, attach, channels] = yield* Effect.all([Routes, Attach, Channels])
  const { cwd } = session.info
  const own = session.route ?? (yield* (yield* Claims).recorded(session))
  if (own !== undefined && routes.get(own).unreachable === null) return routes.get(own)
  const home = routes.all().find((it) => it.unreachable === null && routes.setting(it.id, HOME_OF) === cwd)
  if (home) return home
  const groups = yield* attach.groups
  const [only, ...others] = projectTopics(routes, groups, cwd)
  if (only) return others.length === 0 ? only : undefined
  const group = defaultGroup(groups)
  return yield* group ? createProjectTopic(group, cwd) : channels.operatorRoute()
})

/** Returns the sentence to show, or undefined to leave it to the model, for which choices and refusals are worded. */
export const attachAtDesk = Effect.fnUntraced(
  function* (session: SessionState, words: string) {
    const attach = yield* Attach
    if (words.trim() === "") {
      const route = yield* attach.oneCreation(plainChoice(session))
      return route && (yield* take(session, route))
    }
    let result = yield* attach.attach(session, { expr: words }, "desk")
    if (result.kind === "create" && sameName(result.name, folderName(session.info.cwd)))
      result = yield* attach.attach(session, { name: result.name, group: result.group, create: true }, "desk")
    if (result.kind === "force_steal") return yield* take(session, result.route)
    if (result.kind !== "attached") return undefined
    return [yield* describeAttached(result.route), result.note].filter(Boolean).join("\n")
  },
  Effect.orElseSucceed(() => undefined),
)

export const detachAtDesk = Effect.fnUntraced(function* (session: SessionState) {
  const { route } = session
  yield* (yield* Claims).detach(session)
  return route === null
    ? "This terminal was not attached."
    : `Detached from ${nameOf((yield* Routes).get(route))}. Messages sent there are held.`
})

export const statusAtDesk = Effect.fnUntraced(function* ({ route, state }: SessionState) {
  if (route === null) return "Not attached. On your phone, /attach offers this terminal."
  const attached = yield* describeAttached((yield* Routes).get(route))
  return state._tag === "PullOnly" || state._tag === "BackingOff"
    ? `${attached} Messages do not arrive by themselves: ${state.reason}.`
    : attached
})
