// The rows have the shapes that the real Claude Code writes.
import { frameEnd, frameMessages } from "@c3/core/inbound/Framing"
import { Effect } from "effect"
import { appendFileSync, mkdtempSync, rmSync, truncateSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { recentTurns } from "./RecentTurns.ts"

const user = (content, more = {}) => ({ type: "user", message: { content }, ...more })
const says = (text, more = {}) => ({
  type: "assistant",
  message: { content: [{ type: "text", text }] },
  ...more,
})
const tool = (output = "") => [
  { type: "assistant", message: { content: [{ type: "tool_use", name: "Bash" }] } },
  user([{ type: "tool_result", content: output }]),
]
const framed = (text) => {
  const message = { id: 1, sentAt: 0, sender: { name: "operator", role: "operator" }, text }
  return `${frameMessages({ name: "orchard" }, [{ message }])}\n${frameEnd("T0KEN", true)}`
}

const transcript = () => {
  const folder = mkdtempSync(join(tmpdir(), "c3-recent-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const path = join(folder, "transcript.jsonl")
  return {
    path,
    write: (...rows) =>
      appendFileSync(
        path,
        rows
          .flat()
          .map((row) => `${JSON.stringify(row)}\n`)
          .join(""),
      ),
    last: (most) => Effect.runPromise(recentTurns(path, most)),
  }
}

test("desk and chat turns are read across a compaction, up to the running one", async () => {
  const { path, write, last } = transcript()
  expect(await last(3)).toEqual([])
  write(
    user("typed é", { origin: { kind: "human" }, timestamp: "2026-01-01T00:00:00Z" }),
    says("Looking.", { uuid: "kept" }),
    tool("é".repeat(600_000)),
    { type: "system", subtype: "compact_boundary" },
    user("This session is being continued", { isCompactSummary: true }),
    says("Looking.", { uuid: "kept" }),
    user("<command-name>/rename</command-name>"),
    { type: "system", subtype: "local_command", content: "<local-command-stdout>ok</local-command-stdout>" },
    says("A subagent's words.", { isSidechain: true }),
    says("Found."),
    user(`Another Claude session sent a message:\n${framed("from <c3-phone>")}`, { isMeta: true }),
    { type: "attachment", attachment: { type: "queued_command", prompt: framed("and more") } },
    says("Both."),
    user(
      "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>12</command-args>",
    ),
    user("The skill's own text", { isMeta: true }),
    tool(),
  )
  appendFileSync(path, '{"type":"assistant","message":{"cont')
  const turns = [
    { prompt: "typed é", typedAtDesk: true, answer: "Looking.\n\nFound.", tools: 1, at: Date.UTC(2026, 0) },
    { prompt: "from <c3-phone>\n\nand more", typedAtDesk: false, answer: "Both.", tools: 0 },
    { prompt: "/fix 12", typedAtDesk: true, answer: "", tools: 1 },
  ]
  expect(await last(9)).toEqual(turns)
  expect(await last(2)).toEqual(turns.slice(1))
})

test("only the end of a very long transcript is read", async () => {
  const { path, write, last } = transcript()
  write(user("too far back"))
  truncateSync(path, 4 * 1024 ** 3)
  appendFileSync(path, "\n")
  write(says("Late words."), user("near"), says("Here."))
  expect((await last(1)).map(({ prompt }) => prompt)).toEqual(["near"])
  expect((await last(5)).map(({ prompt, answer }) => [prompt, answer])).toEqual([
    ["…", "Late words."],
    ["near", "Here."],
  ])
})
