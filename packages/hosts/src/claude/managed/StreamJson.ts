// Speaks Claude Code's stream-json protocol: messages, and control requests in both directions.
// The Agent SDK declares its shapes. c3 does not run the SDK, which may not be bundled and installs a second Claude Code.
import type {
  Query,
  SDKControlInitializeResponse,
  SDKControlRequest,
  SDKControlResponse,
  SDKMessage,
  SDKUserMessage,
  SlashCommand,
} from "@anthropic-ai/claude-agent-sdk"
import { Option } from "effect"
import { PassThrough, type Readable, type Writable } from "node:stream"
import { table } from "../../shared/FolderSettings.ts"
import { onLines } from "../../shared/Lines.ts"
import { openingOf, type QueryOptions } from "./Arguments.ts"

type Incoming =
  | SDKMessage
  | SDKControlRequest
  | SDKControlResponse
  | { readonly type: "control_cancel_request"; readonly request_id: string }
  | { readonly type: "keep_alive" }

export interface HostQuery extends Pick<
  Query,
  | "applyFlagSettings"
  | "getContextUsage"
  | "initializationResult"
  | "setModel"
  | "setPermissionMode"
  | "stopTask"
  | "supportedCommands"
> {
  /** Ends when Claude Code's output does. */
  readonly messages: AsyncIterable<SDKMessage>
  send(message: SDKUserMessage): void
  interrupt(): Promise<unknown>
  getSettings(): Promise<unknown>
  getUsage(): ReturnType<Query["usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET"]>
  listPermissionRules(): Promise<unknown>
  /** Closes Claude Code's input, and fails the requests that it has not answered. */
  close(): void
}

export class TooOld extends Error {
  override message = "This Claude Code is too old for c3. Update it to 2.1.326 or newer."
}

const parse = Option.liftThrowable((line: string): unknown => JSON.parse(line))

export const connect = (stdin: Writable, stdout: Readable, options: QueryOptions): HostQuery => {
  const { fields, callbacks } = openingOf(options)
  // It is never paused, since whoever reads a message may be waiting for the answer to a request behind it.
  const messages = new PassThrough({ objectMode: true })
  const asked = new Map<string, { resolve(answer: never): void; reject(error: Error): void }>()
  const answering = new Map<string, AbortController>()
  let requests = 0
  let changedCommands: Array<SlashCommand> | undefined
  let ended: Error | undefined

  const write = (frame: object): void => {
    if (!ended) stdin.write(`${JSON.stringify(frame)}\n`)
  }

  const close = (reason = new Error("Claude Code has ended.")): void => {
    if (ended) return
    ended = reason
    stdin.end()
    messages.end()
    for (const waiting of asked.values()) waiting.reject(reason)
    for (const request of answering.values()) request.abort()
  }

  const ask = <Answer>(subtype: string, rest: object = {}): Promise<Answer> =>
    new Promise((resolve, reject) => {
      if (ended) return reject(ended)
      const id = `c3_${requests++}`
      asked.set(id, { resolve, reject })
      write({ type: "control_request", request_id: id, request: { subtype, ...rest } })
    })

  const answerTo = async (request: SDKControlRequest["request"], signal: AbortSignal): Promise<object> => {
    if (request.subtype === "elicitation") return { action: "decline" }
    const hook = request.subtype === "hook_callback" && callbacks.get(request.callback_id)
    if (hook) return hook(request.input, request.tool_use_id, { signal })
    if (request.subtype !== "can_use_tool" || !options.canUseTool)
      throw new Error(`Unsupported control request subtype: ${request.subtype}`)
    const { tool_use_id: toolUseID } = request
    const result = await options.canUseTool(request.tool_name, request.input, {
      signal,
      toolUseID,
      agentID: request.agent_id,
      suggestions: request.permission_suggestions,
      decisionReason: request.decision_reason,
      decisionReasonType: request.decision_reason_type,
      matchedAskRule: request.matched_ask_rule,
    })
    return { ...result, toolUseID }
  }

  const serve = async ({ request_id, request }: SDKControlRequest): Promise<void> => {
    if (answering.has(request_id)) return
    const withdrawal = new AbortController()
    answering.set(request_id, withdrawal)
    const response = await answerTo(request, withdrawal.signal).then(
      (answer) => ({ subtype: "success", request_id, response: answer }),
      (error: Error) => ({ subtype: "error", request_id, error: error.message }),
    )
    answering.delete(request_id)
    write({ type: "control_response", response })
  }

  const settle = ({ response }: SDKControlResponse): void => {
    const waiting = asked.get(response?.request_id)
    if (!waiting) return
    asked.delete(response.request_id)
    if (response.subtype === "success") waiting.resolve(response.response as never)
    else waiting.reject(new Error(response.error))
  }

  onLines(stdout, (line) => {
    // A wrapper script may print lines of its own.
    const frame = table(Option.getOrUndefined(parse(line))) as Incoming
    if (ended || frame.type === undefined || frame.type === "keep_alive") return
    if (frame.type === "control_request") return void serve(frame)
    if (frame.type === "control_response") return settle(frame)
    if (frame.type === "control_cancel_request") return answering.get(frame.request_id)?.abort()
    if (frame.type === "system" && frame.subtype === "commands_changed") changedCommands = frame.commands
    messages.write(frame)
  })
  stdout.on("close", () => close()).on("error", close)

  const greeting = ask<SDKControlInitializeResponse>("initialize", fields).then((answer) => {
    if (options.mcpServers && !answer.mcp_servers_applied) throw new TooOld()
    return answer
  })
  greeting.catch(close)

  return {
    messages,
    close: () => close(),
    send: write,
    initializationResult: () => greeting,
    supportedCommands: () => greeting.then(({ commands }) => changedCommands ?? commands),
    interrupt: () => ask("interrupt"),
    stopTask: (id) => ask("stop_task", { task_id: id }),
    setModel: (model) => ask("set_model", { model }),
    setPermissionMode: (mode) => ask("set_permission_mode", { mode }),
    applyFlagSettings: (settings) => ask("apply_flag_settings", { settings }),
    getSettings: () => ask("get_settings"),
    getContextUsage: (detail) => ask("get_context_usage", detail),
    getUsage: () => ask("get_usage", { skip_behaviors: true }),
    listPermissionRules: () => ask("list_permission_rules"),
  }
}
