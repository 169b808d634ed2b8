import { Config } from "@c3/core/runtime/Config"
import { isDiskFault } from "@c3/core/runtime/DiskFaults"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Status } from "@c3/core/status/Status"
import { Store } from "@c3/core/store/Store"
import { Clock, Duration, Effect, FiberSet, Redacted, Schema } from "effect"
import { createHash, timingSafeEqual } from "node:crypto"
import { createServer, type IncomingMessage, type Server } from "node:http"
import { BUS_PATH, Envelope, MAX_BYTES } from "./AgentMessage.ts"
import { Mailroom } from "./AgentMessages.ts"
import { busSection } from "./Settings.ts"

type Answer = readonly [status: number, message: string]

const TOO_BIG: Answer = [413, "it is over 64 KB"]
const NO_DISK: Answer = [503, "its database is unavailable"]
const REQUEST_DEADLINE = 10_000
const MAX_CONNECTIONS = 64
const LISTEN_AGAIN = Duration.seconds(15)

/** Digests have one length, so the comparison shows nothing of the token, not even how long it is. */
const digest = (text: string): Buffer => createHash("sha256").update(text).digest()

const readBody = (request: IncomingMessage): Effect.Effect<string, Answer> =>
  Effect.async((resume) => {
    const chunks: Array<Buffer> = []
    let size = 0
    request
      .on("data", (chunk: Buffer) =>
        (size += chunk.length) > MAX_BYTES ? resume(Effect.fail(TOO_BIG)) : chunks.push(chunk),
      )
      .on("end", () => resume(Effect.succeed(Buffer.concat(chunks).toString())))
      .on("error", () => resume(Effect.fail([400, "the request was cut short"])))
  })

/** Takes other brokers' messages while the config names a port, and follows changes to it. */
export const runPeerListener = Effect.gen(function* () {
  const { sql, transaction, requireDisk } = yield* Store
  const config = yield* Config
  const hooks = yield* Hooks
  const status = yield* Status
  const mailroom = yield* Mailroom
  const fork = yield* FiberSet.makeRuntime()

  const take = Effect.fnUntraced(function* (envelope: Envelope) {
    const fresh = yield* sql`
      insert or ignore into peer_receipts values (${`${envelope.broker}:${envelope.id}`}, ${yield* Clock.currentTimeMillis})
      returning 1`
    if (fresh.length === 0) return
    const from = `${envelope.from}@${envelope.broker}`
    yield* mailroom.deliver(yield* mailroom.find(envelope.to), { ...envelope, from }, `peer:${from}`)
  }, transaction)

  const answer = Effect.fnUntraced(function* (request: IncomingMessage): Effect.fn.Return<Answer, Answer> {
    const bus = config.read(busSection)
    const given = digest(request.headers.authorization ?? "")
    if (!bus || !timingSafeEqual(given, digest(`Bearer ${Redacted.value(bus.token)}`)))
      return [401, "the two brokers' peer_bus.token differ"]
    if (request.method !== "POST" || request.url !== BUS_PATH) return [404, `only POST ${BUS_PATH} is served`]
    if (Number(request.headers["content-length"]) > MAX_BYTES) return TOO_BIG
    const envelope = yield* Effect.mapError(
      Schema.decode(Schema.parseJson(Envelope))(yield* readBody(request)),
      (): Answer => [400, "expected JSON with id, broker, from, to, text and hops"],
    )
    yield* Effect.mapError(requireDisk, () => NO_DISK)
    yield* Effect.mapError(take(envelope), ({ retry, reason }): Answer => [retry ? 429 : 422, reason])
    return [200, "stored"]
  })

  const open = (port: number, host: string): Effect.Effect<Server, Error> =>
    Effect.async((resume) => {
      const deadlines = { requestTimeout: REQUEST_DEADLINE, connectionsCheckingInterval: REQUEST_DEADLINE }
      const server = createServer(deadlines, (request, response) =>
        fork(
          Effect.merge(answer(request)).pipe(
            Effect.catchAllDefect((defect) =>
              isDiskFault(defect)
                ? Effect.succeed(NO_DISK)
                : Effect.as(Effect.logError("A peer's message crashed", defect), [
                    500,
                    "it has a fault",
                  ] as Answer),
            ),
            Effect.map(([code, message]) =>
              response
                .writeHead(code, { "content-type": "application/json", connection: "close" })
                .end(JSON.stringify({ message })),
            ),
            Effect.interruptible,
          ),
        ),
      )
      server.maxConnections = MAX_CONNECTIONS
      server.on("error", (error) => resume(Effect.fail(error)))
      server.listen(port, host, () => resume(Effect.succeed(server)))
    })

  let listening: { readonly address: string; readonly server: Server } | undefined
  let problem: string | undefined
  const close = (): void => {
    listening?.server.close().closeAllConnections()
    listening = undefined
  }
  yield* Effect.addFinalizer(() => Effect.sync(close))

  const follow = Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
    const bus = config.read(busSection)
    const address = `${bus?.bind} port ${bus?.port}`
    if (listening?.address === address) return "idle"
    close()
    problem = undefined
    if (bus?.port === undefined) return "idle"
    return yield* Effect.match(open(bus.port, bus.bind), {
      onSuccess: (server): Next => {
        listening = { address, server }
        return "idle"
      },
      onFailure: ({ message }) => {
        problem = `The peer bus cannot listen: ${message}. Free the port, or change peer_bus.port or peer_bus.bind.`
        return LISTEN_AGAIN
      },
    })
  }, Effect.uninterruptible)

  const workers = yield* makeWorkers("The listener for", follow)
  yield* hooks.on("started", () => workers.wake("peers"))
  yield* hooks.on("configChanged", () => workers.wake("peers"))
  yield* status.contribute(
    Effect.sync(() => ({
      problems: problem ? [problem] : [],
      notes: listening ? [`The peer bus listens on ${listening.address}.`] : [],
    })),
  )
})
