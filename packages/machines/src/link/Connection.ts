// Runs calls in both directions over one byte stream, a line of JSON each. Nothing that the other end sends is trusted.
import { LineSplitter, MAX_FRAME } from "@c3/ipc/wire/Frames"
import { type Rpc, RpcClient, RpcClientError, type RpcGroup, type RpcMessage, RpcServer } from "@effect/rpc"
import { Deferred, Duration, Effect, Either, Mailbox, Schedule, Schema, type Scope } from "effect"
import type { Duplex } from "node:stream"
import {
  type HubClient,
  type HubHandlers,
  HubRpcs,
  type MemberClient,
  type MemberHandlers,
  MemberRpcs,
} from "./Rpcs.ts"

/** TCP can take minutes to notice that a laptop has gone to sleep. */
const heartbeat = Schedule.spaced(Duration.seconds(4))
const MISSED_BEATS = 3
const MAX_CALLS_IN_FLIGHT = 512
const MAX_UNSENT_BYTES = 16 * MAX_FRAME
/** Of the calls in flight, and again of the frames that wait to be handled. */
const MAX_HELD_BYTES = 4 * MAX_FRAME

const Frame = Schema.Struct({
  _tag: Schema.String,
  id: Schema.optional(Schema.String.pipe(Schema.pattern(/^\d{1,20}$/))),
  requestId: Schema.optional(Schema.String.pipe(Schema.pattern(/^\d{1,20}$/))),
  tag: Schema.optional(Schema.String),
})
const isFrame = Schema.is(Frame)

export interface Connection<Client> {
  readonly client: Client
  /** Returns the reason once the link has ended. Calls in flight then fail. */
  readonly ended: Effect.Effect<string>
  readonly close: (reason: string) => void
  readonly isOpen: () => boolean
}

