import { Delivery } from "@c3/core/inbound/Delivery"
import { Inbox } from "@c3/core/inbound/Inbox"
import { Limits } from "@c3/core/inbound/QueueLimits"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, code, type Content, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import {
  commandButton,
  Commands,
  type Extension,
  type Invocation,
  requireAlone,
} from "@c3/core/runtime/Commands"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { Array as Arrays, Duration, Effect, FiberSet } from "effect"
import { Agents } from "../Agents.ts"
import type { Agent } from "../Api.ts"
import { Bindings, versionOf } from "../Bindings.ts"
import { makeRoster } from "../Roster.ts"
import { isBusy, isRunning } from "../supervisor/AgentState.ts"
import { Seats } from "../supervisor/AgentSupervisor.ts"
import { retryButton } from "../supervisor/Recovery.ts"
import type { Live } from "../supervisor/RunningAgent.ts"
import { clearQueueButton } from "../supervisor/TurnNotes.ts"
import { CONVERSATION, describeAgent, makeChatHelpers, SECTION } from "./Helpers.ts"

const CONTROL_DEADLINE = Duration.seconds(30)
const MAX_COMMAND_BUTTONS = 60

const promptly = Effect.timeoutFail({
  duration: CONTROL_DEADLINE,
  onTimeout: () =>
    refuse("The agent has not confirmed that within 30 seconds. To end its process, send /kill."),
})

