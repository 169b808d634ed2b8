// The extension that Pi loads. Pi loads it afresh for each conversation.
import { setTimeout as pause } from "node:timers/promises"
import { type Bridge, type Host, type Past, startBridge } from "./extension/bridge.ts"
import type { Launch } from "./extension/client.ts"
import { isFromChat } from "./extension/journal.ts"
import type { Context, Message, Model, Pi } from "./piApi.ts"
import { makeApprovals } from "./piApprovals.ts"

const UNCHECKED = "c3-unchecked"
const NEW = "c3-new"
/** How long the first prompt waits for c3's tools. */
const TOOLS_WAIT_MS = 5000
const BUSY_WAIT_MS = 200
/** A compaction that cannot begin fails within this time. */
const COMPACT_START_MS = 2000
const LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"]

const textOf = (content: Message["content"] = ""): string =>
  typeof content === "string"
    ? content
    : content.flatMap(({ type, text }) => (type === "text" && text ? [text] : [])).join("\n\n")

const choiceOf = ({ provider, id, name, reasoning, thinkingLevelMap: levels = {} }: Model) => ({
  id: `${provider}/${id}`,
  label: name,
  // A model has the two highest only if it names them.
  efforts: reasoning
    ? LEVELS.filter((it) => (/xhigh|max/.test(it) ? levels[it] : levels[it] !== null))
    : undefined,
})

const historyOf = ({ sessionManager }: Context): ReadonlyArray<Past> =>
  sessionManager.getBranch().flatMap(({ message, content, timestamp }): Array<Past> => {
    const text = textOf(message?.content ?? content)
    if (message?.role === "assistant") {
      const parts = typeof message.content === "string" ? [] : (message.content ?? [])
      return [{ said: text, tools: parts.filter(({ type }) => type === "toolCall").length }]
    }
    const isPrompt = message?.role === "user" || (content !== undefined && isFromChat(text))
    return isPrompt ? [{ prompt: text, isTyped: true, at: Date.parse(timestamp) }] : []
  })

const controlsOf = (pi: Pi, context: Context): Host["jobs"] => {
  const models = (): ReadonlyArray<Model> =>
    context.scopedModels.length > 0
      ? context.scopedModels.map(({ model }) => model)
      : context.modelRegistry.getAvailable()
  return {
    stop: () => context.abort(),
    // Only a command may replace the conversation.
    new: () => pi.sendUserMessage(`/${NEW}`, { expandPromptTemplates: true }),
    compact: () =>
      Promise.race([
        new Promise<void>((resolve, onError) => context.compact({ onComplete: () => resolve(), onError })),
        pause(COMPACT_START_MS),
      ]),
    models: () => models().map(choiceOf),
    setModel: async ({ model: id, effort }: { model?: string; effort?: string }) => {
      const model = models().find((it) => choiceOf(it).id === id)
      if (id !== undefined && !(model && (await pi.setModel(model)))) throw new Error(`It cannot use ${id}.`)
      if (effort !== undefined) pi.setThinkingLevel(effort)
    },
    show: ({ topic, message }: { topic?: string; message?: string }) => {
      context.ui.setStatus("c3", topic && `c3: ${topic}`)
      if (message) context.ui.notify(`c3: ${message}`, "info")
    },
  }
}

