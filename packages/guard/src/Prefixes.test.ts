import { expect, test } from "vitest"
import { isCoveredBy, isSafePrefix } from "./Prefixes.ts"

test("a prefix covers plain commands that start with it, alone or chained", () => {
  for (const command of [
    "npm test",
    "npm  test -- --grep 'a b' src/*.ts",
    "npm test 2>&1 | tail -5",
    'npm "test" && git status; git status -s',
  ])
    expect(isCoveredBy(["npm test", "git status", "tail"], command), command).toBe(true)
})

test("nothing else rides along with it", () => {
  for (const command of [
    "",
    "npm",
    "npm testing",
    "./npm test",
    "npm test; other",
    "npm test\nother",
    "npm test || other",
    "npm test | other",
    "npm test &",
    "npm test $(other)",
    'npm test "`other`"',
    "npm test <(other)",
    "npm test {a,$(other)}",
    "npm test ${a:=$(other)}",
    "npm test $ARGS",
    "npm test > file",
    "npm test 2>&1 > file",
    "npm test <<< text",
    "NODE_OPTIONS=-r./a npm test",
    "PATH=. ; npm test",
    "(npm test) > file",
    "npm() { other; }; npm test",
    "npm test 'unclosed",
  ])
    expect(isCoveredBy(["npm test"], command), command).toBe(false)
})

test("a prefix is unsafe if more words could make it run anything", () => {
  expect(["npm test", "git status", "cargo build", "pytest"].filter(isSafePrefix)).toHaveLength(4)
  const unsafe = [
    "",
    "npm",
    "npm run",
    "git",
    "bash",
    "sudo ls",
    "node",
    "c3 status",
    "make",
    "A=1 ls",
    "ls *",
    "ls;",
  ]
  expect(unsafe.filter(isSafePrefix)).toEqual([])
})
