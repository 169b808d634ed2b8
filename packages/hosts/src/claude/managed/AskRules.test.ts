import { expect, test } from "vitest"
import { mayCover } from "./AskRules.ts"

test.each([
  ["Bash", "ls && pwd", true],
  ["Bash(git push:*)", "make&&git push", true],
  ["Bash(git push *)", "make; /usr/bin/git 'push' origin", true],
  ["Bash(git * main)", "make | git checkout main", true],
  ["Bash(*deploy*)", "make && ./run-deploy.sh", true],
  ["Bash(git push:*)", "git add . && git commit", false],
  ["Bash(rm:*)", "npm run format && ls", false],
  ["Read(./.env)", "cat ./.env && ls", false],
])("%s against %s", (rule, command, covers) => expect(mayCover(rule, "Bash", command)).toBe(covers))
