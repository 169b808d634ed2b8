// Checks a request for a task, and finds the topic that it comes from.
import { Agents } from "@c3/agents/Agents"
import { withContext } from "@c3/core/inbound/Framing"
import { Channels } from "@c3/core/outbound/Channels"
import type { Message } from "@c3/core/ports/Message"
import { Config } from "@c3/core/runtime/Config"
import type { Caller } from "@c3/core/runtime/Operation"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Effect, Schema } from "effect"
import { tasksSection } from "./Settings.ts"
import type { MessageContext, Task, TaskData } from "./Task.ts"

export const MAX_GOAL = 20_000

export const TaskRequest = Schema.Struct({
  agent: Schema.String,
  goal: Schema.optional(Schema.String),
  inPlace: Schema.optional(Schema.Boolean),
  /** It starts only once an operator taps Allow. The card outlives restarts. */
  confirm: Schema.optional(Schema.Boolean),
  /** A line for the start notice, on how the request was read. */
  remark: Schema.optional(Schema.String),
})

export type Origin = Pick<Task, "route" | "context">

export const contextOf = (message: Message): MessageContext | undefined => {
  const text = withContext("", message.replyTo?.text ? message : { ...message, replyTo: undefined }).trim()
  return text ? { text, files: (message.attachments ?? []).flatMap(({ path }) => path ?? []) } : undefined
}

/** The caller's own topic or, with none, the operator's DM. */
export const originOf = Effect.fnUntraced(function* (
  caller: Caller,
): Effect.fn.Return<Origin, Refusal, Channels> {
  if (caller.via === "chat") return { route: caller.route.id, context: contextOf(caller.message) }
  const own = caller.via === "tool" ? (caller.session.info.reportsTo ?? caller.session.route) : null
  const route = own ?? (yield* (yield* Channels).operatorRoute())?.id
  if (route !== undefined) return { route }
  return yield* refuse("Cards and results go to an operator, and none is paired. Run: c3 setup")
})

/** An agent needs a tap to read another topic's task: its host may not let it read that project, or others may be in its topic. */
export const hiddenFrom = Effect.fnUntraced(function* (caller: Caller) {
  const own = caller.via === "tool" ? (yield* originOf(caller)).route : undefined
  return ({ route }: Task): boolean => route !== (own ?? route)
})

export const checkText = (text = ""): Effect.Effect<string, Refusal> =>
  text.length > MAX_GOAL
    ? refuse(`That has over ${MAX_GOAL} characters. Put it in a file, and name the file.`)
    : Effect.succeed(text.replaceAll("\r\n", "\n").trim())

export const dispatchExample = (agent: string): string => `/dispatch ${agent} add pagination to /users`

/** Returns the task without storing it. `example` shows the right form in a refusal. */
export const newTask = Effect.fnUntraced(function* (
  request: typeof TaskRequest.Type,
  origin: Origin,
  example = dispatchExample,
): Effect.fn.Return<TaskData, Refusal, Agents | Config> {
  const agents = yield* Agents
  const agent = yield* Effect.mapError(agents.get(request.agent), ({ message }) =>
    refuse(`${message}\nFor example: ${example(agents.all()[0]?.name ?? "backend")}`),
  )
  const goal = yield* checkText(request.goal)
  if (goal === "") return yield* refuse(`Say what to do, as in: ${example(agent.name)}`)
  const settings = (yield* Config).read(tasksSection)
  return {
    ...origin,
    agent: agent.name,
    directory: agent.cwd,
    goal,
    inPlace: request.inPlace ? "anywhere" : undefined,
    state: request.confirm ? "offered" : "queued",
    createdAt: yield* Clock.currentTimeMillis,
    maxMinutes: settings.max_minutes,
    maxCostUsd: settings.max_cost_usd,
    tokensPerUsd: settings.tokens_per_usd,
    spentMs: 0,
    usage: {},
    since: { ms: 0, costUsd: 0, iterations: 0 },
    notes: [],
    summary: "",
    restarts: 0,
    notice: { remark: request.remark },
  }
})
