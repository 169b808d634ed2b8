import { expect, test } from "vitest"
import { foldCase, plainPath } from "./PathNames.ts"

test.for([
  [String.raw`\\?\C:\Users\me\.ssh`, String.raw`C:\Users\me\.ssh`],
  ["/c/Users/me/.ssh", "c:/Users/me/.ssh"],
  [String.raw`.git. \hooks`, String.raw`.git\hooks`],
  [String.raw`C:\work\.mcp.json::$DATA`, String.raw`C:\work\.mcp.json`],
  [String.raw`..\.\a.txt`, String.raw`..\.\a.txt`],
  ["C:notes", undefined],
  [String.raw`\\server\c$\Users\me`, undefined],
])("on Windows, %s is %s", ([path, plain]) => expect(plainPath(path, "C:\\work", "windows")).toBe(plain))

test("a project on a share can name its own files", () => {
  const path = String.raw`\\server\code\app\a.ts`
  expect(plainPath(path, String.raw`\\SERVER\code\app`, "windows")).toBe(path)
})

test("macOS has other names for the data volume and for any file, and Linux has none", () => {
  expect(plainPath("/System/Volumes/Data/Users/me/.ssh", "/", "macOS")).toBe("/Users/me/.ssh")
  expect(plainPath("/.vol/16777220/42", "/", "macOS")).toBeUndefined()
  expect(plainPath("/.vol/a:b.", "/", "linux")).toBe("/.vol/a:b.")
  expect(foldCase("/Users/Zoe\u0308/.SSH", "macOS")).toBe("/users/zoë/.ssh")
  expect(foldCase("/A", "linux")).toBe("/A")
})
