import { askUntil } from "@c3/testkit/Waiting"
import { expect, onTestFailed, onTestFinished, test } from "vitest"
import { call, claudeWorld } from "./ClaudeCode.ts"

test("an agent on Claude Code is made with taps, steered from its panel, and shows its todo list", async () => {
  const { world, topic, plans, model, open } = await claudeWorld({ install: false, daemon: false })
  onTestFinished(async () => {
    await world.killDaemon("SIGTERM")
    await world.close()
  })
  onTestFailed(() => console.error(String(topic), world.log))
  await world.startDaemon()
  const earlier = await open()
  await earlier.enter(plans.on("an earlier session", { text: "Hello there." }))
  await earlier.waitFor("Hello there.")
  await earlier.idle()
  await earlier.close()

  const press = async (message, label, shows) => {
    topic.tap(label, { on: message })
    await topic.until(() => shows.test(`${message.text}\n${message.buttons.join("|")}`))
  }
  await press(await topic.ask("/create", "Where should"), /project$/, /Created project[^]*answers here/)

  const panel = await topic.ask("/panel", /Asleep/)
  const steer = (label, shows) => press(panel, label, shows)
  await steer(/Model/, /Tap a model/)
  await steer(/^Sonnet[^(]*$/, /✓ Sonnet/)
  await steer(/^low$/, /✓ low/)
  await steer(/Panel/, /Sonnet.* · low effort · asks first/)
  await steer(/Mode$/, /✓ Ask/)
  await steer(/^Edits$/, /✓ Edits/)
  await steer(/Panel/, /^Ready\n.*edits freely/)
  await steer(/Commands/, /The commands of project[^]*\/compact/)
  expect(model.requests.filter(({ transcript }) => !transcript.includes("an earlier session"))).toEqual([])

  const create = (subject) => call("TaskCreate", { subject, description: subject })
  const steps = [create("Prune"), create("Water"), call("TaskUpdate", { taskId: "1", status: "completed" })]
  await topic.ask(plans.on("list the work", ...steps, { text: "Listed." }), /Listed/)
  expect((await topic.waitFor(/1 of 2 done\n✅ Prune\n⬜ Water/)).silent).toBe(true)
  expect(model.requests.findLast(({ tools }) => tools.length > 0).model).toContain("sonnet")
  await askUntil(topic, "/usage", /Claude Code[^]*% of this conversation's context/)
  expect(await world.json("agents", "list")).toMatchObject([{ model: "sonnet", effort: "low" }])
  expect(world.log).not.toMatch(/crashed|not handled/)
})
