import { expect, test } from "vitest"
import { entriesOf } from "./Transcript.ts"

const text = '<c3-delivery id="T0KEN">'
const user = (content, more = {}) => ({ type: "user", message: { content }, ...more })
const result = (more) => user([{ type: "tool_result", content: [{ type: "text", text }], ...more }])
const joined = { type: "attachment", attachment: { type: "queued_command", prompt: text } }
const said = (id, block, stop_reason, more = {}) => ({
  type: "assistant",
  message: { id, stop_reason, content: [typeof block === "string" ? { type: "text", text: block } : block] },
  ...more,
})

test.each([
  ["pushed", user(text)],
  ["pushed", joined],
  ["fetched", result()],
  ["queued", { type: "queue-operation", operation: "enqueue", content: text }],
  [undefined, { type: "queue-operation", operation: "remove", content: text }],
  [undefined, result({ is_error: true })],
  [undefined, result({ content: "token T0KEN in a log" })],
  [undefined, { type: "system", content: `A hook blocked ${text}` }],
  [undefined, { type: "last-prompt", lastPrompt: text }],
  [undefined, said("a", text, "end_turn")],
])("%s: %j", (evidence, row) =>
  expect(entriesOf(JSON.stringify(row), ["T0KEN"]).find(({ kind }) => kind === "evidence")?.how).toBe(
    evidence,
  ),
)

test("a field of an unexpected shape does not spoil its row", () => {
  const row = said("a", "Hello", null, { origin: "new", toolUseResult: "Error", uuid: "u" })
  expect(entriesOf(JSON.stringify(row), [])).toContainEqual({
    kind: "passage",
    key: "u",
    text: "Hello",
    final: false,
  })
})

test.each([
  "cut off}",
  JSON.stringify(said("a", "A subagent's end", "end_turn", { isSidechain: true })),
  JSON.stringify({ type: "assistant", message: { model: "<synthetic>", content: "No response requested." } }),
  JSON.stringify({ type: "api-request", querySource: "generate_session_title" }),
])("%s says nothing of the conversation", (line) => expect(entriesOf(line, [])).toEqual([]))

test("a message of a new shape is reported, and a row of a new kind is not", () => {
  const entries = (row) => entriesOf(JSON.stringify(row), [])
  expect(entries({ type: "assistant", message: { parts: ["Hello"] } })).toEqual([
    { kind: "unreadable", role: "assistant" },
  ])
  expect(entries({ type: "something-new", message: { parts: [] } })).toEqual([])
})
