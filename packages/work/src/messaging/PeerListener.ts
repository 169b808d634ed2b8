// Receives other brokers' messages while the config names a port, and follows changes to it.
import { Config } from "@c3/core/runtime/Config"
import { isDiskFault } from "@c3/core/runtime/DiskFaults"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Status } from "@c3/core/status/Status"
import { Store } from "@c3/core/store/Store"
import { type HttpError, listenOnPort, readBody, reject, requestListener } from "@c3/util/Http"
import { Duration, Effect, Either, Redacted, Schema, ScopedRef } from "effect"
import { createHash, timingSafeEqual } from "node:crypto"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import { AgentMessages, BUS_PATH, Envelope, MAX_BYTES } from "./AgentMessages.ts"
import { MessagingRepo } from "./MessagingRepo.ts"
import { busSection } from "./Settings.ts"

const DEADLINES = { requestTimeout: 10_000, connectionsCheckingInterval: 10_000 }
const MAX_CONNECTIONS = 64
const LISTEN_AGAIN = Duration.seconds(15)

const noDisk = (): HttpError => reject(503, "its database is unavailable")

/** Digests have one length, so the comparison shows nothing of the token, not even how long it is. */
const digest = (text: string): Buffer => createHash("sha256").update(text).digest()

const receive = Effect.fnUntraced(function* (envelope: Envelope) {
  const [repo, messages] = yield* Effect.all([MessagingRepo, AgentMessages])
  if (!(yield* repo.addReceipt(`${envelope.broker}:${envelope.id}`))) return
  const from = `${envelope.from}@${envelope.broker}`
  yield* messages.deliver(yield* messages.find(envelope.to), { ...envelope, from }, `peer:${from}`)
})

const handle = Effect.fnUntraced(function* (request: IncomingMessage, response: ServerResponse) {
  const { transaction, requireDisk } = yield* Store
  response.setHeader("connection", "close")
  const bus = (yield* Config).read(busSection)
  const given = digest(request.headers.authorization ?? "")
  if (!bus || !timingSafeEqual(given, digest(`Bearer ${Redacted.value(bus.token)}`)))
    return yield* reject(401, "the two brokers' peer_bus.token differ")
  if (request.method !== "POST" || request.url !== BUS_PATH)
    return yield* reject(404, `only POST ${BUS_PATH} is served`)
  const body = yield* readBody(request, MAX_BYTES, "it is over 64 KB")
  const envelope = yield* Effect.mapError(Schema.decode(Schema.parseJson(Envelope))(body.toString()), () =>
    reject(400, "expected JSON with id, broker, from, to, text and hops"),
  )
  yield* Effect.mapError(requireDisk, noDisk)
  yield* Effect.mapError(transaction(receive(envelope)), ({ retry, reason }) =>
    reject(retry ? 429 : 422, reason),
  )
  return { message: "stored" }
})

export const startPeerListener = Effect.gen(function* () {
  const config = yield* Config
  const listener = yield* requestListener({
    handle,
    onDefect: (defect) => (isDiskFault(defect) ? noDisk() : reject(500, "it has a fault")),
  })
  /** Setting it closes the server before. */
  const server = yield* ScopedRef.make<void>(() => undefined)
  let listening: string | undefined
  let problem: string | undefined

  const follow = Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
    const bus = config.read(busSection)
    const address = `${bus?.bind} port ${bus?.port}`
    if (listening === address) return "idle"
    listening = problem = undefined
    yield* ScopedRef.set(server, Effect.void)
    if (bus?.port === undefined) return "idle"
    const created = Object.assign(createServer(DEADLINES, listener), { maxConnections: MAX_CONNECTIONS })
    const opened = yield* Effect.either(ScopedRef.set(server, listenOnPort(created, bus.port, bus.bind)))
    if (Either.isRight(opened)) listening = address
    else
      problem = `The peer bus cannot listen: ${opened.left.message}. Free the port, or change peer_bus.port or peer_bus.bind.`
    return problem ? LISTEN_AGAIN : "idle"
  }, Effect.uninterruptible)

  const wake = (yield* makeWorkers("The listener for", follow)).wake("peers")
  yield* (yield* Hooks).on("configChanged", () => wake)
  yield* (yield* Status).contribute(
    Effect.sync(() => ({
      problems: problem ? [problem] : [],
      notes: listening ? [`The peer bus listens on ${listening}.`] : [],
    })),
  )
  yield* wake
})
