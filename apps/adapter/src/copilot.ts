// The extension that GitHub Copilot CLI runs, as a process of its own for each conversation.
import { setTimeout as pause } from "node:timers/promises"
import { howStarted } from "./copilotStart.ts"
import { type Bridge, type Past, startBridge } from "./extension/bridge.ts"
import { type Launch, listTools, type Values } from "./extension/client.ts"
import type { Closure, Journal } from "./extension/journal.ts"

/** Each type of event has only its own fields. */
interface Event {
  readonly type: string
  readonly timestamp: string
  /** Set for a subagent's. */
  readonly agentId?: string
  readonly data: Values & {
    readonly content?: string
    readonly message?: string
    readonly summary?: string
    readonly requestId?: string
    readonly toolName?: string
    readonly agentDescription?: string
    readonly toolRequests?: ReadonlyArray<unknown>
    readonly result?: { readonly kind: string }
  }
}

type Method = (params?: Values) => Promise<unknown>

/** The part of the SDK's `CopilotSession` that c3 uses. */
interface Session {
  readonly sessionId: string
  readonly rpc: Readonly<Record<string, Readonly<Record<string, Method | undefined>> | undefined>>
  on(handler: (event: Event) => void): unknown
  send(message: { prompt: string; mode: "immediate" }): Promise<unknown>
  getEvents(): Promise<ReadonlyArray<Event>>
  log(message: string, how: { ephemeral: boolean }): Promise<void>
  abort(): Promise<void>
}

/** A compaction that cannot begin fails within this time. */
const COMPACT_START_MS = 2000
const MAX_SUBAGENTS = 100
const DIALOG =
  /^(permission|user_input|elicitation|exit_plan_mode|auto_mode_switch|session_limits_exhausted)\.(requested|completed)$/
const CHANGES_FACTS = /^session\.(mode_changed|permissions_changed|model_change|todos_changed)$/
const TODO_STATES: Values = { pending: "open", blocked: "open", in_progress: "doing", done: "done" }

const isTyped = ({ source, isAutopilotContinuation }: Event["data"]): boolean =>
  (source === undefined || source === "user") && !isAutopilotContinuation

const pastOf = ({ type, agentId, timestamp, data }: Event): Array<Past> => {
  if (agentId !== undefined) return []
  if (type === "user.message")
    return [{ prompt: data.content ?? "", isTyped: isTyped(data), at: Date.parse(timestamp) }]
  return type === "assistant.message"
    ? [{ said: data.content ?? "", tools: data.toolRequests?.length ?? 0 }]
    : []
}

const closureOf = ({ result, action, decisionSource }: Event["data"]): Closure => {
  if (!result) return action === "cancel" ? "cancelled" : "answered-at-desk"
  if (decisionSource !== "human_response") return "cancelled"
  return result.kind.startsWith("approved") ? "allowed-at-desk" : "denied-at-desk"
}

const rpcOf =
  ({ rpc }: Session) =>
  <Result>(name: string, params?: Values): Promise<Result> => {
    const [area = "", verb = ""] = name.split(".")
    return (rpc[area]?.[verb]?.(params) ?? Promise.reject(new Error(`It has no ${name}.`))) as Promise<Result>
  }
type Rpc = ReturnType<typeof rpcOf>

const readFacts = async (rpc: Rpc, allowsAllTools: boolean): Promise<Values> => {
  const [mode, approvals, { modelId, reasoningEffort }, { rows }] = await Promise.all([
    rpc<string>("mode.get"),
    rpc<{ mode: string }>("permissions.getMode"),
    rpc<{ modelId?: string; reasoningEffort?: string }>("model.getCurrent"),
    rpc<{ rows: ReadonlyArray<{ title?: string; status?: string }> }>("plan.readSqlTodos"),
  ])
  const asking = {
    manual: mode === "autopilot" ? undefined : "ask",
    assisted: "auto",
    "allow-all": "unchecked",
  }
  return {
    mode: mode === "plan" ? "plan" : allowsAllTools ? "unchecked" : (asking as Values)[approvals.mode],
    model: modelId && { id: modelId, label: modelId },
    effort: reasoningEffort,
    todos: rows.map(({ title = "", status = "" }) => ({ text: title, state: TODO_STATES[status] ?? "open" })),
  }
}

/** Returns what writes one event to the journal. */
const recorder = (journal: Journal, rpc: Rpc) => {
  const subagents = new Map<string, string | undefined>()
  const hasBackgroundWork = async (): Promise<boolean> => {
    const { tasks } = await rpc<{ tasks: ReadonlyArray<{ status: string }> }>("tasks.list")
    const { entries } = await rpc<{ entries: ReadonlyArray<unknown> }>("schedule.list")
    return tasks.some(({ status }) => status === "running") || entries.length > 0
  }

  return async ({ type, agentId, data }: Event): Promise<void> => {
    const [, dialog, stage] = DIALOG.exec(type) ?? []
    const key = data.requestId ?? ""
    if (stage === "completed") return journal.close(key, closureOf(data))
    if (dialog && !data.resolvedByHook)
      return journal.open({
        key,
        type: dialog,
        data,
        asker: agentId && (subagents.get(agentId) ?? "A subagent"),
      })
    if (agentId !== undefined) {
      if (type === "subagent.started") subagents.set(agentId, data.agentDescription)
      if (subagents.size > MAX_SUBAGENTS) subagents.delete(subagents.keys().next().value ?? "")
      return
    }
    const count = (name: string): number => Number(data[name] ?? 0)
    switch (type) {
      case "user.message":
        return journal.prompt(data.content ?? "", isTyped(data))
      case "assistant.message":
        return journal.said(data.content ?? "")
      // Autopilot ends with a call of a tool, whose summary is the answer.
      case "session.task_complete":
        return data.summary ? journal.said(data.summary) : undefined
      case "tool.execution_start":
        return journal.tool(data.toolName ?? "", data.arguments)
      case "assistant.usage":
        return journal.used({
          inputTokens: count("inputTokens") - count("cacheReadTokens"),
          outputTokens: count("outputTokens"),
          cachedTokens: count("cacheReadTokens"),
        })
      case "session.info":
        return data.infoType === "model_retry" ? journal.retrying(data.message) : undefined
      case "session.error":
        return journal.failed(data.message ?? "The model's request failed.")
      // `session.idle` would wait for commands in the background too.
      case "assistant.idle":
        return journal.end(data.aborted === true, await hasBackgroundWork().catch(() => false))
    }
  }
}

