// Serves `Endpoints` as HTTP on the control socket. @effect/rpc is not used: it wraps each call in an envelope,
// and installed hooks, mods and plugins post plain JSON to fixed paths.
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { Hooks } from "@c3/core/runtime/Hooks"
import { controlSocket, Paths } from "@c3/core/runtime/Paths"
import { describeDefect } from "@c3/core/store/StoreFaults"
import { readBody, reject, requestListener } from "@c3/util/Http"
import { Effect, FiberSet } from "effect"
import { createServer } from "node:http"
import type { Duplex } from "node:stream"
import { listen } from "./Listen.ts"

declare module "@c3/core/runtime/Hooks" {
  interface HookEvents {
    /** A client has asked to leave HTTP on the control socket. The listener that knows the path takes the socket. */
    readonly controlUpgraded: { readonly path: string | undefined; readonly socket: Duplex }
  }
}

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
  const hooks = yield* Hooks
  const fork = yield* FiberSet.makeRuntime()
  const server = createServer(listener).on("upgrade", (request, socket, head) => {
    // The server has stopped listening for this socket's errors, and one with no listener would end the broker.
    socket.on("error", () => socket.destroy()).unshift(head)
    fork(hooks.emit("controlUpgraded", { path: request.url, socket }))
  })
  yield* listen(server, controlSocket(yield* Paths))
})
