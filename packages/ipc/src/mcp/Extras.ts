// Serves the MCP prompt and the page that only some hosts get.
import type { HostDriver, ToolCall } from "@c3/core/ports/HostDriver"
import type { Refusal } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import type { Server } from "@modelcontextprotocol/sdk/server/index.js"
import {
  ErrorCode,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  ListResourcesRequestSchema,
  McpError,
  ReadResourceRequestSchema,
  type ServerCapabilities,
} from "@modelcontextprotocol/sdk/types.js"
import { Effect, Either } from "effect"
import { callId } from "./FetchReceipts.ts"

const APP_TYPE = "text/html;profile=mcp-app"

const FETCH_PROMPT = {
  name: "fetch-queue",
  description: "Bring in the messages that wait in the attached topic",
  arguments: [
    { name: "limit", description: "How many. A full page by default" },
    { name: "ack", description: "false only looks, and leaves them queued" },
  ],
}

export const extraCapabilities = ({ experimental, fetchPrompt, app }: HostDriver): ServerCapabilities => ({
  ...(experimental && { experimental }),
  ...(fetchPrompt && { prompts: {} }),
  ...(app && { resources: {}, extensions: { "io.modelcontextprotocol/ui": { mimeTypes: [APP_TYPE] } } }),
})

const invalid = (message: string): McpError => new McpError(ErrorCode.InvalidParams, message)

export const serveExtras = (
  server: Server,
  { fetchPrompt, app }: HostDriver,
  callTool: (call: ToolCall) => Effect.Effect<string, Refusal>,
  answer: <A>(serving: Effect.Effect<A>, signal: AbortSignal) => Promise<A>,
): void => {
  const textOf = async (serving: Effect.Effect<string, Refusal>, signal: AbortSignal): Promise<string> =>
    Either.getOrThrowWith(await answer(Effect.either(serving), signal), ({ message }) => invalid(message))

  if (fetchPrompt) {
    server.setRequestHandler(ListPromptsRequestSchema, () => ({ prompts: [FETCH_PROMPT] }))
    server.setRequestHandler(GetPromptRequestSchema, async ({ params }, { requestId, signal }) => {
      if (params.name !== FETCH_PROMPT.name) throw invalid(`c3's only prompt is ${FETCH_PROMPT.name}.`)
      // A form sends a field that was left empty as empty text.
      const ack = parseSwitch(params.arguments?.ack?.trim() || "true")
      if (ack === undefined) throw invalid("ack must be true or false.")
      const args = { limit: params.arguments?.limit?.trim() || "all", ack }
      const call = { name: "fetch_queue", args, meta: params._meta ?? {}, id: callId(requestId) }
      return {
        messages: [{ role: "user", content: { type: "text", text: await textOf(callTool(call), signal) } }],
      }
    })
  }
  if (app) {
    const { uri, name } = app
    server.setRequestHandler(ListResourcesRequestSchema, () => ({
      resources: [{ uri, name, mimeType: APP_TYPE }],
    }))
    server.setRequestHandler(ReadResourceRequestSchema, async ({ params }, { signal }) => {
      if (params.uri !== uri) throw invalid(`c3's only resource is ${uri}.`)
      return { contents: [{ uri, mimeType: APP_TYPE, text: await textOf(app.html, signal) }] }
    })
  }
}
