// Moves one conversation between a terminal and a managed session, in either direction.
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import { findByName } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import { Config, coreSection } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { chatCommand, operation } from "@c3/core/runtime/Operation"
import { AutoStart } from "@c3/core/sessions/AutoStart"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Claims } from "@c3/core/turns/Claims"
import { isAlive } from "@c3/util/Processes"
import { refuse } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Context, Duration, Effect, FiberMap, Layer } from "effect"
import { LendConversation, ReturnConversation } from "../Api.ts"
import { Bindings, versionOf } from "../Bindings.ts"
import { Runners } from "../Runners.ts"
import { agentsSection } from "../Settings.ts"
import { TopicModes } from "../TopicModes.ts"
import { AgentSupervisor } from "./AgentSupervisor.ts"
import { continuedNotice } from "./Supervision.ts"

/** How long a terminal may take to open and attach before waiting messages are called held. */
const HANDOVER_GRACE = Duration.seconds(30)

const make = Effect.gen(function* () {
  const hooks = yield* Hooks
  const config = yield* Config
  const routes = yield* Routes
  const claims = yield* Claims
  const outbox = yield* Outbox
  const bindings = yield* Bindings
  const runners = yield* Runners
  const supervisor = yield* AgentSupervisor
  const autoStart = yield* AutoStart
  const sessions = yield* Sessions

  yield* hooks.on("claimEnded", ({ session: { info, conversation, turn, running }, route, successor }) => {
    if (info.managed || successor) return Effect.void
    const { host, cwd } = info
    // A terminal that had no turn has nothing newer, and its host may not have saved a conversation at all.
    const hadTurn = turn.lastId !== null || running !== undefined
    const isLatest =
      hadTurn &&
      bindings.agentAt(route) !== undefined &&
      bindings.savedAt(route)?.conversation !== conversation
    const left =
      conversation !== null && runners.find(host) ? { host, cwd, conversation, isLatest } : undefined
    return bindings.change(route, () => ({ desk: left, woken: undefined }))
  })
  yield* hooks.on(
    "sessionEvent",
    Effect.fnUntraced(function* ({ session, event }) {
      if (event._tag !== "Identified" || session.info.managed) return
      for (const route of bindings.holding(session.conversation)) {
        const wanted =
          config.read(coreSection).auto_attach_on_resume || bindings.read(route).lentTo !== undefined
        if (wanted && session.info.interactive && session.route === null)
          yield* Effect.ignore(claims.claim(session, route))
        yield* supervisor.review(route)
      }
    }),
  )
  yield* hooks.on("sessionEnded", ({ session }) =>
    Effect.forEach(bindings.holding(session.conversation), supervisor.review),
  )

  const graces = yield* FiberMap.make<number>()
  const endHandover = (route: RouteId): Effect.Effect<void> =>
    Effect.suspend(() => {
      autoStart.setHandingOver(route, false)
      return supervisor.review(route)
    })

  const giveBack = (route: RouteId, pid: number): Effect.Effect<void> =>
    Effect.zipRight(
      bindings.change(route, ({ lentTo }) => ({ lentTo: lentTo === pid ? undefined : lentTo })),
      Effect.zipRight(FiberMap.remove(graces, route), endHandover(route)),
    )

  // Process ids are reused, so a loan to one that died without returning it must not stay on record.
  yield* hooks.on("housekeeping", () =>
    Effect.forEach(routes.all(), ({ id }) => {
      const { lentTo } = bindings.read(id)
      return lentTo === undefined || isAlive(lentTo) ? Effect.void : giveBack(id, lentTo)
    }),
  )

  const describe = Effect.fnUntraced(function* (route: RouteId) {
    const { name } = routes.get(route)
    const agent = bindings.agentAt(route)
    const saved = bindings.savedAt(route)
    const found =
      agent && saved ? { host: agent.runner, cwd: agent.cwd, ...saved } : bindings.read(route).desk
    const runner = found && runners.find(found.host)
    if (!found || !runner) return yield* refuse(`${name} has no conversation to resume.`)
    if (saved?.fork) return yield* refuse(`The fork in ${name} has no turn yet. Send it a message first.`)
    if (sessions.isOpenInTerminal(found.conversation))
      return yield* refuse(`The conversation of ${name} is open in a terminal.`)
    if (!runner.deskArguments) return yield* refuse(`${runner.label} cannot open a conversation by its id.`)
    const { path, leading } = yield* Effect.mapError(runners.locate(runner, found.cwd), (it) =>
      refuse(it.message),
    )
    return {
      route,
      cwd: found.cwd,
      program: path,
      args: [...leading, ...runner.deskArguments(found.conversation)],
      env: config.read(agentsSection).runners[runner.name]?.env ?? {},
    }
  })

  const lend = Effect.fnUntraced(function* (topic: string, pid: number) {
    const { id, name } = yield* Effect.catchAll(findByName(routes.all(), topic), (refusal) => {
      const [only, ...others] = bindings.routesOf(topic.toLowerCase())
      return only && others.length === 0 ? Effect.succeed(only) : Effect.fail(refusal)
    })
    if (bindings.terminalAt(id) || bindings.isAtDesk(id))
      return yield* refuse(`${name} is already open in a terminal. Close that one first.`)
    autoStart.setHandingOver(id, true)
    return yield* Effect.gen(function* () {
      // Lent before the turn ends, so that no new session starts for what is queued.
      yield* bindings.change(id, () => ({ lentTo: pid }))
      yield* supervisor.retire(id)
      const loan = yield* describe(id)
      yield* outbox.post(id, say("🖥 The conversation is moving to the desk."), { priority: "notice" })
      yield* FiberMap.run(graces, id, Effect.delay(endHandover(id), HANDOVER_GRACE))
      return loan
    }).pipe(Effect.onError(() => giveBack(id, pid)))
  })

  return { lend, giveBack }
})

