import { randomUUID } from "node:crypto"
import type { ServerResponse } from "node:http"
import type { WireFormat } from "./ModelServer.ts"
import { refuse } from "./OpenAiErrors.ts"
import { type ModelReply, type ModelRequest, withDefaults } from "./Script.ts"

type Content = string | ReadonlyArray<{ readonly text?: string }>

interface Entry {
  readonly type?: string
  readonly role?: string
  readonly content?: Content
  readonly output?: Content
}

interface Tool {
  readonly type: string
  readonly name?: string
  /** The members of a namespace. */
  readonly tools?: ReadonlyArray<Tool>
}

interface Body {
  readonly model: string
  readonly instructions?: string
  readonly input: ReadonlyArray<Entry>
  readonly tools?: ReadonlyArray<Tool>
  readonly text?: { readonly format?: { readonly type: string } }
}

const textOf = ({ content, output }: Entry): string => {
  const parts = content ?? output ?? ""
  return typeof parts === "string" ? parts : parts.map(({ text }) => text ?? "").join("\n")
}

const namesOf = ({ type, name = type, tools }: Tool): ReadonlyArray<string> =>
  tools ? tools.flatMap(namesOf).map((member) => `${name}.${member}`) : [name]

const decode = ({ model, instructions = "", input, tools = [] }: Body): ModelRequest => {
  const fresh = input.slice(
    input.findLastIndex((it) => it.role === "assistant" || it.type === "function_call") + 1,
  )
  const isResult = ({ type }: Entry): boolean => type === "function_call_output"
  return {
    model,
    tools: tools.flatMap(namesOf),
    said: fresh
      .filter((entry) => !isResult(entry))
      .map(textOf)
      .join("\n"),
    // This format has no mark for a failed call.
    results: fresh.filter(isResult).map((entry) => ({ text: textOf(entry), failed: false })),
    transcript: [instructions, ...input.map(textOf)].join("\n"),
  }
}

/** A subscription's limits come with every answer. */
const PLAN_LIMITS = {
  "x-codex-primary-used-percent": "12.0",
  "x-codex-primary-window-minutes": "300",
  "x-codex-secondary-used-percent": "34.0",
  "x-codex-secondary-window-minutes": "10080",
}

const stream = (response: ServerResponse, { text, calls, tokens }: ModelReply): void => {
  const send = (type: string, fields: object): void =>
    void response.write(
      `event: response.${type}\ndata: ${JSON.stringify({ type: `response.${type}`, ...fields })}\n\n`,
    )
  const id = `resp_${randomUUID()}`
  response.writeHead(200, { "content-type": "text/event-stream", ...PLAN_LIMITS })
  send("created", { response: { id } })
  if (text) {
    const phase = calls.length > 0 ? "commentary" : "final_answer"
    const item = { type: "message", role: "assistant", phase, id: `msg_${randomUUID()}`, content: [] }
    send("output_item.added", { item })
    send("output_text.delta", { delta: text })
    send("output_item.done", { item: { ...item, content: [{ type: "output_text", text }] } })
  }
  for (const call of calls) {
    const [name, namespace] = call.name.split(".").reverse()
    const named = { name, namespace, call_id: `call_${randomUUID()}` }
    send("output_item.done", {
      item: { type: "function_call", ...named, arguments: JSON.stringify(call.input) },
    })
  }
  const usage = {
    input_tokens: tokens.input + tokens.cached,
    input_tokens_details: { cached_tokens: tokens.cached },
    output_tokens: tokens.output,
    total_tokens: tokens.input + tokens.cached + tokens.output,
  }
  send("completed", { response: { id, usage } })
  response.end()
}

/** As a step's `error`, it fails the response in its stream, as the service does when the input is too long. */
export const CONTEXT_OVERFLOW = "Your input exceeds the context window of this model."

const overflow = (response: ServerResponse): void => {
  const error = { code: "context_length_exceeded", message: CONTEXT_OVERFLOW }
  const event = { type: "response.failed", response: { id: `resp_${randomUUID()}`, error } }
  response.writeHead(200, { "content-type": "text/event-stream" })
  response.end(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
}

/** The streaming Responses API, as far as Codex uses it. A tool in a namespace is named `namespace.tool`. */
export const openAiResponses: WireFormat = async (path, body, response, play) => {
  if (path !== "/v1/responses") return false
  // Codex's terminal asks for a title by itself.
  const forTitle = (body as Body).text?.format?.type === "json_schema"
  const step = forTitle ? withDefaults({ text: '{"title":"A title"}' }) : await play(decode(body as Body))
  if ("error" in step && step.error === CONTEXT_OVERFLOW) overflow(response)
  else if ("error" in step) refuse(response, step)
  else stream(response, step)
  return true
}
