import { type Agent, Agents } from "@c3/agents/Agents"
import { withContext } from "@c3/core/inbound/Framing"
import type { Message } from "@c3/core/ports/Message"
import { Config } from "@c3/core/runtime/Config"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Effect } from "effect"
import { tasksSection } from "./Settings.ts"
import type { Context, Task } from "./Task.ts"

export const MAX_GOAL = 20_000

/** A checked task that is not stored yet. */
export type Order = Omit<Task, "id">

export interface Asked {
  readonly agent: string
  readonly goal: string
  readonly route: number
  readonly inPlace?: boolean | undefined
  readonly context?: Context | undefined
}

/** What a message points at, if anything. */
export const contextOf = (message: Message): Context | undefined => {
  const text = withContext("", message.replyTo?.text ? message : { ...message, replyTo: undefined }).trim()
  return text ? { text, files: (message.attachments ?? []).flatMap(({ path }) => path ?? []) } : undefined
}

export const joinContext = (text: string, context: Context | undefined): string =>
  [text, context?.text].filter(Boolean).join("\n\n")

export const checkText = (text: string): Effect.Effect<string, Refusal> =>
  text.length > MAX_GOAL
    ? refuse(`That has over ${MAX_GOAL} characters. Put it in a file, and name the file.`)
    : Effect.succeed(text.replaceAll("\r\n", "\n").trim())

export const makeOrders = Effect.gen(function* () {
  const agents = yield* Agents
  const config = yield* Config

  const agentNamed = (name: string, example: string): Effect.Effect<Agent, Refusal> =>
    Effect.mapError(agents.get(name), ({ message }) => refuse(`${message}\nFor example: ${example}`))

  /** `example` shows the right form for the agent that it is given. */
  return Effect.fnUntraced(function* (asked: Asked, example: (agent: string) => string) {
    const agent = yield* agentNamed(asked.agent, example(agents.all()[0]?.name ?? "backend"))
    const goal = yield* checkText(asked.goal)
    if (goal === "") return yield* refuse(`Say what to do, as in: ${example(agent.name)}`)
    const settings = config.read(tasksSection)
    const order: Order = {
      agent: agent.name,
      directory: agent.cwd,
      route: asked.route,
      goal,
      context: asked.context,
      inPlace: asked.inPlace ? "anywhere" : undefined,
      state: "queued",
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
    }
    return order
  })
})

export const dispatchExample = (agent: string): string => `/dispatch ${agent} add pagination to /users`
