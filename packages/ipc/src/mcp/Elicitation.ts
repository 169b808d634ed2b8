// Asks the person at the terminal through MCP elicitation, which the host shows and the model cannot answer.
import type { Adapter } from "@c3/core/ports/HostDriver"
import type { Server } from "@modelcontextprotocol/sdk/server/index.js"
import { type ElicitRequest, ElicitResultSchema } from "@modelcontextprotocol/sdk/types.js"
import { Effect } from "effect"

const FORM_WAIT_MS = 600_000

/** A host may accept a form with no fields by itself, so this one has a field. */
const YES_OR_NO = {
  type: "object",
  properties: { yes: { type: "boolean", title: "Yes" } },
  required: ["yes"],
}

export const elicitThrough =
  (server: () => Server): Adapter["elicit"] =>
  (message, requestedSchema) => {
    const request = { method: "elicitation/create", params: { message, requestedSchema } } as ElicitRequest
    return Effect.tryPromise(async (signal) => {
      if (!server().getClientCapabilities()?.elicitation) return undefined
      const { action, content } = await server().request(request, ElicitResultSchema, {
        signal,
        timeout: FORM_WAIT_MS,
      })
      return action === "accept" ? content : undefined
    }).pipe(Effect.orElseSucceed(() => undefined))
  }

/** A host's own policy may decline a form unseen, so only a filled one is an answer. */
export const askYesOrNo =
  (elicit: Adapter["elicit"]) =>
  (question: string): Effect.Effect<boolean | undefined> =>
    Effect.map(elicit(question, YES_OR_NO), (form) => (typeof form?.yes === "boolean" ? form.yes : undefined))
