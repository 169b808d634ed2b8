// Lets a logged-in page run the operations that are marked `.web()`, and no other part of the control API.
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { Effect, Schema } from "effect"
import { MAX_TEXT_BYTES } from "../Protocol.ts"
import { type Handler, readJson, refused } from "./Requests.ts"

/** A name must be `area/verb`, which keeps out the chat's own `web/link`, `web/logout` and `web/ca`. */
const OPERATION = /^POST \/api\/operations\/([\w-]+(?:\/[\w-]+)+)$/
const MAX_INPUT_BYTES = 4 * MAX_TEXT_BYTES

/** Takes a request's method and path. */
export const operationHandler = (request: string): Handler | undefined => {
  const name = OPERATION.exec(request)?.[1]
  if (name === undefined) return undefined
  return Effect.fnUntraced(function* (exchange) {
    const input = yield* readJson(exchange, Schema.Unknown, MAX_INPUT_BYTES)
    const running = (yield* Endpoints).call(`web/${name}`, input)
    return yield* refused(running)
  })
}
