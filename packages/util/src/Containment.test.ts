import { posix, win32 } from "node:path"
import { expect, it } from "vitest"
import { isInside } from "./Containment.ts"

it.each([
  ["C:\\proj", "D:\\x", false],
  ["C:\\proj", "\\\\server\\share\\x", false],
  ["C:\\proj", "C:\\project", false],
  ["C:\\proj", "c:\\PROJ\\src", true],
])("on Windows, %s holds %s: %s", (folder, path, inside) => {
  expect(isInside(folder, path, win32)).toBe(inside)
})

it.each([
  ["/proj", "/proj", true],
  ["/proj", "/proj/..hidden", true],
  ["/proj", "/proj/../etc", false],
  ["/proj", "/project", false],
])("%s holds %s: %s", (folder, path, inside) => {
  expect(isInside(folder, path, posix)).toBe(inside)
})
