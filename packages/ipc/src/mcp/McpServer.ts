// Listens for adapters, and gives each its own MCP server.
import { Hello } from "@c3/core/ports/Hello"
import { mcpSocket, Paths } from "@c3/core/runtime/Paths"
import { Effect, FiberSet, Schema } from "effect"
import { createServer, type Socket } from "node:net"
import { listen } from "../Listen.ts"

/** Keeps the MCP SDK, zod and ajv out of the start-up. */
const loadConnection = Effect.promise(() => import("./McpConnection.ts"))

const MAX_HELLO = 256 * 1024

/** Reads the first line and leaves the socket paused just after it. */
const firstLine = (socket: Socket): Effect.Effect<string> =>
  Effect.async((resume) => {
    let head = Buffer.alloc(0)
    const onData = (chunk: Buffer): void => {
      head = Buffer.concat([head, chunk])
      const end = head.indexOf("\n")
      if (head.length > MAX_HELLO && end < 0) socket.destroy()
      if (end < 0) return
      socket.off("data", onData).pause()
      socket.unshift(head.subarray(end + 1))
      resume(Effect.succeed(head.toString("utf8", 0, end)))
    }
    socket.on("data", onData).once("close", () => resume(Effect.interrupt))
  })

const serveAdapter = Effect.fnUntraced(
  function* (socket: Socket) {
    const hello = yield* Schema.decode(Schema.parseJson(Hello))(yield* firstLine(socket))
    const { serveConnection } = yield* loadConnection
    yield* Effect.annotateLogs(serveConnection(socket, hello), { session: hello.instance })
  },
  // The hello may hold a host's token, so the parse error is not logged.
  Effect.catchTag("ParseError", () =>
    Effect.logWarning("Closed an MCP connection that did not begin with a hello"),
  ),
  Effect.catchAllDefect((defect) => Effect.logError("An MCP connection crashed", defect)),
  (serving, socket) =>
    Effect.ensuring(
      serving,
      Effect.sync(() => socket.destroy()),
    ),
  Effect.interruptible,
)

export const serveMcp = Effect.gen(function* () {
  // The listener closes last, so that shutting down is not mistaken for adapters hanging up.
  const server = createServer((socket) => accept(socket.on("error", () => socket.destroy())))
  let accept = (socket: Socket): unknown => socket.destroy()
  yield* listen(server, mcpSocket(yield* Paths))
  const fork = yield* FiberSet.makeRuntime<Effect.Effect.Context<ReturnType<typeof serveAdapter>>>()
  accept = (socket) => fork(serveAdapter(socket))
  // An upgrade may replace the bundle before the first adapter comes. The delay lets a backlog go first.
  fork(Effect.delay(loadConnection, "30 seconds"))
})
