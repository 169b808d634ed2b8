// Reads and writes frames on a socket, with backpressure.
import { Effect } from "effect"
import type { Socket } from "node:net"
import { type Frame, type Line, LineSplitter, MAX_FRAME } from "./Frames.ts"

/** An adapter that leaves this much unread is not read from until it catches up. */
const MAX_UNREAD = 2 * MAX_FRAME

export interface Wire {
  /** The next line, or undefined when no more will come. */
  readonly read: Effect.Effect<Line | undefined>
  readonly send: (frame: Frame) => boolean
  readonly bytesRead: () => number
  /** Hangs up after what has been sent. */
  readonly close: (reason?: string) => void
}

/** The socket must allow half-open, so that the adapter's last frame still gets its answer. */
export const makeWire = (socket: Socket): Wire => {
  const splitter = new LineSplitter()
  let lines: Array<Line> = []
  let ended = false
  let wake = (): void => {}
  for (const event of ["readable", "drain", "end", "close"]) socket.on(event, () => wake())

  const send = (frame: Frame): boolean => {
    if (!socket.writable) return false
    const line = `${JSON.stringify(frame)}\n`
    const fits = Buffer.byteLength(line) <= MAX_FRAME
    if (fits) socket.write(line)
    else send({ op: "error", err: `A ${frame.op} frame would be over 4 MiB, so it was not sent.` })
    return fits
  }

  const close = (reason?: string): void => {
    if (reason !== undefined) send({ op: "error", err: reason })
    ended = true
    lines = []
    socket.destroySoon()
    wake()
  }

  const read: Effect.Effect<Line | undefined> = Effect.suspend(() => {
    while (socket.destroyed || socket.writableLength <= MAX_UNREAD) {
      if (lines.length > 0) return Effect.succeed(lines.pop())
      if (splitter.overflowed) close("A frame was over 4 MiB.")
      if (ended) return Effect.succeed(undefined)
      const chunk = socket.read() as Buffer | null
      ended = chunk === null && (socket.readableEnded || socket.destroyed)
      if (chunk === null && !ended) break
      lines = splitter.push(chunk).reverse()
    }
    return Effect.async<Line | undefined>((resume) => {
      wake = () => {
        wake = () => {}
        resume(read)
      }
    })
  })

  return { read, send, close, bytesRead: () => socket.bytesRead }
}
