// Tasks as a subject of /status, /queue, /stop, /kill and /cost.
import { Agents } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { killAgent } from "@c3/agents/chat/AgentSubject"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { type Content, say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import type { SessionState } from "@c3/core/ports/SessionState"
import { sameName } from "@c3/core/routes/Routes"
import type { Invocation } from "@c3/core/runtime/Commands"
import { subject } from "@c3/core/runtime/Operation"
import { added, handled, joinAnswers } from "@c3/core/runtime/Subjects"
import { Sessions } from "@c3/core/sessions/Sessions"
import { Effect } from "effect"
import { cancelButton } from "./Buttons.ts"
import { actInChat, answer } from "./Control.ts"
import { awaitsVerdict, type Task, titleOf } from "./Task.ts"
import { TaskRepo } from "./TaskRepo.ts"
import { Tasks } from "./Tasks.ts"
import { jsonOf, lineOf, listOf } from "./TaskText.ts"

const CANCEL_BUTTONS = 8
const MAX_DESCRIBED = 100
const NUMBER = /^#?\d+$/

/** An agent's name may be a number too, and then it wins. */
const namesTask = ({ args }: Invocation) =>
  Effect.map(Agents, (agents) => NUMBER.test(args) && !agents.find(args))

const cancelNamed = Effect.fnUntraced(function* ({ args }: Invocation) {
  const tasks = yield* Tasks
  return handled(say(yield* tasks.cancel((yield* tasks.get(args)).id)))
})

/** Lists a named agent's tasks, or else those that report here. The DM sees them all. */
const report = Effect.fnUntraced(function* ({ route, args }: Invocation, queued: boolean) {
  // The DM's /status has them as notes already.
  if (!queued && args === "" && route.kind === "dm") return undefined
  const agent = (yield* Agents).find(args)?.name
  const found = (yield* (yield* Tasks).list({ active: true, queued })).filter((it) =>
    args === "" ? route.kind === "dm" || it.route === route.id : it.agent === agent,
  )
  return found.length > 0 ? added(say(listOf(found.toReversed()))) : undefined
})

const status = {
  name: "status",
  usage: "AGENT",
  summary: "See an agent's running and queued tasks",
  run: (invocation: Invocation) => report(invocation, false),
}

const queue = {
  name: "queue",
  usage: "AGENT",
  summary: "See an agent's queued tasks",
  run: (invocation: Invocation) => report(invocation, true),
}

/** An agent that is still starting has no session yet, only a queued message. */
const hasTurn = Effect.fnUntraced(function* (route: RouteId) {
  const session = (yield* Sessions).holder(route)
  if (session?.working || session?.running) return true
  const answers = session ?? (yield* Bindings).agentAt(route)
  return answers !== undefined && (yield* (yield* InboxRepo).list(route, "queued", 1)).length > 0
})

const offerToCancel = (going: ReadonlyArray<Task>): Content => ({
  ...say("Still running here:\n", listOf(going)),
  buttons: going.slice(0, CANCEL_BUTTONS).map((task) => [cancelButton(task, `⏹ Cancel #${task.id}`)]),
})

const stop = {
  name: "stop",
  usage: "#TASK",
  summary:
    "Stop a task, and keep its work. With no number, stop this topic's merges, or its only task if no turn is running",
  run: Effect.fnUntraced(function* (invocation: Invocation) {
    const { route, args, shown } = invocation
    // A turn's Stop button stops only that turn.
    if (shown !== undefined) return undefined
    if (NUMBER.test(args)) return yield* cancelNamed(invocation)
    const tasks = yield* Tasks
    const active = (yield* tasks.list({ active: true })).filter((it) => it.route === route.id).toReversed()
    // Cancelling a team's task stops its parts.
    const going = active.filter((it) => !awaitsVerdict(it) && !active.some(({ id }) => id === it.parent))
    const merging = tasks.beingMerged(route.id)
    if (going.length === 0 && merging.length === 0) return undefined

    const inTurn = yield* hasTurn(route.id)
    const [only] = going
    if (only && going.length === 1 && !inTurn && merging.length === 0) {
      // Its result says so, and has a Continue button.
      yield* tasks.cancel(only.id, { text: "You stopped it." })
      return handled(undefined)
    }
    const lines = yield* Effect.forEach(merging, (id) =>
      Effect.catchAll(tasks.cancel(id), (refusal) => Effect.succeed(refusal.message)),
    )
    const content = joinAnswers([
      lines.length > 0 ? say(lines.join("\n")) : undefined,
      going.length > 0 ? offerToCancel(going) : undefined,
    ])
    return inTurn ? added(content) : handled(content)
  }),
}

const kill = {
  name: "kill",
  usage: "#TASK",
  summary: "Stop a task, and keep its work",
  run: Effect.fnUntraced(function* (invocation: Invocation) {
    if (yield* namesTask(invocation)) return yield* cancelNamed(invocation)
    const { route, args } = invocation
    const agent = args === "" ? (yield* Bindings).agentAt(route.id) : (yield* Agents).find(args)
    const killed = agent ? yield* (yield* Tasks).kill(agent.name, args === "" ? route.id : undefined) : []
    if (killed.length === 0) return undefined
    yield* Effect.ignore(killAgent(invocation))
    return handled(
      say(`💀 Killed ${killed.map(titleOf).join(", ")}, and all that ${agent?.name} had started.`),
    )
  }),
}

const cost = {
  name: "cost",
  usage: "#TASK",
  summary: "See what a task has used",
  run: Effect.fnUntraced(function* (invocation: Invocation) {
    if (!(yield* namesTask(invocation))) return undefined
    const task = yield* (yield* Tasks).get(invocation.args)
    return handled(yield* answer(task, say(lineOf(task)), invocation))
  }),
}

const describe = Effect.fnUntraced(function* (name: string, view: "status" | "queue") {
  const agent = (yield* Agents).all().find((it) => sameName(it.name, name))?.name
  const found = agent
    ? yield* (yield* Tasks).list({ active: true, queued: view === "queue", agent, limit: MAX_DESCRIBED })
    : []
  return { json: { tasks: found.map(jsonOf) }, below: found[0] && listOf(found) }
})

const stopSession = Effect.fnUntraced(function* (session: SessionState, invocation: Invocation) {
  const task = yield* (yield* TaskRepo).ofSession(session.info.id)
  return task && handled(yield* actInChat({ task, action: "cancel", quiet: true }, invocation))
})

export const taskSubject = subject({ commands: [status, queue, stop, kill, cost], describe, stopSession })
