// A typed JSON-RPC client of a Codex app-server.
import { VERSION } from "@c3/core/runtime/Version"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Duration, Effect, Schema, type Scope } from "effect"
import { decoder } from "../../shared/Decoder.ts"
import { makeCalls } from "../../shared/JsonRpc.ts"
import {
  Calls,
  type Incoming,
  type Limits,
  LimitsUpdate,
  type Method,
  Notification,
  type Params,
  RequestId,
  type Result,
  ServerRequest,
} from "./Protocol.ts"

const CALL_DEADLINE = Duration.seconds(20)

/** Opens a connection that carries one JSON text at a time, and returns a function that sends. The scope closes it. */
export type Transport = (peer: {
  readonly received: (text: string) => void
  readonly closed: () => void
}) => Effect.Effect<(text: string) => void, Refusal, Scope.Scope>

export interface Client {
  call<M extends Method>(method: M, params: Params<M>): Effect.Effect<Result<M>, Refusal>
  /**
   * Answers a request, and returns false if the connection has gone. There is no way to answer with an error:
   * Codex would take it as a denial, and close the dialog at the desk.
   */
  respond(id: RequestId, result: object): boolean
  /** The usage limits as the server last reported them. */
  limits(): Limits | undefined
  readonly closed: Effect.Effect<void>
}

const decodeJson = decoder(Schema.parseJson())
const decodeIncoming = decoder(Schema.Union(ServerRequest, Notification))
const decodeLimits = decoder(LimitsUpdate)
const decodeResponse = decoder(
  Schema.Struct({
    id: RequestId,
    // The two sides count their requests separately, so only this tells a response from a request.
    method: Schema.optional(Schema.Never),
    result: Schema.optional(Schema.Unknown),
    error: Schema.optional(Schema.Struct({ message: Schema.String })),
  }),
)

/** Initializes a connection to an app-server. `listen` gets what c3 understands, in order; the rest is dropped. */
export const connectClient = Effect.fnUntraced(function* (
  transport: Transport,
  listen: (message: Incoming) => void,
): Effect.fn.Return<Client, Refusal, Scope.Scope> {
  const calls = makeCalls((message) => send(message))
  const closed = (): void => calls.end(refuse("the connection to Codex was lost"))
  let limits: Limits | undefined

  const received = (text: string): void => {
    const frame = decodeJson(text)
    const incoming = decodeIncoming(frame)
    if (incoming) return listen(incoming)
    const update = decodeLimits(frame)
    if (update) return void (limits = update.params.rateLimits)
    const response = decodeResponse(frame)
    if (!response) return
    const { id, result, error } = response
    calls.answered(id, error ? refuse(`Codex said: ${preview(error.message, 300)}`) : Effect.succeed(result))
  }
  yield* Effect.addFinalizer(() => Effect.sync(closed))
  const write = yield* transport({ received, closed })
  const send = (frame: object): boolean => {
    if (calls.isOpen()) write(JSON.stringify(frame))
    return calls.isOpen()
  }

  const call = Effect.fnUntraced(function* <M extends Method>(method: M, params: Params<M>) {
    const result = yield* Effect.timeoutFail(calls.request(method, params), {
      duration: CALL_DEADLINE,
      onTimeout: () => refuse(`Codex did not answer ${method}`),
    })
    return yield* Effect.mapError(
      Schema.decodeUnknown(Calls[method].result as Schema.Schema<Result<M>, unknown>)(result),
      () => refuse(`c3 cannot read Codex's answer to ${method}; update both`),
    )
  })

  yield* call("initialize", {
    clientInfo: { name: "c3", version: VERSION },
    capabilities: { experimentalApi: true },
  })
  send({ method: "initialized" })
  return {
    call,
    respond: (id, result) => send({ id, result }),
    limits: () => limits,
    closed: Effect.ignore(calls.lost),
  }
})

/** Reads a list page by page, to its end or until `enough` says so of the latest page. */
export const readPages = Effect.fnUntraced(function* <A>(
  page: (
    cursor: string | undefined,
  ) => Effect.Effect<
    { readonly data: ReadonlyArray<A>; readonly nextCursor?: string | null | undefined },
    Refusal
  >,
  enough: (data: ReadonlyArray<A>) => boolean = () => false,
): Effect.fn.Return<ReadonlyArray<A>, Refusal> {
  const entries: Array<A> = []
  for (let cursor: string | undefined; ;) {
    const { data, nextCursor } = yield* page(cursor)
    entries.push(...data)
    if (!nextCursor || nextCursor === cursor || enough(data)) return entries
    cursor = nextCursor
  }
})
