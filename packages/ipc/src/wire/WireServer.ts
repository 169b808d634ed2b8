// Serves adapter wire v1, which docs/reference/wire.md specifies.
import { Paths, wireSocket } from "@c3/core/runtime/Paths"
import { Effect, FiberSet } from "effect"
import { createServer, type Socket } from "node:net"
import { listen } from "../Listen.ts"
import { withdrawPermissions } from "./Asking.ts"
import { makeCalls } from "./Calls.ts"
import { makeWire } from "./Wire.ts"
import { serveAdapter } from "./WireConnection.ts"

export const serveWire = Effect.gen(function* () {
  yield* withdrawPermissions
  const calls = yield* makeCalls
  // The listener closes last, so that shutting down is not mistaken for adapters hanging up.
  let accept = (socket: Socket): unknown => socket.destroy()
  const server = createServer({ allowHalfOpen: true }, (socket) => accept(socket.on("error", () => {})))
  yield* listen(server, wireSocket(yield* Paths))
  const fork = yield* FiberSet.makeRuntime<Effect.Effect.Context<ReturnType<typeof serveAdapter>>>()
  accept = (socket) => {
    const wire = makeWire(socket)
    return fork(
      serveAdapter(wire, calls).pipe(
        Effect.catchAllDefect((defect) => Effect.logError("An adapter's connection crashed", defect)),
        Effect.ensuring(Effect.sync(() => wire.close())),
        Effect.interruptible,
      ),
    )
  }
})
