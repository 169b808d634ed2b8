import { askUntil } from "@c3/testkit/Waiting"
import { readFileSync } from "node:fs"
import { expect, onTestFinished, test } from "vitest"
import { claudeWorld } from "./ClaudeCode.ts"

test("an API key that only the shell has fails doctor, and setup saves it", async () => {
  const { world, topic, plans, project } = await claudeWorld({ daemon: false, install: false })
  onTestFinished(() => world.close())
  const setup = await world.run(["setup", "finish", "--hosts", "none"])
  expect(setup.stdout).toMatch(/ANTHROPIC_API_KEY.*c3 setup keys/)
  expect(readFileSync(world.configFile, "utf8")).not.toContain("dummy-key")
  expect(await world.run(["doctor"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/✗ Claude Code login.*c3 setup keys/),
  })
  await topic.ask(`/create pear ${project} --runner claude`, /Created pear/)
  await topic.ask(plans.on("hello", { text: "Logged in at last." }), /cannot run[^]*c3 setup keys/)

  expect((await world.run(["setup", "keys"])).stdout).toMatch(
    /Saved ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL/,
  )
  topic.tap("Try again")
  await topic.waitFor("Logged in at last.")
  expect((await world.run(["doctor"])).stdout).toContain("✓ Claude Code login")
  await topic.ask("/model banana", /has no model|does not/)
  await topic.ask("/delete pear", "Deleted")
  await askUntil(topic, "/cost pear", /pear: 1 turn/)
})
