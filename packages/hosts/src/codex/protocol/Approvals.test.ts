import { REQUESTS } from "@c3/testkit/rigs/CodexServer"
import { expect, test } from "vitest"
import { autoApproves, toCard } from "./Approvals.ts"

const cardOf = (request, params = {}, changes?) =>
  toCard({ ...request, params: { ...request.params, ...params } }, changes)
const offering = (...words) => ({
  availableDecisions: [{ acceptWithExecpolicyAmendment: { execpolicy_amendment: words } }],
})

test("Allow grants one use, and Always only the rule that the card names", () => {
  const { request, result } = cardOf(REQUESTS.command)
  expect(request.always).toContain("starts with git push")
  expect(["allow", "always", "deny", "skip"].map((choice) => result({ choice }).decision)).toEqual([
    "accept",
    offering("git", "push").availableDecisions[0],
    "decline",
    "decline",
  ])
})

test.each([
  ["c3 stop", ["c3", "stop"]],
  ["bash tidy.sh", ["bash"]],
])("Always is not offered for %s, whose rule could run c3", (command, words) => {
  const { request, result } = cardOf(REQUESTS.command, { command, ...offering(...words) })
  expect(request.always).toBeUndefined()
  expect(result({ choice: "always" })).toEqual({ decision: "accept" })
})

test("a card shows all that a yes would grant", () => {
  const extra = { additionalPermissions: { fileSystem: { write: ["/etc"] } } }
  expect(cardOf(REQUESTS.command, extra).request.input).toContain("/etc")
  const changes = [
    { path: "/p/new", kind: { type: "add" }, diff: "*** delete /p/forged\n" },
    { path: "/p/old", kind: { type: "update", move_path: "/p/moved" }, diff: "@@\n-a\n+b\n" },
  ]
  expect(cardOf(REQUESTS.patch, { grantRoot: "/p" }, changes).request.input).toBe(
    "*** add /p/new\n+*** delete /p/forged\n\n*** update /p/old, and move it to /p/moved\n@@\n-a\n+b\n\n" +
      "Also allows writing, for the rest of the session, in: /p",
  )
  const { result } = cardOf(REQUESTS.access)
  expect(result({ choice: "allow" })).toEqual({ permissions: { network: { enabled: true } }, scope: "turn" })
  expect(result({ choice: "deny" }).permissions).toEqual({})
})

test.each([
  ["a command that is not named", REQUESTS.command, { command: null }],
  ["a kind of command that c3 does not know", REQUESTS.command, { kind: "humanCommand" }],
  ["a patch whose changes are unknown", REQUESTS.patch, {}],
  ["a secret", REQUESTS.question, { questions: [{ id: "q", question: "Password?", isSecret: true }] }],
  ["an MCP server's own form", REQUESTS.tool, { _meta: null }],
])("%s is left to the desk", (_, request, params) => {
  expect(Object.keys(cardOf(request, params))).toEqual(["what"])
})

test.each([
  ["on-request", "user", "readOnly", false],
  ["untrusted", "user", "workspaceWrite", false],
  ["on-request", "user", "workspaceWrite", true],
  ["on-request", "auto_review", "readOnly", true],
  ["never", "user", "readOnly", true],
  [{ granular: {} }, "user", "readOnly", true],
])("%j, reviewed by %s, in %s is unchecked: %s", (approvalPolicy, approvalsReviewer, type, unchecked) => {
  expect(autoApproves({ approvalPolicy, approvalsReviewer }, { type })).toBe(unchecked)
})
