// Reads and writes JSON-RPC frames, one to a line.
import type { Readable } from "node:stream"

export interface Frame {
  readonly jsonrpc?: "2.0"
  readonly id?: string | number | null
  readonly method?: string
  readonly params?: Readonly<Record<string, unknown>>
  readonly result?: unknown
  readonly error?: { readonly code: number; readonly message: string }
}

/** Below the broker's own limit, so that a huge call gets an error instead of ending the connection. */
export const MAX_FRAME = 3_000_000

const isFrame = (value: unknown): value is Frame =>
  typeof value === "object" &&
  value !== null &&
  !Array.isArray(value) &&
  /^(string|number)$/.test(typeof ((value as Frame).id ?? 0))

/** Calls `onFrame` for each line. A line that is too long or no frame goes to `onBad`, cut short. */
export const readFrames = (
  input: Readable,
  onFrame: (frame: Frame) => void,
  onBad: (line: string) => void,
): void => {
  let pending = ""
  const take = (line: string): void => {
    if (line.trim() === "") return
    let frame: unknown
    try {
      frame = line.length > MAX_FRAME ? undefined : JSON.parse(line.trim())
    } catch {
      // Reported below.
    }
    if (isFrame(frame)) onFrame(frame)
    else onBad(line)
  }
  input.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n")
    // Of an over-long line both ends are kept, since the id is at one of them.
    lines[0] =
      (pending.length > 2 * MAX_FRAME ? pending.slice(0, MAX_FRAME) + pending.slice(-200) : pending) +
      lines[0]
    pending = lines.pop() ?? ""
    lines.forEach(take)
  })
}

export const encode = (frame: object): string => `${JSON.stringify(frame)}\n`
