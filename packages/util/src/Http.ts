// JSON over node:http, for the control socket, the web chat and the peer listener.
// @effect/platform's server is not used. It resets the connection when a body is over its limit, so the sender
// never learns why. It also took a call from 0.36 to 0.68 ms, and added 7 ms to the start (23 ms with HttpApi).
import { Data, Effect, FiberId, FiberSet, type Scope } from "effect"
import { once } from "node:events"
import type { IncomingMessage, RequestListener, Server, ServerResponse } from "node:http"

/** Sent as `{message}` with this status. */
export class HttpError extends Data.TaggedError("HttpError")<{
  readonly status: number
  readonly message: string
}> {}

export const reject = (status: number, message: string): HttpError => new HttpError({ status, message })

/** Fails with 413 and the message `tooBig` past `limit` bytes, before reading if the request states its length. */
export const readBody = (
  request: IncomingMessage,
  limit: number,
  tooBig: string,
): Effect.Effect<Buffer<ArrayBuffer>, HttpError> =>
  Effect.async((resume) => {
    const cutShort = (): void => resume(reject(408, "The request was cut short."))
    if (request.destroyed) return cutShort()
    if (Number(request.headers["content-length"]) > limit) return resume(reject(413, tooBig))
    const chunks: Array<Buffer> = []
    let size = 0
    request
      .on("data", (chunk: Buffer) =>
        (size += chunk.length) > limit ? resume(reject(413, tooBig)) : chunks.push(chunk),
      )
      .on("end", () => resume(Effect.succeed(Buffer.concat(chunks))))
      .on("error", cutShort)
  })

const sendJson = (response: ServerResponse, status: number, body: unknown): void => {
  if (!response.headersSent)
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body ?? {}))
}

/** Runs each request in a fiber of the scope. */
export const requestListener = <R>(options: {
  /** Its result is sent as JSON, unless it has begun a response of its own. */
  readonly handle: (
    request: IncomingMessage,
    response: ServerResponse,
  ) => Effect.Effect<unknown, HttpError, R>
  /** The answer to a request that crashed. If its status is 500, the defect is logged. */
  readonly onDefect: (defect: unknown) => HttpError
  readonly interruptOnHangUp?: boolean
}): Effect.Effect<RequestListener, never, R | Scope.Scope> =>
  Effect.map(FiberSet.makeRuntime<R>(), (fork) => (request, response) => {
    const fiber = Effect.suspend(() => options.handle(request, response)).pipe(
      Effect.catchAllDefect((defect) => {
        const error = options.onDefect(defect)
        return error.status === 500
          ? Effect.zipRight(Effect.logError(`The request to ${request.url} crashed`, defect), error)
          : error
      }),
      Effect.match({
        onSuccess: (body) => sendJson(response, 200, body),
        onFailure: ({ status, message }) => sendJson(response, status, { message }),
      }),
      Effect.interruptible,
      fork,
    )
    if (options.interruptOnHangUp) response.on("close", () => fiber.unsafeInterruptAsFork(FiberId.none))
  })

class CannotListen extends Data.TaggedError("CannotListen")<{
  readonly code: string
  readonly message: string
}> {}

/** Listens on a TCP port until the scope closes, and then ends every connection. */
export const listenOnPort = Effect.fnUntraced(function* (
  server: Server,
  port: number,
  host: string,
): Effect.fn.Return<void, CannotListen, Scope.Scope> {
  yield* Effect.addFinalizer(() => Effect.sync(() => server.close().closeAllConnections()))
  yield* Effect.tryPromise({
    try: () => once(server.listen(port, host), "listening"),
    catch: (error) => {
      const { code = "", message } = error as NodeJS.ErrnoException
      return new CannotListen({ code, message })
    },
  })
  const fork = yield* FiberSet.makeRuntime()
  server.on("error", (error) => void fork(Effect.logWarning(`Port ${port} dropped a connection`, error)))
})
