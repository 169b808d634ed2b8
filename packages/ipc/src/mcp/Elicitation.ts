// Asks the person at the terminal through MCP elicitation, which the host shows and the model cannot answer.
import type { Server } from "@modelcontextprotocol/sdk/server/index.js"
import { ElicitResultSchema } from "@modelcontextprotocol/sdk/types.js"
import { Effect } from "effect"

/** Longer than its caller waits, and than the SDK's own minute. */
const FORM_WAIT_MS = 600_000

/** A host may accept a form with no fields by itself, so this one has a field. */
const YES_OR_NO = {
  type: "object",
  properties: { yes: { type: "boolean", title: "Yes" } },
  required: ["yes"],
}

/** A host's own policy may decline a form unseen, so only a filled one is an answer. */
export const askYesOrNo = (server: Server, message: string): Effect.Effect<boolean | undefined> =>
  Effect.tryPromise(async (signal) => {
    if (!server.getClientCapabilities()?.elicitation) return undefined
    const request = { method: "elicitation/create", params: { message, requestedSchema: YES_OR_NO } }
    const { action, content } = await server.request(request, ElicitResultSchema, {
      signal,
      timeout: FORM_WAIT_MS,
    })
    return action === "accept" && typeof content?.yes === "boolean" ? content.yes : undefined
  }).pipe(Effect.orElseSucceed(() => undefined))
