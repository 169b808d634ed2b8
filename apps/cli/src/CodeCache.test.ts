import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { requireCached } from "./CodeCache.ts"

const setUp = () => {
  const folder = mkdtempSync(join(tmpdir(), "c3t-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const [bundle, own] = [join(folder, "bundle.cjs"), join(folder, "own")]
  const build = (word) => writeFileSync(bundle, `exports.word = "${word}" // no line feed`)
  build("pear")
  return { folder, own, build, load: (caches = { own }) => requireCached(bundle, caches).word }
}

test("the cache is written once, and not at all where the shipped one fits", () => {
  const { folder, own, load } = setUp()
  expect(load()).toBe("pear")
  const { ino } = statSync(own)
  expect(load()).toBe("pear")
  expect(statSync(own).ino).toBe(ino)
  expect(load({ own: join(folder, "second"), shipped: own })).toBe("pear")
  expect(readdirSync(folder).sort()).toEqual(["bundle.cjs", "own"])
})

test("another bundle of the same length runs its own code", () => {
  const { build, load } = setUp()
  load()
  build("plum")
  expect(load()).toBe("plum")
  build("poiré")
  expect(load()).toBe("poiré")
})

test.each([
  ["empty", () => ""],
  ["cut short", (bytes) => bytes.subarray(0, 100)],
  ["partly zeroed", (bytes) => Buffer.from(bytes).fill(0, 60, bytes.length - 20)],
])("a cache that is %s is replaced", (_how, damage) => {
  const { own, load } = setUp()
  load()
  writeFileSync(own, damage(readFileSync(own)))
  const { ino } = statSync(own)
  expect(load()).toBe("pear")
  expect(statSync(own).ino).not.toBe(ino)
})

test("a cache that cannot be written does no harm", () => {
  const { folder, load } = setUp()
  expect(load({ own: join(folder, "missing", "own") })).toBe("pear")
})
