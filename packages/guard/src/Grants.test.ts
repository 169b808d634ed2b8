import { expect, test } from "vitest"
import { couldRunC3, grantFor } from "./Grants.ts"

const rule = (ruleContent, toolName = "Bash") => ({
  type: "addRules",
  behavior: "allow",
  destination: "localSettings",
  rules: [{ toolName, ruleContent }],
})
const grant = (command, ...suggestions) => grantFor(command, JSON.stringify(suggestions))

test.each([
  [undefined, "", "*", "c*", "* --help", "./*", "FOO=1 *", "$CMD *", "ls; *"],
  ["c3 status", "c3:*", "C3 pair *", "c3-broker *", "/opt/bin/c3 *", "node bin/c3.cjs stop", "'c'3 stop"],
  ["node *", "node:*", "/usr/bin/env *", "A=b npx *", "bash -c *", "sudo *", "python3.11 *", "xargs *"],
  ["npm *", "npm run *", "npm exec:*", "npm --prefix *", "npm te*", "git *", "git -c *", "pnpm dlx *"],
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

test("the words name every update that is granted", () => {
  const folders = { type: "addDirectories", directories: ["/srv"], destination: "session" }
  expect(grant("ls /srv", rule("ls *"), folders)).toEqual({
    words:
      "Allow Bash(ls *) in this project (saved in .claude/settings.local.json)\n" +
      "Make /srv a working folder for this session",
    updates: [rule("ls *"), folders],
  })
  expect(grant(undefined, rule(undefined, "WebSearch")).words).toContain("every use of WebSearch")
})

test("nothing is offered for c3 itself, a broad rule, or what has no words", () => {
  expect(grant("ls && c3 pair dm", rule("ls *"))).toBeUndefined()
  expect(grant("ls && node a.js", rule("ls *"), rule("node *"))).toBeUndefined()
  expect(grant("ls", rule(undefined))).toBeUndefined()
  expect(grant("ls", { type: "setMode", mode: "bypassPermissions", destination: "session" })).toBeUndefined()
  expect(grant("ls", rule("ls *"), { ...rule("rm *"), type: "removeRules" })).toBeUndefined()
  expect(grant("ls")).toBeUndefined()
  expect(grantFor("ls", "")).toBeUndefined()
})
