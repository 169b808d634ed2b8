// MCP's lines on a socket. The SDK's own transport drops a malformed request, whose caller would wait for ever.
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js"
import { ErrorCode, JSONRPCMessageSchema } from "@modelcontextprotocol/sdk/types.js"
import { Either, Schema } from "effect"
import type { Duplex } from "node:stream"
import { LineSplitter } from "../wire/Frames.ts"

/** The adapter passes on 3 million characters, of up to three bytes each. */
const MAX_LINE = 10 * 2 ** 20

const isRequest = Schema.is(
  Schema.Struct({
    id: Schema.Union(Schema.String, Schema.Number),
    method: Schema.Unknown.pipe(Schema.filter((it) => it !== undefined)),
  }),
)

export const socketTransport = (socket: Duplex): Transport => {
  const lines = new LineSplitter(MAX_LINE)
  const receive = (text: string): void => {
    const frame = Either.getOrUndefined(Either.try((): unknown => JSON.parse(text)))
    const { data } = JSONRPCMessageSchema.safeParse(frame)
    if (data) transport.onmessage?.(data)
    else if (isRequest(frame)) {
      const error = { code: ErrorCode.InvalidRequest, message: "This is not a valid MCP request." }
      void transport.send({ jsonrpc: "2.0", id: frame.id, error })
    }
  }
  const onData = (chunk: Buffer): void => {
    for (const { text } of lines.push(chunk)) Either.try(() => receive(text))
    if (lines.overflowed) void transport.close()
  }
  const transport: Transport = {
    start: async () => void socket.on("data", onData),
    send: (message) =>
      new Promise((resolve) => {
        if (socket.write(`${JSON.stringify(message)}\n`)) resolve()
        else socket.once("drain", resolve)
      }),
    close: async () => {
      socket.off("data", onData)
      transport.onclose?.()
    },
  }
  return transport
}
