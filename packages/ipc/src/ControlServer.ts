import { Endpoints } from "@c3/core/runtime/Endpoints"
import { controlSocket, Paths } from "@c3/core/runtime/Paths"
import { describeDefect } from "@c3/core/store/StoreFaults"
import { listen } from "@c3/util/Listen"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, FiberId, FiberSet } from "effect"
import { createServer, type IncomingMessage } from "node:http"

const MAX_BODY = 16 * 1024 * 1024

const readBody = (request: IncomingMessage): Effect.Effect<unknown, Refusal> =>
  Effect.async<string, Refusal>((resume) => {
    let body = ""
    request.setEncoding("utf8").on("end", () => resume(Effect.succeed(body)))
    request.on("data", (chunk: string) => {
      if (body.length > MAX_BODY) resume(refuse("The request is over 16 MB. Send less."))
      else body += chunk
    })
  }).pipe(
    Effect.tryMap({
      try: (body): unknown => JSON.parse(body || "{}"),
      catch: () => refuse("The request's body must be JSON."),
    }),
  )

/** Serves `Endpoints` as HTTP on the control socket. */
export const serveControl = Effect.gen(function* () {
  const endpoints = yield* Endpoints
  const fork = yield* FiberSet.makeRuntime()
  const server = createServer((request, response) => {
    const name = request.url?.slice(1) ?? ""
    const send = (status: number, body: unknown): Effect.Effect<unknown> =>
      Effect.sync(() =>
        response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body)),
      )
    const fiber = fork(
      readBody(request).pipe(
        Effect.flatMap((body) => endpoints.call(name, body)),
        Effect.matchEffect({
          onSuccess: (result) => send(200, result ?? {}),
          onFailure: ({ message }) => send(400, { message }),
        }),
        Effect.catchAllDefect((defect) =>
          Effect.zipRight(
            Effect.logError(`The endpoint ${name} crashed`, defect),
            send(500, { message: describeDefect(defect) }),
          ),
        ),
        Effect.interruptible,
      ),
    )
    response.on("close", () => fiber.unsafeInterruptAsFork(FiberId.none))
  })
  yield* listen(server, controlSocket(yield* Paths))
})