const follow = (pi: Pi, context: Context, launch: Launch, isFresh: boolean): void => {
  const isUnchecked = pi.getFlag(UNCHECKED) === true
  const ownTools = new Set<string>()
  let instructions = ""
  let wasTyped = false
  /** From a chat message, until someone at the desk begins a turn. */
  let isSteeredFromChat = false

  const bridge: Bridge = startBridge(launch, {
    conversation: context.sessionManager.getSessionId(),
    terminal: process.pid,
    cwd: context.cwd,
    isFresh,
    tools: (tools, text) => {
      instructions = text
      for (const { name, description, inputSchema: parameters } of tools) {
        const execute = async (_id: string, input: unknown, signal?: AbortSignal): Promise<object> => {
          isSteeredFromChat ||= name === "fetch_queue"
          const result = await bridge.call(name, input, signal)
          return { content: [{ type: "text", text: result.text }], details: {}, isError: result.isError }
        }
        ownTools.add(`c3_${name}`)
        pi.registerTool({ name: `c3_${name}`, label: `c3 ${name}`, description, parameters, execute })
      }
    },
    send: async (content) => {
      // Pi refuses a prompt while it compacts.
      while (!context.isIdle() && journal.turn() === undefined) await pause(BUSY_WAIT_MS)
      if (context.isIdle()) return pi.sendUserMessage(content, { deliverAs: "steer" })
      // If the turn were stopped, Pi would move a waiting user message into its editor.
      pi.sendMessage({ customType: "c3", content, display: true }, { deliverAs: "steer", triggerTurn: true })
    },
    isIdle: () => context.isIdle(),
    facts: () => {
      const percent = context.getContextUsage()?.percent
      return {
        mode: isUnchecked ? "unchecked" : "ask",
        model: context.model && choiceOf(context.model),
        effort: context.model?.reasoning ? pi.getThinkingLevel() : undefined,
        contextPercent: percent ? Math.round(percent) : undefined,
      }
    },
    history: () => historyOf(context),
    jobs: { ...controlsOf(pi, context), answer: (params) => approvals.answer(params) },
  })
  const { journal } = bridge
  const approvals = makeApprovals(journal)
  const hasTools = Promise.race([bridge.hasTools(), pause(TOOLS_WAIT_MS, undefined, { ref: false })])

  pi.on("input", async ({ source }) => {
    wasTyped ||= source === "interactive"
    await hasTools
  })
  pi.on("before_agent_start", ({ systemPromptOptions: { sections } }) => {
    if (instructions) sections.c3 = instructions
  })
  pi.on("agent_start", () => journal.retrying())
  pi.on("message_end", ({ message: { role, content, stopReason, errorMessage, usage } }) => {
    const text = textOf(content)
    if (role === "user" || (role === "custom" && isFromChat(text))) {
      if (isFromChat(text)) isSteeredFromChat = true
      else if (wasTyped && journal.turn() === undefined) isSteeredFromChat = false
      journal.prompt(text, wasTyped)
      if (!isFromChat(text)) wasTyped = false
    }
    if (role !== "assistant") return
    if (stopReason === "error") {
      journal.working()
      journal.failed(errorMessage ?? "The model's request failed.")
    } else journal.said(text)
    if (usage)
      journal.used({
        inputTokens: usage.input + usage.cacheWrite,
        outputTokens: usage.output,
        cachedTokens: usage.cacheRead,
        costUsd: usage.cost.total,
      })
  })
  pi.on("tool_call", (call, now) => {
    journal.tool(call.toolName, call.input)
    const isChecked = isSteeredFromChat && !isUnchecked && !ownTools.has(call.toolName)
    return isChecked ? approvals.check(call, now) : undefined
  })
  pi.on("agent_settled", ({ aborted }) => {
    wasTyped = false
    journal.end(aborted)
  })

  // Another extension's dialog can be answered only at the desk.
  pi.on("ui_prompt_start", ({ title }) => {
    if (journal.turn() !== undefined && !approvals.isAsking())
      journal.open({ key: "extension", type: "extension", data: { title } })
  })
  pi.on("ui_prompt_end", () => journal.close("extension", "answered-at-desk"))
  for (const name of ["model_select", "thinking_level_select", "session_compact"] as const)
    pi.on(name, bridge.changed)
  pi.on("session_shutdown", bridge.close)
}

export const start = (pi: Pi, launch: Launch): void => {
  pi.registerFlag(UNCHECKED, { type: "boolean", description: "Let chat steer Pi with no approvals from c3" })
  pi.registerCommand(NEW, {
    description: "What /new in c3's chat runs",
    handler: (_args, context) => context.newSession(),
  })
  pi.on("session_start", ({ reason }, context) => {
    if (context.mode === "tui" && !process.env.C3_SESSION)
      follow(pi, context, launch, reason === "new" || reason === "fork")
  })
}