const connect = Effect.fnUntraced(function* <Ours extends Rpc.Any, Theirs extends Rpc.Any>(
  stream: Duplex,
  ours: RpcGroup.RpcGroup<Ours>,
  theirs: RpcGroup.RpcGroup<Theirs>,
  handlers: RpcGroup.HandlersFrom<Ours>,
) {
  const ended = yield* Deferred.make<string>()
  const close = (reason: string): void => {
    Deferred.unsafeDone(ended, Effect.succeed(reason))
    stream.destroy()
  }
  yield* Effect.addFinalizer(() => Effect.sync(() => close("c3 is stopping")))
  const lost = new RpcClientError.RpcClientError({ reason: "Protocol", message: "The link has dropped." })

  const write = (frame: object): void => {
    if (stream.writableLength > MAX_UNSENT_BYTES) close("the other end has stopped reading")
    if (stream.writable) stream.write(`${JSON.stringify(frame)}\n`)
  }

  const frames = yield* Mailbox.make<readonly [frame: typeof Frame.Type, size: number]>()
  let unhandledBytes = 0
  const lines = new LineSplitter()
  let silentBeats = 0
  stream
    .on("data", (chunk: Buffer) => {
      silentBeats = 0
      for (const { text } of lines.push(chunk)) {
        const frame = Either.getOrUndefined(Either.try((): unknown => JSON.parse(text)))
        if (!isFrame(frame)) return close("the other end sent something that is not c3's")
        frames.unsafeOffer([frame, text.length])
        unhandledBytes += text.length + MAX_HELD_BYTES / MAX_CALLS_IN_FLIGHT
      }
      if (lines.overflowed) close("the other end sent too long a line")
      // Reading goes on once these are handled.
      else if (unhandledBytes > MAX_HELD_BYTES) stream.pause()
    })
    .on("error", ({ message }) => close(message))
    .on("end", () => close("the other end hung up"))
    .on("close", () => close("the connection closed"))
    .resume()

  /** The size of each call, by its id. */
  const inFlight = new Map<string, number>()
  let inFlightBytes = 0
  let toServer: (clientId: number, data: RpcMessage.FromClientEncoded) => Effect.Effect<void>
  let toClient: (data: RpcMessage.FromServerEncoded) => Effect.Effect<void>
  const disconnects = yield* Mailbox.make<number>()
  const serverSide = yield* RpcServer.Protocol.make((receive) => {
    toServer = receive
    return Effect.succeed({
      disconnects,
      send: (_, response) =>
        Effect.sync(() => {
          if (response._tag === "Exit") {
            inFlightBytes -= inFlight.get(response.requestId) ?? 0
            inFlight.delete(response.requestId)
          }
          write(response)
        }),
      end: () => Effect.void,
      clientIds: Effect.succeed(new Set([0])),
      initialMessage: Effect.succeedNone,
      supportsAck: true,
      supportsTransferables: false,
      supportsSpanPropagation: false,
    })
  })
  const clientSide = yield* RpcClient.Protocol.make((receive) => {
    toClient = receive
    return Effect.succeed({
      send: (request) => Effect.suspend(() => (stream.writable ? Effect.sync(() => write(request)) : lost)),
      supportsAck: true,
      supportsTransferables: false,
    })
  })
  yield* RpcServer.make(ours, { disableTracing: true, disableFatalDefects: true }).pipe(
    Effect.provideService(RpcServer.Protocol, serverSide),
    Effect.provide(yield* ours.toHandlersContext(handlers as never)),
    Effect.interruptible,
    Effect.forkScoped,
  )
  const client = yield* Effect.provideService(
    RpcClient.make(theirs, { disableTracing: true }),
    RpcClient.Protocol,
    clientSide,
  )

  const receive = (frame: typeof Frame.Type, size: number): Effect.Effect<void> => {
    switch (frame._tag) {
      case "Request": {
        const { id = "", tag = "" } = frame
        // The library would fail every call in flight, and a newer release may make calls that this one lacks.
        if (!ours.requests.has(tag)) {
          const cause = { _tag: "Die", defect: `This version of c3 has no call ${tag.slice(0, 40)}` }
          return Effect.sync(() => write({ _tag: "Exit", requestId: id, exit: { _tag: "Failure", cause } }))
        }
        inFlightBytes += size
        if (
          inFlight.has(id) ||
          inFlight.set(id, size).size > MAX_CALLS_IN_FLIGHT ||
          inFlightBytes > MAX_HELD_BYTES
        )
          return Effect.sync(() => close("the other end made too many calls at once"))
        return toServer(0, frame as RpcMessage.FromClientEncoded)
      }
      case "Ack":
      case "Interrupt":
        return toServer(0, frame as RpcMessage.FromClientEncoded)
      case "Chunk":
      case "Exit":
      case "Defect":
        return toClient(frame as RpcMessage.FromServerEncoded)
      default:
        return Effect.void
    }
  }
  const reading = Effect.gen(function* () {
    const [taken] = yield* frames.takeAll
    unhandledBytes = 0
    for (const [frame, size] of taken) yield* receive(frame, size)
    stream.resume()
  })
  yield* Effect.forever(reading).pipe(
    Effect.catchAllDefect(() => Effect.sync(() => close("the other end sent something that is not c3's"))),
    Effect.interruptible,
    Effect.forkScoped,
  )

  const beat = Effect.sync(() =>
    ++silentBeats > MISSED_BEATS ? close("the other end has stopped answering") : write({ _tag: "Ping" }),
  )
  yield* Effect.forkScoped(Effect.interruptible(Effect.schedule(beat, heartbeat)))
  // The library forgets a call whose answer crashed its decoder, and only a defect still reaches that call.
  const failCalls = Effect.suspend(() =>
    Effect.andThen(toClient({ _tag: "ClientProtocolError", error: lost }), () =>
      toClient({ _tag: "Defect", defect: lost.message }),
    ),
  )
  yield* Effect.addFinalizer(() =>
    Effect.zipRight(
      Effect.sync(() => close("c3 is stopping")),
      failCalls,
    ),
  )
  return {
    client,
    close,
    isOpen: () => !stream.destroyed,
    ended: Effect.zipLeft(Deferred.await(ended), failCalls),
  }
})

/** The hub's end. */
export const connectToMember = (stream: Duplex, handlers: HubHandlers) =>
  connect(stream, HubRpcs, MemberRpcs, handlers) as Effect.Effect<
    Connection<MemberClient>,
    never,
    Scope.Scope
  >

/** A member's end. */
export const connectToHub = (stream: Duplex, handlers: MemberHandlers) =>
  connect(stream, MemberRpcs, HubRpcs, handlers) as Effect.Effect<Connection<HubClient>, never, Scope.Scope>
