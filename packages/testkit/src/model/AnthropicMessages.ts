import { randomUUID } from "node:crypto"
import type { ServerResponse } from "node:http"
import { sendJson, type WireFormat } from "./ModelServer.ts"
import type { ModelReply, ModelRequest, ServiceError, ToolUse } from "./Script.ts"

interface Block {
  readonly type: string
  readonly text?: string
  readonly content?: Content
  readonly is_error?: boolean
}
type Content = string | ReadonlyArray<Block>

interface Body {
  readonly model: string
  readonly system?: Content
  readonly messages: ReadonlyArray<{ readonly role: string; readonly content: Content }>
  readonly tools?: ReadonlyArray<{ readonly name: string }>
  /** Claude Code's auto mode asks the service to vet each tool call. */
  readonly safeguards?: unknown
}

const blocksOf = (content: Content = []): ReadonlyArray<Block> =>
  typeof content === "string" ? [{ type: "text", text: content }] : content

const textOf = (content?: Content): string =>
  blocksOf(content)
    .map((block) => block.text ?? textOf(block.content))
    .join("\n")

const decode = ({ model, system, messages, tools = [] }: Body): ModelRequest => {
  const fresh = messages
    .slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
    .flatMap(({ content }) => blocksOf(content))
  return {
    model,
    tools: tools.map(({ name }) => name),
    said: textOf(fresh.filter(({ type }) => type !== "tool_result")),
    results: fresh
      .filter(({ type }) => type === "tool_result")
      .map((block) => ({ text: textOf(block.content), failed: block.is_error === true })),
    transcript: [system, ...messages.map(({ content }) => content)].map(textOf).join("\n"),
  }
}

const explanations = new WeakMap<ToolUse, string>()

/** The same call, which the service's classifier denies in auto mode. */
export const flagged = (call: ToolUse, explanation: string): ToolUse => {
  const copy = { ...call }
  explanations.set(copy, explanation)
  return copy
}

const newId = (prefix: string): string => `${prefix}_${randomUUID().replaceAll("-", "")}`

const planHeaders = ([fiveHour, weekly]: NonNullable<ModelReply["planUse"]>): Record<string, string> => {
  const inHours = (hours: number): string => String(Math.ceil(Date.now() / 1000) + hours * 3600)
  return {
    "anthropic-ratelimit-unified-status": "allowed",
    "anthropic-ratelimit-unified-representative-claim": "five_hour",
    "anthropic-ratelimit-unified-reset": inHours(1),
    "anthropic-ratelimit-unified-5h-reset": inHours(1),
    "anthropic-ratelimit-unified-5h-utilization": String(fiveHour),
    "anthropic-ratelimit-unified-7d-reset": inHours(24),
    "anthropic-ratelimit-unified-7d-utilization": String(weekly),
  }
}

const stream = (response: ServerResponse, body: Body, { text, calls, tokens, planUse }: ModelReply): void => {
  const send = (type: string, fields: object): void =>
    void response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`)
  const uses = calls.map((call) => ({ ...call, id: newId("toolu"), explanation: explanations.get(call) }))
  const blocks = [
    ...(text ? [{ start: { type: "text", text: "" }, delta: { type: "text_delta", text } }] : []),
    ...uses.map(({ id, name, input }) => ({
      start: { type: "tool_use", id, name, input: {} },
      delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
    })),
  ]
  const usage = {
    input_tokens: tokens.input,
    cache_creation_input_tokens: 0,
    cache_read_input_tokens: tokens.cached,
    output_tokens: tokens.output,
  }
  const vetted = uses.map(({ id, explanation }) => [
    id,
    { type: "evaluated", outcome: explanation === undefined ? "not_flagged" : "flagged", explanation },
  ])
  const status = { type: "available", tool_uses: Object.fromEntries(vetted) }

  response.writeHead(200, { "content-type": "text/event-stream", ...(planUse && planHeaders(planUse)) })
  send("message_start", {
    message: {
      id: newId("msg"),
      type: "message",
      role: "assistant",
      model: body.model,
      content: [],
      // The output is counted only at the end.
      usage: { ...usage, output_tokens: 1 },
    },
  })
  blocks.forEach(({ start, delta }, index) => {
    send("content_block_start", { index, content_block: start })
    send("content_block_delta", { index, delta })
    send("content_block_stop", { index })
  })
  send("message_delta", {
    delta: {
      stop_reason: uses.length > 0 ? "tool_use" : "end_turn",
      ...(body.safeguards ? { safeguard_results: [{ type: "dangerous_tool_use", status }] } : {}),
    },
    usage,
  })
  send("message_stop", {})
  response.end()
}

const ERROR_TYPES: Readonly<Record<number, string>> = {
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  500: "api_error",
  529: "overloaded_error",
}

/** Claude Code heeds the limit's headers only when it is signed in to a subscription. */
const refuse = (response: ServerResponse, { status, error, resetsAt }: ServiceError): void => {
  const reset = String(Math.ceil((resetsAt ?? 0) / 1000))
  const limit = {
    "anthropic-ratelimit-unified-status": "rejected",
    "anthropic-ratelimit-unified-representative-claim": "five_hour",
    "anthropic-ratelimit-unified-reset": reset,
    "anthropic-ratelimit-unified-5h-reset": reset,
    "anthropic-ratelimit-unified-5h-utilization": "1.0",
    "anthropic-ratelimit-unified-overage-status": "rejected",
  }
  const body = {
    type: "error",
    error: { type: ERROR_TYPES[status] ?? "invalid_request_error", message: error },
  }
  sendJson(response, status, body, resetsAt === undefined ? {} : limit)
}

/** The streaming Messages API, as far as Claude Code uses it. */
export const anthropicMessages: WireFormat = async (path, body, response, play) => {
  if (path === "/v1/messages/count_tokens") sendJson(response, 200, { input_tokens: 10 })
  else if (path === "/v1/messages") {
    const step = await play(decode(body as Body))
    if ("error" in step) refuse(response, step)
    else stream(response, body as Body, step)
  } else return false
  return true
}
