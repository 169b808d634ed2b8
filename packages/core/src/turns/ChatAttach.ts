// Attaches a terminal because an operator asked for it in chat.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Either, Option } from "effect"
import type { Route } from "../ports/Route.ts"
import type { SessionState } from "../ports/SessionState.ts"
import { Routes } from "../routes/Routes.ts"
import { OtherMachines } from "../sessions/OtherMachines.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { occupantOf } from "../sessions/Terminals.ts"
import { Attach } from "./Attach.ts"
import { Claims } from "./Claims.ts"
import { createProjectTopic, defaultGroup, projectTopics } from "./ProjectTopics.ts"

export const TERMINAL_CLOSED = "That terminal has closed. Send /attach to see the open ones."

/** A desk turn that is running answers there. It displaces only an agent, or the session that is `replaced`. */
export const attachTerminal = Effect.fnUntraced(function* (
  session: SessionState,
  route: Route,
  replaced?: SessionState,
): Effect.fn.Return<void, Refusal, Claims | OtherMachines> {
  yield* (yield* OtherMachines).acquire(route.id)
  yield* Effect.mapError(
    (yield* Claims).claim(session, route.id, replaced?.info.id, { by: "chat" }),
    ({ holder }) =>
      refuse(
        `${holder.label} is attached to ${route.name} now, so nothing changed. Send /attach there to replace it.`,
      ),
  )
  if (session.route !== route.id) return yield* refuse(TERMINAL_CLOSED)
})

/** The groups in which a request from this route finds or makes a project's topic. */
export const groupsFor = Effect.fnUntraced(function* (from: Route) {
  const all = (yield* (yield* Attach).groups).filter(({ channel }) => channel.name === from.channel)
  return from.kind === "dm" ? all : all.filter(({ chat }) => chat === from.chat)
})

/**
 * Attaches it to a free topic of its project, made if need be, and displaces nobody. Where no topic can be made it
 * takes `from` itself, and `whyNoTopic` says why.
 */
export const attachToProject = Effect.fnUntraced(function* (session: SessionState, from: Route) {
  const [routes, sessions, attach, machines] = yield* Effect.all([Routes, Sessions, Attach, OtherMachines])
  const { cwd } = session.info
  const isFree = ({ id }: Route): boolean =>
    machines.holderOf(id) === undefined && (occupantOf(sessions, id) ?? session) === session
  const groups = yield* groupsFor(from)
  const group = defaultGroup(groups)
  return yield* attach.oneCreation(
    Effect.gen(function* () {
      if (sessions.get(session.info.id) !== session) return yield* refuse(TERMINAL_CLOSED)
      const own = projectTopics(routes, groups, cwd)
      const fromOtherMachine = Effect.findFirst(own, ({ id }) =>
        machines.holderOf(id) === undefined
          ? Effect.succeed(false)
          : Effect.isSuccess(machines.acquire(id, true)),
      )
      const known =
        own.find(({ id }) => id === session.route) ??
        own.find(isFree) ??
        Option.getOrUndefined(yield* fromOtherMachine)
      const topic = known
        ? Either.right(known)
        : group && (yield* Effect.either(createProjectTopic(group, cwd)))
      const whyNoTopic = topic && Either.isLeft(topic) ? topic.left.message : undefined
      const route = topic && Either.isRight(topic) ? topic.right : from
      if (route === from && (occupantOf(sessions, from.id) ?? session) !== session)
        return yield* refuse(
          `It cannot have a topic of its own. ${whyNoTopic ?? "This chat has no topics."}\nTo use it here in place of the other session, send: /attach here`,
        )
      yield* attachTerminal(session, route)
      return { route, whyNoTopic }
    }),
  )
})
