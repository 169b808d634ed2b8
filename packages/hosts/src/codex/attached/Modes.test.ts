import { Effect } from "effect"
import { expect, test } from "vitest"
import { modeOf, updateFor } from "./Modes.ts"

const settings = (type, approvalPolicy = "on-request", more = {}) => ({
  sandboxPolicy: { type },
  approvalPolicy,
  model: "m",
  ...more,
})
const update = (...args) => Effect.runSync(Effect.merge(updateFor(...args)))
const PLAN = { collaborationMode: { mode: "plan" } }

test.each([
  ["ask", settings("readOnly")],
  ["ask", settings("dangerFullAccess", "untrusted")],
  ["sandbox", settings("workspaceWrite")],
  ["auto", settings("workspaceWrite", "on-request", { approvalsReviewer: "auto_review" })],
  ["plan", settings("workspaceWrite", "on-request", PLAN)],
  ["unchecked", settings("dangerFullAccess", "never", PLAN)],
  ["unchecked", settings("somethingNew")],
])("the mode is %s with %j", (mode, given) => {
  expect(modeOf(given)).toBe(mode)
})

test("no mode keeps full access", () => {
  const profiles = ["plan", "ask", "sandbox", "auto"].map(
    (mode) => update(mode, settings("dangerFullAccess", "never")).permissions,
  )
  expect(profiles).toEqual([":read-only", ":read-only", ":workspace", ":workspace"])
})

test("the person's own profile is never replaced", () => {
  const own = { activePermissionProfile: { id: "mine" } }
  const asking = update("ask", settings("workspaceWrite", "on-request", own))
  expect([asking.approvalPolicy, asking.permissions, asking.sandboxPolicy]).toEqual([
    "untrusted",
    undefined,
    undefined,
  ])
  expect(update("sandbox", settings("readOnly", "on-request", own)).message).toContain('"mine"')
})

test("the folders that could be written come back with the sandbox", () => {
  const sandboxPolicy = { type: "workspaceWrite", writableRoots: ["/data"] }
  expect(update("sandbox", settings("readOnly"), { sandboxPolicy })).toMatchObject({ sandboxPolicy })
})
