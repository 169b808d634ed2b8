// Calls an endpoint of the running broker over the control socket.
import type { Endpoint } from "@c3/core/runtime/Endpoints"
import { controlSocket, Paths } from "@c3/core/runtime/Paths"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { dialAddress } from "@c3/util/system/Platform"
import { Effect, Schema } from "effect"
import { OTHER_VERSION, post } from "./ControlRequest.ts"

export class NotRunning extends Schema.TaggedError<NotRunning>()("NotRunning", {}) {
  override get message(): string {
    return "c3 is not running. Start it with: c3 start"
  }
}

/** It has no timeout, since some endpoints wait for a person. */
export const callBroker = Effect.fnUntraced(function* <Request, Response, RequestJson, ResponseJson>(
  endpoint: Endpoint<Request, Response, RequestJson, ResponseJson>,
  body: NoInfer<Request>,
): Effect.fn.Return<Response, Refusal | NotRunning, Paths> {
  const socketPath = dialAddress(controlSocket(yield* Paths))
  const encoded = Schema.encodeSync(endpoint.input)(body)
  const reply = yield* Effect.promise((signal) => post(socketPath, endpoint.name, encoded, signal))
  if (reply._tag === "NotRunning") return yield* new NotRunning()
  if (reply._tag === "Refused") return yield* refuse(reply.message)
  return yield* Effect.mapError(Schema.decodeUnknown(endpoint.output)(reply.body), () =>
    refuse(OTHER_VERSION),
  )
})
