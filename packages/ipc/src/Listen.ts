// Serves on a Unix socket or a named pipe, and comes back if its file is removed.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { isListening } from "@c3/util/Sockets"
import { isForeign, listenAddress, ON_WINDOWS } from "@c3/util/system/Platform"
import { Effect, Schedule, type Scope } from "effect"
import { chmodSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs"
import { Server, type Socket } from "node:net"
import { dirname } from "node:path"

/** The smaller of Linux's and macOS's limits. A longer path would be cut without an error. */
const MAX_SOCKET_PATH = 103
/** Systems clear runtime folders at logout, and sweep old files from them. */
const socketCheck = Schedule.spaced("1 second")

/** Serves on a Unix socket until the scope closes, and then ends every connection. */
export const listen = Effect.fnUntraced(function* (
  server: Server,
  path: string,
): Effect.fn.Return<void, Refusal, Scope.Scope> {
  if (!ON_WINDOWS && Buffer.byteLength(path) > MAX_SOCKET_PATH)
    return yield* refuse(
      `The socket path ${path} is over ${MAX_SOCKET_PATH} bytes. Set C3_RUN_DIR to a shorter folder.`,
    )
  const address = listenAddress(path)
  if (yield* isListening(address))
    return yield* refuse(`Another broker is listening on ${path}. Stop it first.`)
  // A broker that was killed leaves its socket file behind.
  rmSync(path, { force: true })
  const sockets = new Set<Socket>()
  server.on("connection", (socket: Socket) => sockets.add(socket.on("close", () => sockets.delete(socket))))
  // `dialAddress` says why a pipe has a file too.
  const finishFile = (): void =>
    ON_WINDOWS ? writeFileSync(path, String(process.pid)) : chmodSync(path, 0o600)
  const bind = Effect.async<void, Refusal>((resume) => {
    server.removeAllListeners("error")
    server.on("error", (error) => resume(refuse(`Cannot listen on ${path}: ${error.message}`)))
    server.listen(address, () => resume(Effect.ignore(Effect.try(finishFile))))
  })
  // An HTTP server's own `close` would also end its idle connections.
  const unbind = (): void => void Server.prototype.close.call(server)
  yield* Effect.acquireRelease(bind, () =>
    Effect.sync(() => {
      if (ON_WINDOWS) rmSync(path, { force: true })
      server.close()
      for (const socket of sockets) socket.destroy()
    }),
  )

  const bindAgain = Effect.gen(function* () {
    yield* Effect.try(() => mkdirSync(dirname(path), { recursive: true, mode: 0o700 }))
    // In a folder of another user's, they could pose as the broker.
    if (yield* Effect.try(() => isForeign(dirname(path)))) return
    if (ON_WINDOWS) return yield* Effect.try(finishFile)
    unbind()
    yield* bind
    yield* Effect.logInfo(`${path} was removed, and c3 listens there again`)
  })
  yield* Effect.ignore(Effect.unless(bindAgain, () => existsSync(path))).pipe(
    Effect.uninterruptible,
    Effect.schedule(socketCheck),
    Effect.forkScoped,
  )
})
