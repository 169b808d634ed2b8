// How OpenAI's two APIs refuse a request.
import type { ServerResponse } from "node:http"
import { sendJson } from "./ModelServer.ts"
import type { ServiceError } from "./Script.ts"

export const refuse = (
  response: ServerResponse,
  { status, error: message, resetsAt }: ServiceError,
): void => {
  if (resetsAt === undefined) {
    const type =
      status >= 500 ? "server_error" : status === 429 ? "rate_limit_exceeded" : "invalid_request_error"
    return sendJson(response, status, { error: { type, message } })
  }
  const reset = Math.ceil(resetsAt / 1000)
  sendJson(
    response,
    status,
    { error: { type: "usage_limit_reached", message, plan_type: "plus", resets_at: reset } },
    {
      "x-codex-primary-used-percent": "100.0",
      "x-codex-primary-window-minutes": "300",
      "x-codex-primary-reset-at": String(reset),
    },
  )
}
