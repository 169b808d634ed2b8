// Reads a log that another program appends to.
import { Effect } from "effect"
import { closeSync, openSync, readSync, statSync } from "node:fs"
import { afterPendingWork } from "./EventLoop.ts"

const CHUNK = 256 * 1024
const LINE_FEED = 0x0a

/** A file's length, or 0 when there is none to read. */
export const sizeOf = (path: string | undefined): number => {
  try {
    return path === undefined ? 0 : statSync(path).size
  } catch {
    return 0
  }
}

/** Empty when the file cannot be read. */
const readChunk = (path: string, position: number, length: number): Buffer => {
  let file: number | undefined
  try {
    file = openSync(path, "r")
    const buffer = Buffer.allocUnsafe(length)
    return buffer.subarray(0, readSync(file, buffer, 0, length, position))
  } catch {
    return Buffer.alloc(0)
  } finally {
    if (file !== undefined) closeSync(file)
  }
}

/**
 * Handles each whole line from this byte on, and returns where the next one starts. A line that is still being
 * written waits for its line feed. Other work runs between chunks, so a long log holds nothing up. It stops
 * early after a line when `isDone`.
 */
export const readLines = Effect.fnUntraced(function* (
  path: string,
  from: number,
  handle: (line: string, start: number) => Effect.Effect<void>,
  isDone: () => boolean = () => false,
): Effect.fn.Return<number> {
  const size = sizeOf(path)
  let start = from
  let partial: Array<Buffer> = []
  for (let position = from; position < size;) {
    if (position > from) yield* afterPendingWork
    const chunk = readChunk(path, position, Math.min(CHUNK, size - position))
    if (chunk.length === 0) break
    let next = 0
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, next)) {
      yield* handle(Buffer.concat([...partial, chunk.subarray(next, end)]).toString(), start)
      partial = []
      next = end + 1
      start = position + next
      if (isDone()) return start
    }
    partial.push(chunk.subarray(next))
    position += chunk.length
  }
  return start
})