export class Handoff extends Context.Tag("c3/agents/Handoff")<Handoff, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Handoff, make)
}

const wake = chatCommand({
  name: "wake",
  usage: "[auto|off]",
  section: "conversation",
  summary: "Continue the terminal's last conversation here",
  details:
    "/wake auto does so whenever a message arrives after the terminal has closed. /wake off ends that habit.",
  run: Effect.fnUntraced(function* ({ route: { id }, args, shown }) {
    const [bindings, supervisor] = yield* Effect.all([Bindings, AgentSupervisor])
    if (args !== "") {
      const habit = /^auto$/i.test(args) || parseSwitch(args.replace(/^auto\s+/i, ""))
      if (habit === undefined) return yield* refuse("Send /wake, /wake auto or /wake off.")
      yield* bindings.change(id, () => ({ wakesItself: habit || undefined }))
      yield* supervisor.review(id)
      return say(
        habit
          ? "From now on, a message that arrives after the terminal has closed continues its conversation here."
          : "From now on, messages wait for /wake after the terminal has closed.",
      )
    }
    const terminal = bindings.terminalAt(id)
    if (terminal) return yield* refuse(`${terminal} is attached here, so just write to it.`)
    const agent = bindings.agentAt(id)
    const left = bindings.read(id).desk
    if (left && shown !== undefined && shown !== versionOf(left.conversation))
      return yield* refuse(
        "That button is out of date: another terminal has been here since. To continue its conversation, send /wake.",
      )
    if (!left)
      return agent && !bindings.isAtDesk(id)
        ? say(bold(agent.name), " already answers here.")
        : yield* refuse("No closed terminal has left a conversation here. To start an agent, send /create.")
    if (!bindings.canWake(id))
      return yield* refuse("That conversation is still open in a terminal. Close it there first.")
    const woken = yield* supervisor.reset(
      id,
      "The terminal's conversation took its place.",
      bindings.adopt(id),
    )
    return continuedNotice(woken, (yield* TopicModes).at(id))
  }),
})

export const handoffOperations = [
  wake,
  operation({
    ...LendConversation,
    run: ({ topic, pid }) => Effect.flatMap(Handoff, ({ lend }) => lend(topic, pid)),
  }),
  operation({
    ...ReturnConversation,
    run: ({ route, pid }) => Effect.flatMap(Handoff, ({ giveBack }) => Effect.as(giveBack(route, pid), {})),
  }),
]
