import { Delivery } from "@c3/core/inbound/Delivery"
import { Inbox } from "@c3/core/inbound/Inbox"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import { bold, code, say } from "@c3/core/ports/Content"
import { commandButton, Commands, type Invocation, requireAlone } from "@c3/core/runtime/Commands"
import { Store } from "@c3/core/store/Store"
import { type Refusal } from "@c3/util/Refusal"
import { Array as Arrays, Effect } from "effect"
import { isRunning } from "../supervisor/AgentState.ts"
import { AgentSupervisor } from "../supervisor/AgentSupervisor.ts"
import type { RunningAgent } from "../supervisor/RunningAgent.ts"
import { makeSummary, promptly } from "./AgentSubject.ts"
import { CONVERSATION, makeChatHelpers, SECTION } from "./Helpers.ts"

const MAX_COMMAND_BUTTONS = 60

export const registerTurnCommands = Effect.gen(function* () {
  const { transaction } = yield* Store
  const commands = yield* Commands
  const inbox = yield* Inbox
  const limits = yield* QueueLimits
  const delivery = yield* Delivery
  const supervisor = yield* AgentSupervisor
  const summary = yield* makeSummary
  const { target } = yield* makeChatHelpers

  const pick = Effect.fnUntraced(function* ({ route, args, message: { sender, sentAt } }: Invocation) {
    const agent = yield* target(route)
    if (args !== "") {
      // Straight to the inbox, so that a name which c3 also uses reaches the host.
      yield* inbox.add(route.id, [{ id: 0, sender, sentAt, text: `/${args.replace(/^\//, "")}` }])
      return undefined
    }
    const list = ({ session }: RunningAgent): Effect.Effect<ReadonlyArray<string>, Refusal> =>
      session.controls.hostCommands ?? Effect.succeed([])
    const state = supervisor.state(route.id)
    const names = yield* promptly(isRunning(state) ? list(state.live) : supervisor.use(route.id, list))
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
      name: "clear_queue",
      section: "queue",
      summary: "Set aside the messages that wait here",
      run: Effect.fnUntraced(function* (invocation) {
        yield* requireAlone("clear_queue", invocation)
        const { id } = invocation.route
        const last = invocation.message.event ? Number(invocation.shown ?? 0) : Infinity
        const rows = (yield* inbox.list(id, "queued")).filter((row) => row.id <= last)
        const waiting = rows.filter(
          ({ token }) => token === null || !delivery.inFlightTokens(id).includes(token),
        )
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
