import { expect, test } from "vitest"
import { couldRunC3 } from "./Grants.ts"

test.each([
  [undefined, "", "*", "c*", "* --help", "./*", "FOO=1 *", "$CMD *", "ls; *"],
  ["c3 status", "c3:*", "C3 pair *", "c3-broker *", "/opt/bin/c3 *", "node bin/c3.cjs stop", "'c'3 stop"],
  ["node *", "node:*", "/usr/bin/env *", "A=b npx *", "bash -c *", "sudo *", "python3.11 *", "xargs *"],
  ["npm *", "npm run *", "npm exec:*", "npm --prefix *", "npm te*", "git *", "git -c *", "pnpm dlx *"],
  ["ls\nnode *", "! node *", ">log node *", "if node *", "{ node *", 'A="b c" node *', "node.exe *"],
  ["pkexec *", "gtimeout *", "taskset *", "pipenv run *", "git >log *", "ls>/bin/sh *", "/bin/no?e *"],
])("rules that could run the c3 CLI: %s …", (...rules) => {
  expect(rules.filter((it) => !couldRunC3(it))).toEqual([])
})

test("rules that could not", () => {
  const rules = [
    "git status *",
    "npm test:*",
    "ls *",
    "cargo build *",
    "npm run lint",
    "cat /src/c3/README.md",
  ]
  expect(rules.filter(couldRunC3)).toEqual([])
})