const follow = async (session: Session, launch: Launch, allowsAllTools: boolean): Promise<Bridge> => {
  const rpc = rpcOf(session)
  let facts: Values = {}
  /** Events are recorded in order, though some need a question to Copilot first. */
  let recorded: Promise<unknown> = Promise.resolve()
  const inOrder = (step: () => unknown): void => void (recorded = recorded.then(step).catch(() => {}))
  const refreshFacts = async (): Promise<void> => {
    facts = { ...facts, ...(await readFacts(rpc, allowsAllTools)) }
    bridge.changed()
  }

  const early: Array<Event> = []
  let heard = (event: Event): unknown => early.push(event)
  session.on((event) => heard(event))
  const [{ workingDirectory }, past] = await Promise.all([
    rpc<{ workingDirectory: string }>("metadata.snapshot"),
    session.getEvents(),
  ])

  const bridge: Bridge = startBridge(launch, {
    conversation: session.sessionId,
    terminal: process.ppid,
    cwd: workingDirectory,
    isFresh: !past.some(({ type }) => type === "user.message"),
    send: (prompt) => session.send({ prompt, mode: "immediate" }),
    isIdle: async () => {
      type Queue = { items: ReadonlyArray<unknown>; steeringMessages: ReadonlyArray<unknown> }
      const { items, steeringMessages } = await rpc<Queue>("queue.pendingItems")
      const { processing } = await rpc<{ processing: boolean }>("metadata.isProcessing")
      return !processing && items.length + steeringMessages.length === 0
    },
    facts: () => recorded.then(() => facts),
    history: async () => (await session.getEvents()).flatMap(pastOf),
    jobs: {
      stop: () => session.abort(),
      // Its `/new` would leave this conversation running beside the new one.
      new: () => rpc("commands.enqueue", { command: "/clear" }),
      compact: () => Promise.race([rpc("history.compact").then(() => {}), pause(COMPACT_START_MS)]),
      setMode: async ({ mode }: { mode: string }) => {
        if (mode === "ask" && allowsAllTools)
          throw new Error("It was started with all tools allowed. Start it again without that.")
        await rpc("mode.set", { mode: mode === "plan" ? "plan" : "interactive" })
        if (mode === "ask") await rpc("permissions.setMode", { mode: "manual" })
        await refreshFacts()
      },
      show: ({ message }: { message?: string }) =>
        message && session.log(`c3: ${message}`, { ephemeral: true }),
      answer: async ({ key, method, params }: { key: string; method: string; params: Values }) =>
        (await rpc<{ success: boolean }>(method, { ...params, requestId: key })).success,
    },
  })

  const record = recorder(bridge.journal, rpc)
  heard = (event) => {
    const { type, agentId, data } = event
    inOrder(() => record(event))
    if (agentId !== undefined) return
    if (CHANGES_FACTS.test(type)) inOrder(refreshFacts)
    if (type === "session.usage_info")
      facts = {
        ...facts,
        contextPercent: Math.round((100 * Number(data.currentTokens)) / Number(data.tokenLimit)),
      }
  }
  inOrder(refreshFacts)
  early.forEach(heard)
  process.once("SIGTERM", () => void bridge.close().finally(() => process.exit(0)))
  return bridge
}

export const start = async (join: (config: Values) => Promise<Session>, launch: Launch): Promise<unknown> => {
  const { isTerminal, allowsAllTools } = howStarted(process.ppid)
  // With nobody to ask, Copilot would print a denial of c3's request among a script's output.
  if (!isTerminal || process.env.C3_SESSION) return join({})
  // An extension can give tools only as it joins.
  const { tools, instructions } = await listTools(launch)
  const call = async (name: string, input: unknown, signal?: AbortSignal): Promise<Values> => {
    const { text, isError } = await (await following).call(name, input, signal)
    return { textResultForLlm: text, resultType: isError ? "failure" : "success" }
  }
  // Copilot asks the person to trust what is declared here: that c3 answers dialogs, and that its tools do not ask.
  const following = join({
    // With no result, the dialog stays open at the desk.
    onPermissionRequest: () => ({ kind: "no-result" }),
    tools: tools.map(({ name, description, inputSchema: parameters }) => ({
      name: `c3_${name}`,
      // The system message belongs to the terminal.
      description: name === "reply" ? `${description}\n\n${instructions}` : description,
      parameters,
      skipPermission: true,
      defer: "never",
      handler: (input: unknown, { signal }: { signal?: AbortSignal }) => call(name, input, signal),
    })),
  }).then((session) => follow(session, launch, allowsAllTools))
  return following
}
