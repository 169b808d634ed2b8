import { expect, test } from "vitest"
import { permissionCard } from "./Requests.ts"

const cardFor = (permission, metadata, tool, input, patterns = []) =>
  permissionCard(
    { id: "per_1", sessionID: "ses_1", permission, patterns, metadata },
    { type: "tool", tool, state: { status: "running", input } },
    "/orchard",
    undefined,
  )

test("a patch's card has every file, and a move counts as an edit of both paths", () => {
  const patch = "Index: x\n===\n--- x\n+++ x\n@@ -1,1 +1,1 @@\n-a\n+b\n"
  const files = [
    { filePath: "/orchard/a.ts", type: "move", movePath: "/elsewhere/b.ts", patch },
    { filePath: "/orchard/empty", type: "delete", patch: "Index: x\n===\n--- x\n+++ x\n" },
  ]
  const { request, use } = cardFor("edit", { filepath: "a.ts, empty", diff: patch, files }, "apply_patch", {})
  expect(request.changes).toEqual([
    { path: "a.ts", diff: "@@ -1,1 +1,1 @@\n-a\n+b", note: "moved to /elsewhere/b.ts" },
    { path: "empty", diff: "", note: "deleted" },
  ])
  expect(use.action).toEqual({ kind: "edit", paths: ["/orchard/a.ts", "/elsewhere/b.ts", "/orchard/empty"] })
})

test("a command in another folder names it, and says why OpenCode asks", () => {
  const input = { command: "ls", workdir: "/the barn" }
  expect(
    cardFor("external_directory", { command: "ls" }, "bash", input, ["/the barn/*"]).request,
  ).toMatchObject({
    tool: "Shell",
    input: "cd '/the barn' && ls",
    warning: "It reaches outside the project: /the barn/*",
  })
})

test("any other tool's card has the input that the request leaves out", () => {
  const { request, use } = cardFor("github_merge", {}, "github_merge", { pull: 7 }, ["*"])
  expect([request.tool, request.input, use.action.kind]).toEqual(["github_merge", "pull: 7", "other"])
})
