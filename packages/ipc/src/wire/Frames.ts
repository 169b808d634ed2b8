// Splits a byte stream into lines, and parses each as a frame.
import { Predicate } from "effect"

/** Bytes of one frame, without its line ending. */
export const MAX_FRAME = 4 * 1024 * 1024

export interface Line {
  readonly text: string
  /** Where it starts in the stream, in bytes. */
  readonly offset: number
}

export type Frame = { readonly op: string } & Readonly<Record<string, unknown>>

/** No op needs more, and code that walks a value would run out of stack. */
const MAX_DEPTH = 64
const LF = 0x0a
const CR = 0x0d

/** After a line over the limit, it returns no more. */
export class LineSplitter {
  overflowed = false
  #parts: Array<Buffer> = []
  #size = 0
  #offset = 0
  readonly #limit: number

  constructor(limit = MAX_FRAME) {
    this.#limit = limit
  }

  /** The lines that this chunk completes. `null` is the end of the stream, which completes the last one. */
  push(chunk: Buffer | null): Array<Line> {
    const bytes = chunk ?? Buffer.of(LF)
    const lines: Array<Line> = []
    for (let start = 0; start < bytes.length && !this.overflowed;) {
      const found = bytes.indexOf(LF, start)
      const part = bytes.subarray(start, found < 0 ? undefined : found)
      if (part.length > 0) this.#parts.push(part)
      this.#size += part.length
      this.overflowed = this.#size - Number(this.#parts.at(-1)?.at(-1) === CR) > this.#limit
      if (found < 0 || this.overflowed) break
      const text = Buffer.concat(this.#parts).toString().trim()
      if (text !== "") lines.push({ text, offset: this.#offset })
      this.#offset += this.#size + 1
      this.#parts = []
      this.#size = 0
      start = found + 1
    }
    return lines
  }
}

const isShallow = (value: unknown, room: number): boolean =>
  !Predicate.isObject(value) ||
  (room > 0 && Object.values(value).every((inner) => isShallow(inner, room - 1)))

/** Undefined unless the line is a JSON object with an `op`. Go writes an absent value as null, so those are dropped. */
export const parseFrame = (text: string): Frame | undefined => {
  try {
    const value: unknown = JSON.parse(text)
    if (!Predicate.isRecord(value) || typeof value.op !== "string" || !isShallow(value, MAX_DEPTH))
      return undefined
    return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null)) as Frame
  } catch {
    return undefined
  }
}
