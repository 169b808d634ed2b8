// `/panel`, and the choice between queueing and joining a running turn.
import { QUEUES_MESSAGES } from "@c3/agents/Settings"
import { isRunning } from "@c3/agents/supervisor/AgentState"
import { AgentSupervisor } from "@c3/agents/supervisor/AgentSupervisor"
import { inPlace } from "@c3/core/outbound/InPlace"
import { say } from "@c3/core/ports/Content"
import type { ControlName } from "@c3/core/ports/Controls"
import { Routes } from "@c3/core/routes/Routes"
import { commandButton, type Invocation } from "@c3/core/runtime/Commands"
import { chatCommand } from "@c3/core/runtime/Operation"
import { handled } from "@c3/core/runtime/Subjects"
import { refuse } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Array as Arrays, Effect, FiberMap } from "effect"
import { buttonFor } from "./Buttons.ts"
import { ModeWatchers } from "./ModeCommand.ts"
import { describeTarget } from "./Steering.ts"
import { findTarget, type Target, targetAt } from "./Target.ts"

/** c3 itself does these for an agent, whatever its host can. */
const DONE_BY_C3: ReadonlySet<ControlName> = new Set(["newConversation", "setMode", "setModel"])

/** An agent that is asleep cannot be asked, so it is taken to have them all. */
export const hasControl = Effect.fnUntraced(function* ({ route, agent, session }: Target, name: ControlName) {
  if (!agent) return session?.port?.controls[name] !== undefined
  const state = (yield* AgentSupervisor).state(route)
  return DONE_BY_C3.has(name) || !isRunning(state) || state.instance.session.controls[name] !== undefined
})

const CONTROLS = [
  ["interrupt", "⏹ Stop", "/stop"],
  ["newConversation", "🆕 New", "/new"],
  ["compact", "🗜 Compact", "/compact"],
  ["setMode", "🎚 Mode", "/mode"],
  ["setModel", "🧠 Model", "/model"],
  ["hostCommands", "📋 Commands", "/commands"],
] as const

const STATES = { working: "⏳ Working", idle: "Ready", asleep: "Asleep until your next message" } as const

const panelOf = Effect.fnUntraced(function* (target: Target) {
  const { route, agent, session } = target
  const { line, state } = yield* describeTarget(target)
  const usable = yield* Effect.filter(CONTROLS, ([name]) => hasControl(target, name))
  const buttons = [
    ...usable.map(([, text, command]) => buttonFor(target, text, command)),
    buttonFor(target, "📊 Usage", "/usage"),
    ...(agent
      ? [
          commandButton("🗂 Sessions", "/sessions"),
          commandButton("💸 Cost", `/cost ${agent.name}`),
          commandButton("🔎 Audit", `/audit ${agent.name}`),
          commandButton("🔄 Restart", `/agents restart ${agent.name}`),
        ]
      : []),
  ]
  const queues = (yield* Routes).setting(route, QUEUES_MESSAGES)
  if (agent)
    buttons.push(buttonFor(target, `⏳ Queue: ${queues ? "on" : "off"}`, `/queue ${queues ? "off" : "on"}`))
  const trouble = agent && (yield* AgentSupervisor).trouble(route)
  const heading = trouble
    ? `⚠️ It cannot run. ${trouble}`
    : session && !session.port
      ? "Reconnecting"
      : session?.waitingSince !== undefined
        ? "✋ Waiting for you"
        : STATES[state]
  return {
    ...say(`${heading}\n${line}`, agent && queues ? "\nMessages wait for the running turn to end." : ""),
    buttons: Arrays.chunksOf(buttons, 3),
  }
})

export const panel = chatCommand({
  name: "panel",
  alsoIn: "agents",
  summary: "Show the controls for this topic",
  run: Effect.fnUntraced(function* (invocation) {
    // The message that a watcher would change may be the one that becomes the panel.
    if (invocation.message.event) yield* FiberMap.remove(yield* ModeWatchers, invocation.route.id)
    // It changes nothing, so an old button shows whatever answers now.
    return yield* inPlace(invocation, yield* panelOf(yield* targetAt(invocation.route.id)))
  }),
})

export const queuePreference = {
  name: "queue",
  usage: "on|off",
  summary: "Have messages to this topic's agent wait for its running turn, or join it",
  run: Effect.fnUntraced(function* (invocation: Invocation) {
    const { route, args, shown } = invocation
    const queues = parseSwitch(args)
    if (queues === undefined) return undefined
    const target = shown === undefined ? yield* findTarget(route.id) : yield* targetAt(route.id, shown)
    if (target && !target.agent)
      return yield* refuse(
        `${target.label} answers here from a terminal, and decides itself when it reads a message. This setting is for agents that c3 starts.`,
      )
    yield* (yield* Routes).setSetting(route.id, QUEUES_MESSAGES, queues)
    yield* (yield* AgentSupervisor).review(route.id)
    if (target && shown !== undefined) return handled(yield* inPlace(invocation, yield* panelOf(target)))
    return handled(
      say(
        queues
          ? "Queue is on: messages here wait for the running turn to end."
          : "Queue is off: a message here joins the running turn, if the agent can take it then.",
      ),
    )
  }),
}
