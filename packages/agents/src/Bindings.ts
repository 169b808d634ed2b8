// Which agent answers in each route and on which conversation, and what terminals have open or have left there.
import type { RouteId } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { routeSetting } from "@c3/core/routes/RouteSettings"
import { commandButton } from "@c3/core/runtime/Commands"
import { Hooks } from "@c3/core/runtime/Hooks"
import { AutoStart, type StartOption } from "@c3/core/sessions/AutoStart"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Store } from "@c3/core/store/Store"
import { followLinks } from "@c3/util/Folders"
import { isAlive } from "@c3/util/Processes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Layer, Schema } from "effect"
import { basename } from "node:path"
import { type Agent, Agents, suggestName } from "./Agents.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** Another agent, or none, answers in the route now. */
    readonly bindingChanged: { readonly route: RouteId }
  }
}

const { optional } = Schema

const Saved = Schema.Struct({
  conversation: Schema.String,
  /** The next session starts from a copy of it. */
  fork: optional(Schema.Boolean),
})
type Saved = typeof Saved.Type

/** A conversation that held a route from a terminal. */
const DeskConversation = Schema.Struct({
  host: Schema.String,
  conversation: Schema.String,
  cwd: Schema.String,
  /** It is newer than the conversation of the route's agent, so it goes on in that one's place. */
  isLatest: optional(Schema.Boolean),
})

/** Short enough for a button. Ids that start with a time differ at their end. */
export const versionOf = (conversation: string): string => conversation.slice(-12)

/** For when the person chooses who or what answers next. `/wake` still continues the terminal's conversation. */
export const passOverDesk = ({ desk }: Binding): Binding => ({
  desk: desk && { ...desk, isLatest: undefined },
})

/** What a route remembers of managed agents. */
const Binding = Schema.Struct({
  /** The agent of `/bind`. */
  bound: optional(Schema.String),
  /** The agent that carries on a terminal's conversation, until a terminal takes the route again. */
  woken: optional(Schema.String),
  /** Each agent's conversation in this route. */
  saved: optional(Schema.Record({ key: Schema.String, value: Schema.UndefinedOr(Saved) })),
  /** What `/wake` would continue. */
  desk: optional(DeskConversation),
  wakesItself: optional(Schema.Boolean),
  /** The `c3 resume` process that has the conversation open. */
  lentTo: optional(Schema.Number),
  /** A usage limit has been announced, and holds work until then. */
  limitedUntil: optional(Schema.Number),
})
type Binding = typeof Binding.Type

const BINDING = routeSetting("agents", Schema.parseJson(Binding), {})

