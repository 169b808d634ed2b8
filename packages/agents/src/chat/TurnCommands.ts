// The chat commands /clear_queue, /commands and /panel.
import { Delivery } from "@c3/core/inbound/Delivery"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import { bold, code, say } from "@c3/core/ports/Content"
import { commandButton, type Invocation, requireAlone } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { Store } from "@c3/core/store/Store"
import type { Refusal } from "@c3/util/Refusal"
import { Array as Arrays, Effect } from "effect"
import { isRunning } from "../supervisor/AgentState.ts"
import { AgentSupervisor } from "../supervisor/AgentSupervisor.ts"
import type { RunningAgent } from "../supervisor/RunningAgent.ts"
import { summaryOf, promptly } from "./AgentSubject.ts"
import { agentFor } from "./Target.ts"

const MAX_COMMAND_BUTTONS = 60

const clearQueue = chatCommand({
  name: "clear_queue",
  section: "queue",
  summary: "Set aside the messages that wait here",
  run: Effect.fnUntraced(
    function* (invocation: Invocation) {
      yield* requireAlone("clear_queue", invocation)
      const [inbox, delivery, limits] = yield* Effect.all([InboxRepo, Delivery, QueueLimits])
      const { id } = invocation.route
      const last = invocation.message.event ? Number(invocation.shown ?? 0) : Infinity
      const rows = (yield* inbox.list(id, "queued")).filter((row) => row.id <= last)
      const waiting = rows.filter(
        ({ token }) => token === null || !delivery.inFlightTokens(id).includes(token),
      )
      if (waiting.length === 0)
        return say(
          last === Infinity ? "Nothing is queued." : "Those messages no longer wait, so nothing was cleared.",
        )
      return yield* Effect.as(limits.setAside(id, waiting, "an operator cleared the queue"), undefined)
    },
    (clear) => Effect.flatMap(Store, ({ transaction }) => transaction(clear)),
  ),
})

const hostCommands = chatCommand({
  name: "commands",
  usage: "[NAME]",
  section: "conversation",
  summary: "Pick one of the agent's own slash commands",
  details: "Use it for a name that c3 has too, such as /commands cost. Any other can be sent as it is.",
  run: Effect.fnUntraced(function* ({ route, args, message: { sender, sentAt } }) {
    const [{ name }, inbox, supervisor] = yield* Effect.all([agentFor(route), InboxRepo, AgentSupervisor])
    if (args !== "") {
      // Straight to the inbox, so that a name which c3 also uses reaches the host.
      yield* inbox.add(route.id, [{ id: 0, sender, sentAt, text: `/${args.replace(/^\//, "")}` }])
      return undefined
    }
    const list = ({ session }: RunningAgent): Effect.Effect<ReadonlyArray<string>, Refusal> =>
      session.controls.hostCommands ?? Effect.succeed([])
    const state = supervisor.state(route.id)
    const names = yield* promptly(isRunning(state) ? list(state.instance) : supervisor.use(route.id, list))
    if (names.length === 0) return say("The runner of ", bold(name), " lists no commands.")
    const buttons = names
      .filter((it) => Buffer.byteLength(it) <= 48)
      .slice(0, MAX_COMMAND_BUTTONS)
      .map((it) => commandButton(`/${it}`, `/commands ${it}`))
    const content = say(
      "The commands of ",
      bold(name),
      ". To give arguments, send ",
      code("/commands NAME …"),
    )
    return { ...content, buttons: Arrays.chunksOf(buttons, 3) }
  }),
})

const panel = chatCommand({
  name: "panel",
  alsoIn: "agents",
  summary: "Show the agent's controls",
  run: Effect.fnUntraced(function* ({ route }) {
    const agent = yield* agentFor(route)
    const otherMode = agent.auto ? "off" : "on"
    const buttons = [
      commandButton("⏹ Stop", "/stop"),
      commandButton("🆕 New", "/new"),
      commandButton("🗜 Compact", "/compact"),
      commandButton(`Turn auto ${otherMode}`, `/auto ${agent.name} ${otherMode}`),
      commandButton("🔄 Restart", `/agents restart ${agent.name}`),
      commandButton("📋 Commands", "/commands"),
      commandButton("🗂 Sessions", "/sessions"),
      commandButton("💸 Cost", `/cost ${agent.name}`),
      commandButton("🔎 Audit", `/audit ${agent.name}`),
    ]
    return { ...(yield* summaryOf(agent, route)), buttons: Arrays.chunksOf(buttons, 3) }
  }),
})

export const turnOperations = [clearQueue, hostCommands, panel]
