import { basename, delimiter, dirname, relative } from "node:path"
import { expect, test } from "vitest"
import { findProgram } from "./Programs.ts"

test("a program is found only in the absolute folders of the given PATH", () => {
  const [folder, name] = [dirname(process.execPath), basename(process.execPath)]
  expect(findProgram(name, { PATH: ["/no/such", folder].join(delimiter) })).toBe(process.execPath)
  expect(findProgram(name, { PATH: relative(".", folder) })).toBeUndefined()
  expect(findProgram(name, {})).toBeUndefined()
  expect(findProgram(basename(folder), { PATH: dirname(folder) })).toBeUndefined()
})
