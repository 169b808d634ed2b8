import { randomUUID } from "node:crypto"
import type { ServerResponse } from "node:http"
import type { WireFormat } from "./ModelServer.ts"
import { refuse } from "./OpenAiErrors.ts"
import type { ModelReply, ModelRequest } from "./Script.ts"

interface Message {
  readonly role: string
  readonly content?: string | ReadonlyArray<{ readonly text?: string }> | null
}

interface Body {
  readonly model: string
  readonly messages: ReadonlyArray<Message>
  readonly tools?: ReadonlyArray<{ readonly function: { readonly name: string } }>
}

const textOf = ({ content }: Message): string =>
  typeof content === "string" ? content : (content ?? []).map(({ text }) => text ?? "").join("\n")

const decode = ({ model, messages, tools = [] }: Body): ModelRequest => {
  const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1)
  return {
    model,
    tools: tools.map((tool) => tool.function.name),
    said: fresh
      .filter(({ role }) => role === "user")
      .map(textOf)
      .join("\n"),
    // This format has no mark for a failed call.
    results: fresh.filter(({ role }) => role === "tool").map((it) => ({ text: textOf(it), failed: false })),
    transcript: messages.map(textOf).join("\n"),
  }
}

const stream = (response: ServerResponse, model: string, { text, calls, tokens }: ModelReply): void => {
  const head = { id: randomUUID(), object: "chat.completion.chunk", created: 0, model }
  const send = (delta: object, finish: string | null = null, more: object = {}): void => {
    const choices = [{ index: 0, delta, finish_reason: finish }]
    response.write(`data: ${JSON.stringify({ ...head, choices, ...more })}\n\n`)
  }
  response.writeHead(200, { "content-type": "text/event-stream" })
  send({ role: "assistant", content: text })
  calls.forEach(({ name, input }, index) => {
    const call = { name, arguments: JSON.stringify(input) }
    send({ tool_calls: [{ index, id: `call_${randomUUID()}`, type: "function", function: call }] })
  })
  send({}, calls.length > 0 ? "tool_calls" : "stop", {
    usage: {
      prompt_tokens: tokens.input + tokens.cached,
      prompt_tokens_details: { cached_tokens: tokens.cached },
      completion_tokens: tokens.output,
      total_tokens: tokens.input + tokens.cached + tokens.output,
    },
  })
  response.end("data: [DONE]\n\n")
}

/** The streaming Chat Completions API, as far as Grok Build uses it. */
export const chatCompletions: WireFormat = async (path, body, response, play) => {
  if (path !== "/v1/chat/completions") return false
  const step = await play(decode(body as Body))
  if ("error" in step) refuse(response, step)
  else stream(response, (body as Body).model, step)
  return true
}
