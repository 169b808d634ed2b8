import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { appendFileSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { onTestFinished } from "vitest"
import { readLines } from "./LogReader.ts"

const newLog = () => {
  const folder = mkdtempSync(join(tmpdir(), "c3-lines-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return join(folder, "log")
}

it.effect("gives each whole line once, however the writes are cut", () =>
  Effect.gen(function* () {
    const path = newLog()
    let position = 0
    const read = Effect.gen(function* () {
      const lines = []
      position = yield* readLines(path, position, (...line) => Effect.sync(() => lines.push(line)))
      return lines
    })
    expect(yield* read).toEqual([])

    const long = "🍐".repeat(200_000)
    const bytes = Buffer.from(`one\n${long}\n`)
    appendFileSync(path, bytes.subarray(0, 6))
    expect(yield* read).toEqual([["one", 0]])
    appendFileSync(path, bytes.subarray(6))
    expect(yield* read).toEqual([[long, 4]])
    expect(yield* read).toEqual([])
  }),
)

it.effect("lets the event loop run while it reads a long log", () =>
  Effect.gen(function* () {
    const path = newLog()
    appendFileSync(path, `${"x".repeat(100_000)}\n`.repeat(20))
    let [lines, linesWhenLoopRan] = [0, Infinity]
    setImmediate(() => (linesWhenLoopRan = lines))
    yield* readLines(path, 0, () => Effect.sync(() => lines++))
    expect(linesWhenLoopRan).toBeLessThan(5)
  }),
)
