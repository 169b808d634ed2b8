// JSON-RPC with Grok's leader, the process that runs the conversations of all its terminals.
import { refuse } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { Deferred, Effect, Schema } from "effect"
import { connect } from "node:net"
import { decoder, maybe } from "../../shared/Decoder.ts"
import { makeCalls } from "../../shared/JsonRpc.ts"
import type { Incoming } from "../protocol/Protocol.ts"

const PROTOCOL_VERSION = 1
export const MAX_FRAME = 64 * 1024 * 1024
const HEADER = 4

const decodeFrame = decoder(
  Schema.parseJson(
    Schema.Union(
      Schema.Struct({
        type: Schema.Literal("registered"),
        ready: maybe(Schema.Boolean),
        leader_protocol_version: maybe(Schema.Number),
      }),
      Schema.Struct({ type: Schema.Literal("leader_ready") }),
      Schema.Struct({
        type: Schema.Literal("acp"),
        payload: Schema.parseJson(
          Schema.Struct({
            id: maybe(Schema.Union(Schema.Number, Schema.String)),
            method: maybe(Schema.String),
            params: Schema.optional(Schema.Unknown),
            result: Schema.optional(Schema.Unknown),
            error: maybe(Schema.Struct({ message: Schema.String })),
          }),
        ),
      }),
    ),
  ),
)

export const encodeFrame = (frame: object): Buffer => {
  const body = Buffer.from(JSON.stringify(frame))
  const header = Buffer.alloc(HEADER)
  header.writeUInt32BE(body.length)
  return Buffer.concat([header, body])
}

/** Registers as one more client of the leader. `heard` gets what Grok sends, in order. */
export const dialLeader = Effect.fnUntraced(function* (path: string, heard: (message: Incoming) => void) {
  const ready = yield* Deferred.make<void>()
  const socket = yield* Effect.acquireRelease(
    Effect.sync(() => connect(path)),
    (open) => Effect.sync(() => open.destroySoon()),
  )
  const send = (message: object): void =>
    void socket.write(encodeFrame({ type: "acp", payload: JSON.stringify({ jsonrpc: "2.0", ...message }) }))
  const calls = makeCalls(send)
  const giveUp = (reason: string): void => {
    calls.end(refuse(reason))
    socket.destroy()
  }

  const take = (frame: ReturnType<typeof decodeFrame>): void => {
    if (!frame) return
    if (frame.type === "acp") {
      const { id, method, params, result, error } = frame.payload
      if (method !== undefined) return heard({ id, method, params })
      return calls.answered(
        id,
        error ? refuse(`Grok answered: ${preview(error.message, 200)}`) : Effect.succeed(result),
      )
    }
    if (frame.type === "registered" && frame.leader_protocol_version !== PROTOCOL_VERSION)
      return giveUp("this Grok's leader speaks another protocol version; update c3 and Grok")
    if (frame.type === "leader_ready" || frame.ready !== false) Deferred.unsafeDone(ready, Effect.void)
  }

  let length: number | undefined
  socket.on("readable", () => {
    for (;;) {
      const bytes = socket.read(length ?? HEADER) as Buffer | null
      if (!bytes || bytes.length < (length ?? HEADER)) return
      if (length === undefined) length = bytes.readUInt32BE() || undefined
      else {
        length = undefined
        take(decodeFrame(bytes.toString()))
      }
      if (length !== undefined && length > MAX_FRAME) return giveUp("Grok's leader sent a frame over 64 MiB")
    }
  })
  socket.on("error", ({ code }: NodeJS.ErrnoException) => giveUp(`Grok's leader cannot be reached (${code})`))
  socket.on("close", () => giveUp("Grok's leader closed the connection"))

  socket.write(encodeFrame({ type: "register", client_type: "c3", mode: "stdio", capabilities: {} }))
  yield* Effect.raceFirst(Deferred.await(ready), calls.lost)

  return {
    request: calls.request,
    notify: (method: string, params: object) => Effect.sync(() => send({ method, params })),
    /** A request gets no reply but this, since even an error would deny it. */
    respond: (id: number | string, result: object) => Effect.sync(() => send({ id, result })),
    lost: calls.lost,
  }
})

export type Leader = Effect.Effect.Success<ReturnType<typeof dialLeader>>
