import { expect, onTestFinished, test } from "vitest"
import { bash, call, claudeWorld, echo } from "./ClaudeCode.ts"

test("Claude Code reads a file from chat without asking, and its longer turn shows progress", async () => {
  const { world, topic, plans, open, release } = await claudeWorld()
  onTestFinished(() => world.close())
  await (await open()).attach()

  const read = ({ transcript }) =>
    call("Read", { file_path: /path=\\?"([^"\\]+notes\.txt)/.exec(transcript)?.[1] })
  const cue = plans.on("read the attached notes", read, echo("It says"))
  topic.sendFile({ name: "notes.txt", content: "plant the pears", caption: cue })
  await topic.waitFor(/It says.*plant the pears/s)

  topic.say(
    plans.on(
      "take your time",
      { text: "Running the checks.", ...bash("./hold free1") },
      { text: "All passed." },
    ),
  )
  // A turn shows progress only after it has run for a while.
  const shown = await topic.waitFor(/🔧 Bash \.\/hold free1\n\nRunning the checks\./, { timeoutMs: 40_000 })
  expect(shown.silent).toBe(true)
  release("free1")
  await topic.waitFor("All passed.")
  await topic.until(() => shown.deleted)
  expect(topic.botMessages.filter(({ buttons }) => buttons.length > 0)).toEqual([])
})
