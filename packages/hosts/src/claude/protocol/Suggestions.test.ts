import { expect, test } from "vitest"
import { alwaysFor } from "./Suggestions.ts"

const rule = (ruleContent, toolName = "Bash") => ({
  type: "addRules",
  behavior: "allow",
  destination: "localSettings",
  rules: [{ toolName, ruleContent }],
})
const grant = (command, ...suggestions) => alwaysFor(command, JSON.stringify(suggestions))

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
  expect(alwaysFor("ls", "")).toBeUndefined()
})
