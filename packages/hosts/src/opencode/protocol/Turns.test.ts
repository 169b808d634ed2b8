import { expect, test } from "vitest"
import { commandId, endOf, isCompaction, pastTurnOf, tokensOf, turnsIn } from "./Turns.ts"

const words = (text, more = {}) => ({ type: "text", text, ...more })
const tool = (state = {}) => ({
  type: "tool",
  tool: "bash",
  state: { status: "completed", input: {}, ...state },
})
const user = (id, ...parts) => ({ info: { id, role: "user", time: { created: 1 } }, parts })
const step = (parentID, info, ...parts) => ({
  info: { id: `after-${parentID}`, role: "assistant", parentID, time: { created: 2, completed: 3 }, ...info },
  parts,
})
const shape = (messages) => {
  const { turns, waiting } = turnsIn(messages)
  return [...turns.map(({ prompts }) => prompts), waiting].map((all) => all.map(({ info }) => info.id).join())
}

test("a message joins the running turn only once a step answers it", () => {
  const begun = [
    user("a", words("one")),
    user("b", words("two")),
    step("a", { finish: "tool-calls" }, tool()),
  ]
  expect(shape(begun)).toEqual(["a", "b"])
  expect(shape([...begun, step("b", { finish: "stop" }, words("Both."))])).toEqual(["a,b", ""])
})

test.each([
  ["answered", step("a", { finish: "stop" }, words("Done."))],
  ["interrupted", step("a", { error: { name: "MessageAbortedError" } }, tool())],
  [
    "interrupted",
    step(
      "a",
      { finish: "tool-calls" },
      tool({ error: "The user rejected permission to use this specific tool call." }),
    ),
  ],
  ["failed", step("a", { error: { name: "APIError", data: { message: "No key" } } })],
])("after a turn that is %s, the next message has a turn of its own", (outcome, last) => {
  const messages = [user("a", words("one")), last, user("b", words("two")), step("b", {})]
  expect(shape(messages)).toEqual(["a", "b", ""])
  expect(endOf(turnsIn(messages).turns[0]).outcome).toBe(outcome)
})

test("OpenCode's own compaction stays inside the turn, and its summary is never an answer", () => {
  const summary = (id) => step(id, { finish: "stop", summary: true }, words("A summary"))
  const { turns } = turnsIn([
    user("a", words("one")),
    step("a", { finish: "stop" }, words("Half.")),
    user("b", { type: "compaction", auto: true }),
    summary("b"),
    user("c", words("Continue", { synthetic: true })),
    step("c", { finish: "stop" }, words("Whole.")),
    user("d", { type: "compaction", auto: false }),
    summary("d"),
  ])
  expect(turns.map(isCompaction)).toEqual([false, true])
  expect(pastTurnOf(turns[0])).toMatchObject({ prompt: "one", typedAtDesk: true, answer: "Half.\n\nWhole." })
})

test("a command's token is read back from its message's id", () => {
  expect(tokensOf(user(commandId("0af3", Date.UTC(2027, 0)), words("Fix it")))).toEqual(["0af3"])
})