const make = Effect.gen(function* () {
  const routes = yield* Routes
  const sessions = yield* Sessions
  const agents = yield* Agents
  const hooks = yield* Hooks
  const autoStart = yield* AutoStart
  const { transaction, afterCommit } = yield* Store
  const exclusively = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const read = (route: RouteId): Binding => routes.setting(route, BINDING)
  const change = (route: RouteId, apply: (binding: Binding) => Binding): Effect.Effect<void> =>
    Effect.suspend(() => {
      const before = read(route)
      const changed = { ...before, ...apply(before) }
      const isSameAgent = changed.bound === before.bound && changed.woken === before.woken
      const announce = isSameAgent ? Effect.void : hooks.emit("bindingChanged", { route })
      const tell = Effect.zipRight(publish(route), announce)
      return Effect.zipRight(routes.setSetting(route, BINDING, changed), afterCommit(tell))
    }).pipe(transaction, exclusively)
  const agentAt = (route: RouteId): Agent | undefined => {
    const { woken, bound } = read(route)
    return agents.find(woken ?? bound ?? "")
  }
  const savedBy = (route: RouteId, agent: string): Saved | undefined =>
    new Map(Object.entries(read(route).saved ?? {})).get(agent)
  const savedAt = (route: RouteId): Saved | undefined => savedBy(route, agentAt(route)?.name ?? "")
  const save = (route: RouteId, agent: string, saved: Saved | undefined): Effect.Effect<void> =>
    change(route, (binding) => ({
      ...passOverDesk(binding),
      saved: { ...binding.saved, [agent]: saved },
    }))
  const forgetConversations = (agent: string): Effect.Effect<unknown> =>
    Effect.forEach(
      routes.all().filter(({ id }) => savedBy(id, agent)),
      ({ id }) => save(id, agent, undefined),
    )

  /** Tells core how a session can start here. */
  const publish = (route: RouteId): Effect.Effect<void> =>
    Effect.sync(() => {
      const { desk, wakesItself, lentTo } = read(route)
      const saved = savedAt(route)
      const options: Array<StartOption> = []
      if (agentAt(route))
        options.push({
          automatic: true,
          conversation: saved?.fork ? undefined : saved?.conversation,
          lentTo,
        })
      if (desk) {
        const { conversation, isLatest = false } = desk
        const shows = { subject: `desk:${route}`, version: versionOf(conversation) }
        const button = commandButton("▶️ Continue here", "/wake", shows)
        options.push({ automatic: wakesItself === true || isLatest, conversation, lentTo, button })
      }
      autoStart.setOptions(route, options)
    })
  const publishAll = Effect.suspend(() => Effect.forEach(routes.all(), ({ id }) => publish(id)))
  yield* publishAll

  // Hosts keep conversations by directory, so one cannot follow its agent to another.
  yield* hooks.on("agentChanged", ({ before, agent }) =>
    before.cwd === agent.cwd ? Effect.void : forgetConversations(agent.name),
  )
  yield* hooks.on(
    "agentDeleted",
    Effect.fnUntraced(function* ({ agent: { name } }) {
      yield* publishAll
      yield* forgetConversations(name)
      for (const { id } of routes.all()) {
        if (read(id).bound === name) yield* change(id, () => ({ bound: undefined }))
        if (read(id).woken === name) yield* change(id, () => ({ woken: undefined }))
      }
    }),
  )

  const terminalAt = (route: RouteId): string | undefined => {
    const info = sessions.holder(route)?.info
    return info?.managed ? undefined : info?.label
  }

  const isAtDesk = (route: RouteId): boolean => {
    const saved = savedAt(route)
    return (
      isAlive(read(route).lentTo ?? 0) || (!saved?.fork && sessions.isOpenInTerminal(saved?.conversation))
    )
  }

  const canWake = (route: RouteId): boolean => {
    const { desk, lentTo = 0 } = read(route)
    return desk !== undefined && !sessions.isOpenInTerminal(desk.conversation) && !isAlive(lentTo)
  }

  const continuesByItself = (route: RouteId): boolean => {
    const { desk, wakesItself } = read(route)
    return (wakesItself === true || desk?.isLatest === true) && canWake(route)
  }

  const adopt = Effect.fnUntraced(function* (route: RouteId): Effect.fn.Return<Agent, Refusal> {
    const { desk } = read(route)
    if (!desk || !canWake(route))
      return yield* refuse("That conversation is still open in a terminal. Close it there first.")
    const cwd = followLinks("/", desk.cwd) ?? desk.cwd
    // Another topic's agent may be under /auto on, which nobody has chosen for this one.
    const candidates = [agentAt(route), ...agents.all().filter(({ auto }) => !auto)]
    const agent =
      candidates.find((it) => it?.runner === desk.host && it.cwd === cwd) ??
      (yield* agents.create({ name: suggestName(basename(cwd), agents.all()), cwd, runner: desk.host }))
    yield* change(route, ({ saved }) => ({
      saved: { ...saved, [agent.name]: { conversation: desk.conversation } },
      woken: agent.name,
      desk: undefined,
    }))
    return agent
  })

  return {
    read,
    /** Never call it inside a transaction. */
    change,
    /** The agent that answers in this route while no terminal holds it. */
    agentAt,
    routesOf: (agent: string) => routes.all().filter(({ id }) => agentAt(id)?.name === agent),
    /** The conversation that the route's agent would resume. */
    savedAt,
    /** The routes whose agents would write to this conversation. */
    holding: (conversation: string | null) =>
      routes
        .all()
        .flatMap(({ id }) => (savedAt(id)?.conversation === conversation && !savedAt(id)?.fork ? id : [])),
    save,
    /** The label of the terminal that holds this route, if one does. */
    terminalAt,
    /** Whether a terminal has the conversation of the route's agent. Two programs must never write one. */
    isAtDesk,
    /** Whether the next message goes to the last terminal's conversation with no tap. */
    continuesByItself,
    /** Hands the route's last terminal conversation to an agent of the same runner and directory, made if need be. */
    adopt,
    canWake,
  }
})

export class Bindings extends Context.Tag("c3/agents/Bindings")<
  Bindings,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(Bindings, make)
}
