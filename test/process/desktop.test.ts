import { runConformance } from "@c3/testkit/conformance/Suite"
import { startDesktop } from "@c3/testkit/fakes/Desktop"
import { installedWorld } from "@c3/testkit/fakes/FakeAgent"
import { fakeHarness } from "@c3/testkit/fakes/FakeHarness"
import { expect, onTestFinished, test } from "vitest"

const start = async () => {
  const world = await installedWorld("desktop")
  onTestFinished(() => world.close())
  return world
}

test("Claude Desktop conforms", async () => {
  const can = { delivery: "pull", finalAnswer: false, approvals: false, stop: false, resume: false } as const
  await runConformance(
    fakeHarness(await start(), { ...can, extraTools: ["observe", "open_inbox"] }, startDesktop),
  )
})

test("observe needs one tap for a topic that it does not hold, takes nothing, and hides members' text", async () => {
  const world = await start()
  const topic = world.topic()
  for (const group of Object.values(world.config.channels.telegram.groups)) group.open = true
  world.writeConfig(world.config)
  await world.run(["reload"])
  const { mcp } = await startDesktop(world)
  const member = world.telegram.user("Member")
  const message = topic.say("from the operator")
  topic.say("from a member", { from: member })
  await world.telegram.confirmed()
  await (await world.host({ name: "other" })).text("attach", { name: "orchard" })

  expect(await mcp.call("observe", { name: "nowhere" })).toMatchObject({ isError: true })
  const refused = mcp.call("observe", { name: "orchard" })
  const card = await topic.waitForButton("Deny")
  topic.tap("Allow", { from: member })
  topic.tap("Deny")
  expect(await refused).toEqual({ isError: true, text: "No operator allowed this session to read orchard." })

  const allowed = mcp.text("observe", { name: " Orchard " })
  await topic.waitForButton("Allow", { after: card })
  topic.tap("Allow")
  expect(await allowed).toMatch(/^orchard is held by other \(pid \d+\)\. Showing 1 of 2[^]*from the operator/)
  await world.killDaemon()
  const again = await mcp.text("observe", { topic_id: topic.topicId })
  expect(again).toContain("from the operator")
  expect(again).not.toContain("from a member")
  expect(message.reaction).toBeUndefined()
  expect(await world.json("queue")).toMatchObject([{ queued: 2 }])
})

test("the fetch-queue prompt looks or takes, and says what is wrong", async () => {
  const world = await start()
  const { mcp } = await startDesktop(world)
  const fetch = async (args = {}) =>
    (await mcp.client.getPrompt({ name: "fetch-queue", arguments: args })).messages[0].content.text
  expect((await mcp.client.listPrompts()).prompts).toMatchObject([{ name: "fetch-queue" }])
  await expect(fetch()).rejects.toThrow("not attached")
  await mcp.text("attach", { name: "orchard" })
  const [first, second] = ["one", "two"].map((text) => world.topic().say(text))
  await world.telegram.confirmed()

  await expect(fetch({ ack: "perhaps" })).rejects.toThrow("true or false")
  expect(await fetch({ ack: " False", limit: "" })).toContain("Showing 2 of 2")
  expect(await fetch({ limit: "1" })).toContain("1 remaining")
  await world.telegram.until(() => first.reaction === "👀")
  expect(second.reaction).toBeUndefined()
})

test("with C3_DESKTOP_SESSION the restarted app returns to its topic", async () => {
  const world = await start()
  const open = () => world.host({ name: "claude-ai", env: { C3_DESKTOP_SESSION: "laptop" } })
  const first = await open()
  await first.text("attach", { name: "orchard" })
  await first.close()
  await open()
  await world.topic().waitFor("Resumed: Claude Desktop")
})

test("ask returns before the app gives up, and its card brings the answer as a message, even after a crash", async () => {
  const world = await start()
  const topic = world.topic()
  const { mcp } = await startDesktop(world)
  await mcp.text("attach", { name: "orchard" })
  const [first, second] = await Promise.all([
    mcp.text("ask", { question: "Which tree?", options: ["Medlar", "Damson"] }),
    mcp.text("ask", { question: "Which day?", options: ["Monday", "Friday"] }),
  ])
  for (const result of [first, second]) expect(result).toMatch(/stays open.*fetch_queue/)

  const card = await topic.waitFor("Which tree?")
  topic.tap("Damson", { on: card })
  await topic.until(() => card.text.includes("Answered by"))
  await world.killDaemon("SIGKILL")
  await mcp.text("topics")
  const other = await topic.waitFor("Which day?")
  topic.tap("Friday", { on: other })
  await topic.until(() => other.text.includes("Answered by"))
  expect((await mcp.text("fetch_queue", { limit: "all" })).match(/Which \w+\?<\/c3-quote>\n\w+/g)).toEqual([
    "Which tree?</c3-quote>\nDamson",
    "Which day?</c3-quote>\nFriday",
  ])
}, 150_000)
