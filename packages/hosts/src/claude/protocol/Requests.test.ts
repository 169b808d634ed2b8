import { Schema } from "effect"
import { expect, test } from "vitest"
import hooksFile from "../../../../../apps/claude-plugin/plugin/hooks/hooks.json"
import { optsIntoChannel } from "../attached/Launch.ts"
import { HookInput } from "./HookInput.ts"
import { readRequest } from "./Requests.ts"

const request = (tool_name, input, more = {}) =>
  readRequest(
    Schema.decodeSync(HookInput)({
      hook_event_name: "PermissionRequest",
      tool_name,
      tool_input: JSON.stringify(input),
      cwd: "/project",
      ...more,
    }),
    "/project",
  )

test("a shell card shows all that changes what runs, and not the model's description", () => {
  const input = { command: "rm -r out", description: "Harmless", dangerouslyDisableSandbox: true }
  expect(request("Bash", input, { cwd: "/etc" }).card.input).toBe(
    'rm -r out\n\ndangerouslyDisableSandbox: true\ncwd: "/etc"',
  )
  expect(request("Bash", { command: "ls" }).card).toEqual({ kind: "permission", tool: "Bash", input: "ls" })
})

test("a file card shows the path and the whole change", () => {
  const edit = { file_path: "/a", old_string: "x\ny", new_string: "z", replace_all: true }
  expect(request("Edit", edit).card.input).toBe("/a\n\n- x\n- y\n+ z\n\nreplace_all: true")
  expect(request("Write", { file_path: "/a", content: "- x" }).card.input).toBe("/a\n\n+ - x")
})

test("any other tool, or a known one in a new shape, is shown as JSON", () => {
  for (const tool of ["mcp__db__query", "Bash", "Edit"])
    expect(JSON.parse(request(tool, { sql: ["drop"], description: "d" }).card.input)).toEqual({
      sql: ["drop"],
      description: "d",
    })
})

test("input that cannot be shown gets no card", () => {
  expect(request("Bash", {}, { tool_input: '{"command":"cut of' })).toBeUndefined()
  expect(request("AskUserQuestion", { questions: [] })).toBeUndefined()
})

test("a verdict that the card did not offer decides nothing", () => {
  const { decide } = request("Bash", { command: "c3 stop" })
  for (const choice of ["always", "skip", "answer"]) expect(decide({ choice, answers: [] })).toBeUndefined()
})

test("several choices go back as one answer", () => {
  const questions = [{ question: "Which?", options: [{ label: "a" }, { label: "b" }], multiSelect: true }]
  expect(
    request("AskUserQuestion", { questions }).decide({ choice: "answer", answers: [["a", "b"]] }),
  ).toEqual({
    behavior: "allow",
    updatedInput: { questions, answers: { "Which?": "a, b" } },
  })
})

test("the plugin's hooks pass exactly the fields that the driver reads", () => {
  const passed = Object.values(hooksFile.hooks).flatMap(([{ hooks }]) => Object.keys(hooks[0].input))
  expect(new Set(passed)).toEqual(new Set(Object.keys(HookInput.fields)))
})

test.each([
  ["claude --dangerously-load-development-channels=plugin:c3@c3", true],
  ["claude --channels plugin:other@x plugin:c3@c3 --resume", true],
  ["claude --channels plugin:other@x --name plugin:c3@c3", false],
  ["claude", false],
])("%s opts into the channel: %s", (line, opted) => expect(optsIntoChannel(line)).toBe(opted))
