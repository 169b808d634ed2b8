import { expect, test } from "vitest"
import { scriptOf } from "./Scripts.ts"

test.each([
  [`/bin/zsh -c ls`, "ls"],
  [`/bin/bash -lc "echo 'a' \\"b\\" "'$HOME'`, `echo 'a' "b" $HOME`],
  [`/bin/bash -lc 'a\nb'`, "a\nb"],
  [`./bin/bash -lc ls`, undefined],
  [`/bin/bash -lc ls extra`, undefined],
  [`/bin/bash -lc 'ls'; rm x`, undefined],
])("%s is shown as %s", (command, script) => {
  expect(scriptOf(command)).toBe(script ?? command)
})
