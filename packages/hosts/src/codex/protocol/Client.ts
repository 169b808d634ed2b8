// A typed JSON-RPC client of a Codex app-server.
import type { ReportUnreadable, Unreadable } from "@c3/core/ports/HostChanges"
import { VERSION } from "@c3/core/runtime/Version"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Duration, Effect, Schedule, Schema, type Scope } from "effect"
import { decodeJson, decoder } from "../../shared/Decoder.ts"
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
import { unreadable, unreadableIn } from "./Unreadable.ts"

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

const isRequest = Schema.is(Schema.Struct({ id: RequestId, method: Schema.String }))
/** How Codex refuses a method or a field that it does not have. */
const NOT_UNDERSTOOD = /unknown variant|unknown field|missing field/
/** Codex refuses to read a thread in these words for a moment, while it first saves the thread. */
const HALF_SAVED = /(paginated_threads|list_turns|list_items) is not supported yet/
const savingWait = Schedule.intersect(Schedule.exponential("25 millis"), Schedule.recurs(5))

interface ClientOptions {
  /** A request that c3 cannot read is then refused, since nobody else would answer it. */
  readonly isOnlyClient?: boolean
  readonly unreadable?: ReportUnreadable | undefined
}

/** Initializes a connection to an app-server. `listen` gets what c3 understands, in order. */
export const connectClient = Effect.fnUntraced(function* (
  transport: Transport,
  listen: (message: Incoming) => void,
  { isOnlyClient, unreadable: reportUnreadable }: ClientOptions = {},
): Effect.fn.Return<Client, Refusal, Scope.Scope> {
  const report = (change: Unreadable | undefined): void => change && reportUnreadable?.(change)
  const calls = makeCalls((message) => send(message))
  const closed = (): void => calls.end(refuse("the connection to Codex was lost"))
  let limits: Limits | undefined

  const received = (text: string): void => {
    const frame = decodeJson(text)
    const incoming = decodeIncoming(frame)
    report(unreadableIn(frame, incoming))
    if (incoming) return listen(incoming)
    if (isOnlyClient && isRequest(frame))
      return void send({ id: frame.id, error: { code: -32601, message: "c3 cannot read this request" } })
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
    const changed = Effect.sync(() => report(unreadable(method, params)))
    const result = yield* calls.request(method, params).pipe(
      Effect.retry({ schedule: savingWait, while: ({ message }) => HALF_SAVED.test(message) }),
      Effect.tapError(({ message }) => (NOT_UNDERSTOOD.test(message) ? changed : Effect.void)),
      Effect.timeoutFail({
        duration: CALL_DEADLINE,
        onTimeout: () => refuse(`Codex did not answer ${method}`),
      }),
    )
    return yield* Schema.decodeUnknown(Calls[method].result as Schema.Schema<Result<M>, unknown>)(
      result,
    ).pipe(
      Effect.tapError(() => changed),
      Effect.mapError(() => refuse(`c3 cannot read Codex's answer to ${method}; update both`)),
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
