import { mkdtempSync, rmSync, symlinkSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { copilotCardFor } from "../copilot/Cards.ts"
import { permissionCard } from "../opencode/protocol/Requests.ts"
import { piCardFor } from "../pi/Driver.ts"

const diff = "@@ -1,1 +1,1 @@\n-a\n+b"
const CARDS = {
  OpenCode: (folder, filepath) =>
    permissionCard(
      { id: "p", permission: "edit", patterns: [], metadata: { filepath, diff } },
      undefined,
      folder,
    ),
  "Copilot CLI": (folder, fileName) =>
    copilotCardFor(
      { key: "k", type: "permission", data: { permissionRequest: { kind: "write", fileName, diff } } },
      folder,
    ),
  Pi: (folder, path) =>
    piCardFor({ key: "k", type: "tool", data: { name: "write", input: { path, content: "b" } } }, folder),
}

test.each(Object.keys(CARDS))("%s's card for an edit through a link names the file that changes", (host) => {
  const folder = mkdtempSync(join(tmpdir(), "c3-edited-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  symlinkSync(".git/hooks/pre-commit", join(folder, "notes.md"))
  const { request } = CARDS[host](folder, join(folder, "notes.md"))
  expect(request.changes.map(({ path }) => path)).toEqual([".git/hooks/pre-commit"])
})
