// The reasons are the real Claude Code's.
import { expect, test } from "vitest"
import { whyAsked } from "./AskReasons.ts"

const why = (verdict, hook = {}, command = "make") =>
  whyAsked(
    { tool_name: "Bash", permission_mode: "default", permission_suggestions: "[{}]", ...hook },
    command,
    {
      decision: "ask",
      reason: "This command requires approval",
      askRules: ["Bash(git push *)"],
      ...verdict,
    },
  )
const compound = {
  reason: "This Bash command contains multiple operations. The following parts require approval: a, b",
}

test("only the host's everyday reasons are routine", () => {
  expect(why({})).toEqual({})
  expect(why(compound)).toEqual({})
  expect(why(compound, { permission_suggestions: "[]" })).toBeUndefined()
  expect(why({ reason: "A variable in this command can't be checked before it runs" })).toBeUndefined()
  expect(why({}, { permission_mode: "auto" })).toBeUndefined()
  expect(why({ decision: undefined })).toBeUndefined()
  expect(why({ askRules: undefined })).toBeUndefined()
})

test("the person's rules and hooks, and the host's safety checks, are named", () => {
  expect(why({ rule: "Bash(make)" }).askRule).toMatch(/ask rule/)
  expect(why(compound, {}, "make && git push origin").askRule).toMatch(/ask rule/)
  expect(why({ hook: "PreToolUse" }).askRule).toMatch(/hook/)
  const reason = "Claude requested permissions to edit /p/.git/config which is a sensitive file."
  expect(why({ reason }).askRule).toMatch(/safety check/)
})
