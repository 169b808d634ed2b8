import { runConformance } from "@c3/testkit/conformance/Suite"
import { FakeAntigravity } from "@c3/testkit/fakes/Antigravity"
import { installedWorld } from "@c3/testkit/fakes/FakeAgent"
import { fakeHarness } from "@c3/testkit/fakes/FakeHarness"
import { Plans } from "@c3/testkit/model/Plans"
import { eventually } from "@c3/testkit/Waiting"
import { expect, onTestFinished, test } from "vitest"

const start = async () => {
  const world = await installedWorld("agy", ["orchard", "barn"])
  onTestFinished(() => world.close())
  return world
}

test("Antigravity conforms", async () => {
  const can = {
    delivery: "turn-end",
    finalAnswer: false,
    approvals: false,
    stop: false,
    resume: true,
  } as const
  await runConformance(fakeHarness(await start(), can, (world) => FakeAntigravity.start(world)))
})

test("conversations of one process hold a topic each, and are handed only their own messages", async () => {
  const world = await start()
  const agy = await FakeAntigravity.start(world)
  const plans = new Plans()
  const names = ["orchard", "barn"]
  for (const name of names)
    await agy
      .conversation(name, plans.script)
      .prompt(plans.on(`go to ${name}`, { calls: [{ name: "attach", input: { name } }] }))
  await world.killDaemon()
  await eventually(async () => (await world.json("sessions")).filter((it) => it.connected).length === 2)
  for (const name of names) world.topic(name).say(`news of the ${name}`)
  await world.telegram.confirmed()

  expect(await agy.stop("a stranger")).toBeUndefined()
  expect(await agy.stop("barn", { terminationReason: "ERROR" })).toBeUndefined()
  expect(await agy.mcp.call("fetch_queue")).toMatchObject({ isError: true })
  for (const name of names)
    expect((await agy.stop(name)).match(/news of the \w+/g)).toEqual([`news of the ${name}`])

  // Neither text reached a transcript.
  await agy.mcp.close()
  await eventually(async () => (await world.json("sessions")).length === 0)
  expect(await world.json("queue")).toMatchObject([{ queued: 1 }, { queued: 1 }])
})

test("the latest conversation is attached from chat, and an older build's end of turn brings its messages", async () => {
  const world = await start()
  const topic = world.topic()
  const agy = await FakeAntigravity.start(world)
  agy.normalEnd = "model_stop"
  for (const conversation of ["earlier", "latest"]) await agy.stop(conversation)
  expect(await world.json("sessions")).toHaveLength(1)
  await topic.ask("/attach here", /project/)
  topic.tap(/project/)
  await topic.waitFor("Attached")
  await topic.ask("/status", "fake-model")
  await topic.ask("from the phone", "Held")
  expect(await agy.stop("earlier")).toBeUndefined()
  expect(await agy.stop("latest")).toContain("from the phone")
})
