import { expect, test } from "vitest"
import { alwaysFor, prefixesIn } from "./Suggestions.ts"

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
  expect(grant("ls | wc", rule(undefined))).toBeUndefined()
  expect(grant("ls", { type: "setMode", mode: "bypassPermissions", destination: "session" })).toBeUndefined()
  expect(grant("ls", rule("ls *"), { ...rule("rm *"), type: "removeRules" })).toBeUndefined()
  expect(grant("ls")).toBeUndefined()
  expect(alwaysFor("ls", "")).toBeUndefined()
})

test("a rule that could launch anything is narrowed to the very command", () => {
  expect(grant("npm run build", rule("npm run *"))).toEqual({
    words: "Allow Bash(npm run build) in this project (saved in .claude/settings.local.json)",
    updates: [rule("npm run build")],
  })
  expect(grant("ls", rule(undefined)).updates).toEqual([rule("ls")])
})

test.each([
  "npm run c3",
  "npm run test:*",
  "npm run $TASK",
  "npm run a\nnpm run b",
  "npm run a > out",
  "node -e 'f(1)'",
  "sudo rm -rf /",
])("%j gets no exact rule", (command) =>
  expect(grant(command, rule(`${command.split(" ")[0]} *`))).toBeUndefined(),
)

test("prefixes come from wildcard shell rules alone", () => {
  const suggested = [rule("npm run *"), rule("git:*"), rule("make"), rule("src/*", "Read"), { type: "other" }]
  expect(prefixesIn(suggested)).toEqual(["npm run", "git"])
  expect(prefixesIn(undefined)).toEqual([])
})