export const registerTurnCommands = Effect.gen(function* () {
  const { transaction } = yield* Store
  const commands = yield* Commands
  const inbox = yield* Inbox
  const outbox = yield* Outbox
  const limits = yield* Limits
  const delivery = yield* Delivery
  const agents = yield* Agents
  const bindings = yield* Bindings
  const seats = yield* Seats
  const roster = yield* makeRoster
  const { target, terminalAt } = yield* makeChatHelpers
  const fork = yield* FiberSet.makeRuntime<never>()

  /** Takes a session command over where an agent answers, or where it names one. */
  const forAgent =
    (
      name: string,
      run: (agent: Agent, places: ReadonlyArray<Route>, invocation: Invocation) => ReturnType<Extension>,
    ): Extension =>
    (invocation, next) => {
      const { route, args } = invocation
      const named = agents.find(args)
      if (named)
        return run(
          named,
          bindings.routesOf(named.name).filter((it) => !terminalAt(it)),
          invocation,
        )
      const agent = terminalAt(route) ? undefined : bindings.agentAt(route.id)
      if (!agent) return next
      // "/stop please" must still stop.
      const checked = name === "stop" ? Effect.void : requireAlone(name, invocation)
      return Effect.flatMap(checked, () => run(agent, [route], invocation))
    }

  /** Ends these sessions at once, and says what is left waiting here. */
  const halt = Effect.fnUntraced(function* (
    places: ReadonlyArray<Route>,
    here: Route,
    why: string,
    said: Content,
  ) {
    const waiting = yield* Effect.forEach(places, ({ id }) => seats.halt(id, why), {
      concurrency: "unbounded",
    })
    const last = waiting[places.findIndex(({ id }) => id === here.id)]
    if (last === undefined) return said
    return {
      spans: [
        ...said.spans,
        ...say(" It had not taken in your message, which stays queued and goes with your next one.").spans,
      ],
      buttons: [[retryButton(here.id), clearQueueButton(here.id, last)]],
    }
  })

  yield* commands.extend(
    "stop",
    forAgent(
      "stop",
      Effect.fnUntraced(function* (agent, places, { route, shown }) {
        const here = seats.state(route.id)
        if (shown !== undefined && (here._tag !== "InTurn" || String(here.since) !== shown))
          return say("That turn has already ended, so nothing was stopped.")
        const stopped = say("⏹ Stopped ", bold(agent.name), ".")
        const starting = places.filter(({ id }) => seats.state(id)._tag === "Starting")
        const working = places
          .map(({ id }) => seats.state(id))
          .filter(isRunning)
          .filter(isBusy)
        if (starting.length + working.length === 0) return say(bold(agent.name), " is not in a turn.")
        const said = yield* halt(starting, route, "", stopped)
        yield* promptly(Effect.forEach(working, ({ live }) => live.session.interrupt))
        // The end of a turn is posted in its own route anyway.
        return here._tag === "InTurn" && working.includes(here) ? undefined : said
      }),
    ),
  )
  yield* commands.extend(
    "new",
    forAgent(
      "new",
      Effect.fnUntraced(function* (agent, places) {
        for (const { id } of places)
          yield* seats.reset(
            id,
            "A fresh conversation was asked for.",
            bindings.save(id, agent.name, undefined),
          )
        return say("🆕 The next message starts a fresh conversation. /sessions has the old one.")
      }),
    ),
  )

  const compact = (route: Route, tell: Route): Effect.Effect<unknown> =>
    seats.compact(route.id).pipe(
      Effect.match({
        onSuccess: () => "🗜 The conversation is compacted.",
        onFailure: (it) => `⚠️ ${it.message}`,
      }),
      Effect.flatMap((text) => outbox.post(tell.id, say(text), { priority: "answer", alert: false })),
    )
  yield* commands.extend(
    "compact",
    forAgent("compact", (agent, places, { route, shown }) =>
      Effect.sync(() => {
        if (shown !== undefined && shown !== versionOf(bindings.savedAt(route.id)?.conversation ?? ""))
          return say("That button was for another conversation. To compact this one, send /compact.")
        const begun = places.filter(({ id }) => bindings.savedAt(id))
        for (const place of begun) fork(compact(place, route))
        return begun.length > 0 ? undefined : say(bold(agent.name), " has no conversation to compact yet.")
      }),
    ),
  )

  const summary = (agent: Agent, here: Route): Content => {
    const status = roster.statusOf(agent)
    const trouble = bindings.agentAt(here.id)?.name === agent.name && seats.trouble(here.id)
    const state = seats.state(here.id)
    const percent = isRunning(state) && state.live.agent.name === agent.name && state.contextPercent
    return say(
      "Agent ",
      ...describeAgent(status),
      percent ? `\nContext: ${Math.round(percent)}% used` : "",
      `\nAnswers in: ${status.topics.join(", ") || "no topic yet"}`,
      trouble ? `\n\n⚠️ It cannot run. ${trouble}` : "",
    )
  }
  yield* commands.extend("status", ({ route, args }, next) => {
    const agent = args === "" ? bindings.agentAt(route.id) : agents.find(args)
    if (!agent) return next
    const own = summary(agent, route)
    return next.pipe(
      Effect.map((base) => ({
        ...base,
        spans: [...(base?.spans ?? []), ...say("\n\n").spans, ...own.spans],
      })),
      Effect.orElseSucceed(() => own),
    )
  })
  yield* commands.extend("queue", (invocation, next) =>
    Effect.catchAll(
      next,
      Effect.fnUntraced(function* (refusal) {
        const agent = agents.find(invocation.args)
        const queue = commands.parse("/queue")?.command
        if (!agent || !queue) return yield* refusal
        const lists = yield* Effect.forEach(bindings.routesOf(agent.name), ({ id }) =>
          Effect.orElseSucceed(queue.run({ ...invocation, args: `#${id}` }), () => undefined),
        )
        const spans = lists
          .flatMap((list) => (list ? [...list.spans, ...say("\n\n").spans] : []))
          .slice(0, -1)
        return spans.length > 0 ? { spans } : say("No message is queued for ", bold(agent.name), ".")
      }),
    ),
  )

  const pick = Effect.fnUntraced(function* ({ route, args, message: { sender, sentAt } }: Invocation) {
    const agent = yield* target(route)
    if (args !== "") {
      // Straight to the inbox, so that a name which c3 also uses reaches the host.
      yield* inbox.add(route.id, [{ id: 0, sender, sentAt, text: `/${args.replace(/^\//, "")}` }])
      return undefined
    }
    const list = ({ session }: Live): Effect.Effect<ReadonlyArray<string>> =>
      session.runner.commands ?? Effect.succeed([])
    const state = seats.state(route.id)
    const names = yield* promptly(isRunning(state) ? list(state.live) : seats.use(route.id, list))
    if (names.length === 0) return say("The runner of ", bold(agent.name), " lists no commands.")
    const buttons = names
      .filter((name) => Buffer.byteLength(name) <= 48)
      .slice(0, MAX_COMMAND_BUTTONS)
      .map((name) => commandButton(`/${name}`, `/commands ${name}`))
    const content = say(
      "The commands of ",
      bold(agent.name),
      ". To give arguments, send ",
      code("/commands NAME …"),
    )
    return { ...content, buttons: Arrays.chunksOf(buttons, 3) }
  })

  yield* commands.register(
    {
      name: "kill",
      usage: "[AGENT]",
      section: CONVERSATION,
      summary: "End an agent's process and all that it started",
      details: "The next message resumes the conversation.",
      urgent: true,
      run: Effect.fnUntraced(function* ({ route, args }) {
        const agent = yield* target(route, args)
        const places = (args === "" ? [route] : bindings.routesOf(agent.name)).filter(
          ({ id }) => seats.state(id)._tag !== "Stopped",
        )
        return places.length > 0
          ? yield* halt(places, route, "The agent was killed.", say("💀 Killed ", bold(agent.name), "."))
          : say(bold(agent.name), " has no session running.")
      }),
    },
    {
      name: "clear_queue",
      section: "queue",
      summary: "Set aside the messages that wait here",
      run: Effect.fnUntraced(function* (invocation) {
        yield* requireAlone("clear_queue", invocation)
        const { id } = invocation.route
        const last = invocation.message.event ? Number(invocation.shown ?? 0) : Infinity
        const rows = (yield* inbox.list(id, "queued")).filter((row) => row.id <= last)
        const waiting = rows.filter(({ token }) => token === null || !delivery.inHand(id).includes(token))
        if (waiting.length === 0)
          return say(
            last === Infinity
              ? "Nothing is queued."
              : "Those messages no longer wait, so nothing was cleared.",
          )
        return yield* Effect.as(limits.setAside(id, waiting, "an operator cleared the queue"), undefined)
      }, transaction),
    },
    {
      name: "commands",
      usage: "[NAME]",
      section: CONVERSATION,
      summary: "Pick one of the agent's own slash commands",
      details: "Use it for a name that c3 has too, such as /commands cost. Any other can be sent as it is.",
      run: pick,
    },
    {
      name: "panel",
      alsoIn: SECTION,
      summary: "Show the agent's controls",
      run: ({ route }) =>
        Effect.map(target(route), (agent) => ({
          ...summary(agent, route),
          buttons: Arrays.chunksOf(
            [
              commandButton("⏹ Stop", "/stop"),
              commandButton("🆕 New", "/new"),
              commandButton("🗜 Compact", "/compact"),
              commandButton(
                `Turn auto ${agent.auto ? "off" : "on"}`,
                `/auto ${agent.name} ${agent.auto ? "off" : "on"}`,
              ),
              commandButton("🔄 Restart", `/agents restart ${agent.name}`),
              commandButton("📋 Commands", "/commands"),
              commandButton("🗂 Sessions", "/sessions"),
              commandButton("💸 Cost", `/cost ${agent.name}`),
              commandButton("🔎 Audit", `/audit ${agent.name}`),
            ],
            3,
          ),
        })),
    },
  )
})
