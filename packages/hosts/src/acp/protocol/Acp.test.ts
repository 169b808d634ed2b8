import { expect, it } from "vitest"
import { permissionDialog } from "./Permissions.ts"
import { decodeUpdate, makeTurnReader } from "./Updates.ts"

const says = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } })
const uses = (title, rawInput) => ({
  sessionUpdate: "tool_call",
  toolCallId: "1",
  title,
  kind: null,
  rawInput,
})
const option = (optionId, kind) => ({ optionId, kind, name: `Name of ${optionId}` })
const selected = (optionId) => ({ outcome: { outcome: "selected", optionId } })
const dialog = (toolCall, ...options) =>
  permissionDialog({ sessionId: "s", toolCall: { toolCallId: "1", ...toolCall }, options })

it("streams a turn, and answers with its last passage", () => {
  const reader = makeTurnReader(({ title }) => title === "reply")
  const updates = [
    says("Looking."),
    uses("shell", { command: "ls" }),
    says("All "),
    says("good."),
    uses("reply", {}),
  ]
  expect([...updates, says("\n")].map((update) => reader.read(decodeUpdate(update)!))).toEqual([
    { _tag: "TextStreamed", delta: "Looking.", fresh: true },
    { _tag: "ToolStarted", tool: "shell", detail: "ls" },
    { _tag: "TextStreamed", delta: "All ", fresh: true },
    { _tag: "TextStreamed", delta: "good.", fresh: false },
    undefined,
    undefined,
  ])
  const finish = (stopReason) => reader.finish({ turnId: "t", stopReason })
  expect(finish("end_turn")).toMatchObject({ outcome: "answered", text: "All good." })
  expect(finish("cancelled")).toMatchObject({ outcome: "interrupted", text: "" })
  reader.read(decodeUpdate(says("Half"))!)
  expect(finish("max_tokens")).toMatchObject({
    outcome: "failed",
    text: "Half\n\nThe model reached its limit of tokens.",
  })
})

it("gives each passage once, and keeps it out of an error", () => {
  const reader = makeTurnReader(() => false)
  const flushAfter = (...texts) => {
    for (const text of texts) reader.read(decodeUpdate(says(text))!)
    return reader.flush()?.text
  }
  expect([flushAfter("One ", "thing."), flushAfter(), flushAfter("\n"), flushAfter("Two.")]).toEqual([
    "One thing.",
    undefined,
    undefined,
    "Two.",
  ])
  expect(reader.finish({ turnId: "t", stopReason: "refusal" })).toMatchObject({
    text: "The model refused to go on.",
  })
})

it("skips updates that it does not know", () => {
  for (const update of [null, 7, { sessionUpdate: "novel" }, { ...says(""), content: { type: "image" } }])
    expect(decodeUpdate(update)).toBeUndefined()
})

it("maps Allow and Deny by kind, and shows the whole input", () => {
  const options = [option("ever", "allow_always"), option("go", "allow_once"), option("no", "reject_once")]
  const { request, resultFor } = dialog(
    { kind: "execute", rawInput: { cwd: "/", command: "rm a" } },
    ...options,
  )
  expect(request).toEqual({ kind: "permission", tool: "Shell", input: "rm a\n\ncwd: /" })
  expect(resultFor({ choice: "allow" })).toEqual(selected("go"))
  expect(resultFor({ choice: "deny" })).toEqual(selected("no"))
  expect(resultFor({ choice: "always" })).toBeUndefined()
  expect(dialog({ kind: "execute", title: "rm b" }, ...options).request).toMatchObject({ input: "rm b" })
})

it("lists the options by name when a kind appears twice", () => {
  const options = [option("all", "allow_once"), option("go", "allow_once"), option("no", "reject_once")]
  const { request, resultFor } = dialog({ title: "rm a" }, ...options)
  expect(request).toMatchObject({ questions: [{ options: options.map(({ name }) => ({ label: name })) }] })
  expect(resultFor({ choice: "answer", answers: [["Name of go"]] })).toEqual(selected("go"))
  expect(resultFor({ choice: "answer", answers: [["sure"]] })).toEqual(selected("no"))
  expect(resultFor({ choice: "allow" })).toEqual(selected("no"))
})
