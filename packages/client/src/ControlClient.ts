// Calls an endpoint of the running broker over the control socket.
import type { Endpoint } from "@c3/core/runtime/Endpoints"
import { controlSocket, Paths } from "@c3/core/runtime/Paths"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { dialAddress } from "@c3/util/system/Platform"
import { Effect, Schema } from "effect"
import { type IncomingMessage, request } from "node:http"
import { json } from "node:stream/consumers"

export class NotRunning extends Schema.TaggedError<NotRunning>()("NotRunning", {}) {
  override get message(): string {
    return "c3 is not running. Start it with: c3 start"
  }
}

const Problem = Schema.Struct({ message: Schema.String })
const cutOff = (): Refusal => refuse("The broker stopped before it answered. Look at: c3 status")
const otherVersion = (): Refusal => refuse("The running broker is another version of c3. Restart it.")

/** It has no timeout, since some endpoints wait for a person. */
export const callBroker = Effect.fnUntraced(function* <Request, Response, RequestJson, ResponseJson>(
  endpoint: Endpoint<Request, Response, RequestJson, ResponseJson>,
  body: NoInfer<Request>,
): Effect.fn.Return<Response, Refusal | NotRunning, Paths> {
  const socketPath = dialAddress(controlSocket(yield* Paths))
  const payload = JSON.stringify(Schema.encodeSync(endpoint.input)(body))
  const response = yield* Effect.async<IncomingMessage, Refusal | NotRunning>((resume, signal) => {
    request({ socketPath, path: `/${endpoint.name}`, method: "POST", agent: false, signal }, (reply) =>
      resume(Effect.succeed(reply)),
    )
      .on("error", (error: NodeJS.ErrnoException) =>
        resume(error.syscall === "connect" ? new NotRunning() : cutOff()),
      )
      .end(payload)
  })
  const result = yield* Effect.tryPromise({ try: () => json(response), catch: cutOff })
  if (response.statusCode !== 200)
    return yield* Schema.is(Problem)(result) ? refuse(result.message) : otherVersion()
  return yield* Effect.mapError(Schema.decodeUnknown(endpoint.output)(result), otherVersion)
})
