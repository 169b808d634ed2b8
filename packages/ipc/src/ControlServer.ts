// Serves `Endpoints` as HTTP on the control socket. @effect/rpc is not used: it wraps each call in an envelope,
// and installed hooks, mods and plugins post plain JSON to fixed paths.
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { controlSocket, Paths } from "@c3/core/runtime/Paths"
import { describeDefect } from "@c3/core/store/StoreFaults"
import { readBody, reject, requestListener } from "@c3/util/Http"
import { Effect } from "effect"
import { createServer } from "node:http"
import { listen } from "./Listen.ts"

const MAX_BODY = 16 * 1024 * 1024

export const serveControl = Effect.gen(function* () {
  const endpoints = yield* Endpoints
  const listener = yield* requestListener({
    handle: (request) =>
      readBody(request, MAX_BODY, "The request is over 16 MB. Send less.").pipe(
        Effect.tryMap({
          try: (body): unknown => JSON.parse(body.toString() || "{}"),
          catch: () => reject(400, "The request's body must be JSON."),
        }),
        Effect.flatMap((body) => endpoints.call(request.url?.slice(1) ?? "", body)),
        Effect.mapError(({ message }) => reject(400, message)),
      ),
    onDefect: (defect) => reject(500, describeDefect(defect)),
    interruptOnHangUp: true,
  })
  yield* listen(createServer(listener), controlSocket(yield* Paths))
})
