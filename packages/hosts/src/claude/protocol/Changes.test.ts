import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, expect, test } from "vitest"
import { changesOf } from "./Changes.ts"

const root = mkdtempSync(join(tmpdir(), "c3-changes-"))
const folder = join(root, "project")
mkdirSync(join(folder, "src"), { recursive: true })
afterAll(() => rmSync(root, { recursive: true }))

const file = (name, text) => {
  const path = join(folder, name)
  writeFileSync(path, text)
  return path
}
const TEXT = "a\nb\nc\nd\ne\nf\ng\n"

test("an edit has its true lines, its context and a relative path", () => {
  const input = { file_path: file("src/x", TEXT), old_string: "d\ne\nf", new_string: "d\n$&\nf" }
  expect(changesOf("Edit", input, folder)).toEqual([
    { path: "src/x", diff: "@@ -3,5 +3,5 @@\n c\n d\n-e\n+$&\n f\n g" },
  ])
})

test("several edits apply in turn, and every occurrence is noted", () => {
  const edits = [
    { old_string: "x", new_string: "y", replace_all: true },
    { old_string: "y\ny", new_string: "y\nz" },
  ]
  expect(changesOf("MultiEdit", { file_path: file("m", "x\nx\n"), edits }, folder)).toEqual([
    { path: "m", diff: "@@ -1,2 +1,2 @@\n-x\n-x\n+y\n+z", note: "every occurrence" },
  ])
})

test("a write shows only what differs, or that the file is new or could not be compared", () => {
  const write = (file_path) => changesOf("Write", { file_path, content: `${TEXT}h\n` }, folder)[0]
  expect(write(file("w", TEXT))).toEqual({ path: "w", diff: "@@ -6,2 +6,3 @@\n f\n g\n+h" })
  expect(write(join(folder, "fresh")).note).toBe("new file")
  expect(write(file("big", "x".repeat(300_000))).note).toBe("replaces the whole file")
})

test("a file outside the folder is not quoted, even through a link", () => {
  const outside = file("../private", "hidden\nold\n")
  symlinkSync(outside, join(folder, "link"))
  const edit = (file_path) => changesOf("Edit", { file_path, old_string: "old", new_string: "new" }, folder)
  expect(edit(outside)).toEqual([{ path: outside, diff: "@@\n-old\n+new" }])
  expect(edit(join(folder, "link"))).toEqual([
    { path: join(realpathSync(root), "private"), diff: "@@\n-old\n+new" },
  ])
})

test("a call that may do more than its diff has none", () => {
  const input = { file_path: join(folder, "n"), content: "x" }
  expect(changesOf("Write", { ...input, mode: "755" }, folder)).toBeUndefined()
  expect(changesOf("Write", { ...input, file_path: "~/n" }, folder)).toBeUndefined()
  expect(changesOf("mcp__files__Write", input, folder)).toBeUndefined()
})

test("an edit through a link is shown at the file that it changes", () => {
  const pathOf = (name) =>
    changesOf("Write", { file_path: join(folder, name), content: "A=2" }, folder)[0].path
  symlinkSync(file(".env", "A=1"), join(folder, "notes.md"))
  symlinkSync(join(root, "start-up"), join(folder, "dangling.md"))
  expect([pathOf("notes.md"), pathOf("dangling.md")]).toEqual([".env", join(realpathSync(root), "start-up")])
  symlinkSync(file("settings", "A=1"), join(folder, "prod.env"))
  expect(changesOf("Write", { file_path: join(folder, "prod.env"), content: "A=2" }, folder)).toMatchObject([
    { path: "prod.env", note: "a link to settings" },
  ])
})
