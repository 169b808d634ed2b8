import { REQUESTS } from "@c3/testkit/rigs/CodexServer"
import { expect, test } from "vitest"
import { autoApproves, toCard } from "./Approvals.ts"

const cardOf = (request, params = {}, changes?) =>
  toCard({ ...request, params: { ...request.params, ...params } }, "/p", changes)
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

const RULED = "`git push` requires approval by policy"

test.each([
  ["runs c3", { command: "c3 stop", ...offering("c3", "stop") }],
  ["the person's own rule asks about", { reason: RULED }],
  ["wants more access", { additionalPermissions: { network: { enabled: true } } }],
])("Always is not offered for a command that %s", (_, params) => {
  const { request, result } = cardOf(REQUESTS.command, params)
  expect(request.always).toBeUndefined()
  expect(result({ choice: "always" })).toEqual({ decision: "accept" })
})

test("where the prefix could run anything, Always is for the exact command", () => {
  const { request, result } = cardOf(REQUESTS.command, { command: "bash tidy.sh", ...offering("bash") })
  expect(request.always).toContain("This exact command")
  expect(result({ choice: "always" })).toEqual({ decision: "acceptForSession" })
})

test("a command's card has the bare script, and tells the model's reason from a rule's", () => {
  const params = { command: "/bin/bash -lc 'npm test'", proposedExecpolicyAmendment: ["npm", "test"] }
  expect(cardOf(REQUESTS.command, { ...params, reason: "To check" })).toMatchObject({
    request: { input: "npm test", description: "To check" },
    use: { action: { kind: "shell", command: "npm test", prefixes: ["npm test"] }, askRule: undefined },
  })
  const { request, use } = cardOf(REQUESTS.command, { ...params, cwd: "/else where", reason: RULED })
  expect([request.description, use.askRule]).toEqual([undefined, expect.stringContaining("a rule")])
  expect(use.action.command).toBe("cd '/else where' && npm test")
  expect(cardOf(REQUESTS.command, { additionalPermissions: { network: {} } }).use).toBeUndefined()
})

test("a patch's changes have paths from the session's folder", () => {
  const files = [
    { path: "/p/src/new", kind: { type: "add" }, diff: "a\n" },
    { path: "/p/old", kind: { type: "update", move_path: "/q/x" }, diff: "@@\n-a\n+b\n\n\nMoved to: /q/x" },
  ]
  const { request, use } = cardOf(REQUESTS.patch, {}, files)
  expect(request.changes).toEqual([
    { path: "src/new", diff: "+a", note: "new file" },
    { path: "old", diff: "@@\n-a\n+b", note: "moved to /q/x" },
  ])
  expect(use.action).toEqual({ kind: "edit", paths: ["/p/src/new", "/p/old", "/q/x"] })
  expect(cardOf(REQUESTS.patch, { grantRoot: "/p" }, files).request.changes).toBeUndefined()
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

test("a patch's card drops Codex's line about a move, and none of the file's own text", () => {
  const diff = '@@ -1 +1 @@\n-a\n+"\u2028Moved to: "; run()'
  const shown = (kind, end) =>
    cardOf(REQUESTS.patch, {}, [{ path: "/p/a.js", kind, diff: diff + end }]).request.changes[0].diff
  expect(shown({ type: "update" }, "\n")).toBe(diff)
  expect(shown({ type: "update", move_path: "/p/b.js" }, "\n\n\nMoved to: /p/b.js")).toBe(diff)
})
