import { expect, test } from "vitest"
import { encode, MAX_FRAME } from "../frames.ts"
import { makeJournal } from "./journal.ts"

const readAll = (journal) => {
  const all = []
  for (let view = journal.read(0); view.entries.length > 0; view = journal.read(all.at(-1).seq)) {
    expect(encode(view).length).toBeLessThan(MAX_FRAME)
    all.push(...view.entries)
  }
  return all
}

test("in a long outage it drops tool calls first, and keeps the answers", () => {
  const journal = makeJournal(() => {})
  journal.prompt("dig", true)
  journal.said("Digging.")
  for (let row = 0; row < 3000; row++) journal.tool("bash", { command: `dig ${row}` })
  journal.said("Dug.")
  journal.end(false)
  const entries = readAll(journal)
  expect(entries).toHaveLength(2000)
  expect(entries.flatMap(({ kind, text }) => (kind === "said" ? [text] : []))).toEqual(["Digging.", "Dug."])
  expect(journal.isRead()).toBe(true)
})

test("huge texts come in pages that fit a frame, and a huge call gets no card", () => {
  const journal = makeJournal(() => {})
  for (let step = 0; step < 10; step++) journal.said("x".repeat(MAX_FRAME))
  journal.open({ key: "k", type: "tool", data: { content: "x".repeat(MAX_FRAME) } })
  expect(readAll(journal)).toHaveLength(11)
  expect(journal.read(0).dialogs).toEqual([{ key: "k", type: "too long" }])
})

test("a failure ends the turn only if the model does not answer after it", () => {
  const journal = makeJournal(() => {})
  for (const recovers of [true, false]) {
    journal.prompt("dig", true)
    journal.failed("Overloaded")
    if (recovers) journal.said("Dug.")
    journal.end(false)
  }
  const ends = readAll(journal).filter(({ kind }) => kind === "end")
  expect(ends.map(({ outcome, text }) => `${outcome}: ${text}`)).toEqual([
    "answered: Dug.",
    "failed: Overloaded",
  ])
})
