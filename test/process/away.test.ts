import { McpHost } from "@c3/testkit/McpHost"
import { World } from "@c3/testkit/World"
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js"
import { expect, onTestFinished, test } from "vitest"

const start = async (options = {}) => {
  const world = await World.start(options)
  onTestFinished(() => world.close())
  return world
}

test("a terminal is found from General and given a topic, and the pinned board follows it", async () => {
  const world = await start({
    configure: (config) => {
      config.channels.telegram.rate_limits = false
      delete config.board
    },
  })
  const { forum, telegram } = world
  const host = await McpHost.start(world, { cwd: world.folder("shop") })
  await forum.ask("/status", /Not attached.*shop: idle/s)
  forum.tap("shop", { on: await forum.ask("/attach", "Tap a terminal") })
  const link = await forum.waitFor("shop is attached in the topic shop")
  const topic = forum.topic("shop")
  expect(link.entities).toContainEqual(
    expect.objectContaining({ url: expect.stringMatching(`/${topic.topicId}$`) }),
  )
  await topic.waitFor("Attached")

  topic.say("Which branch?")
  await topic.waitFor(/Held.*\n.*cannot be woken/)
  expect(await host.text("fetch_queue")).toContain("Which branch?")
  await host.text("reply", { text: "On main." })
  await topic.ask("/last", "On main.")
  const board = await forum.waitFor(/1 finished.*shop/s, { timeoutMs: 30_000 })
  await telegram.until(() => board.pinned)
  expect(board.silent).toBe(true)

  forum.deleteMessage(board)
  forum.say("/board")
  await telegram.until(() => forum.botMessages.some((it) => it.pinned && it.id !== board.id), {
    timeoutMs: 30_000,
  })
})

test("a topic moves between terminals in one folder on a yes at the desk, with no card", async () => {
  const world = await start()
  const first = await world.host()
  await first.text("attach", { name: "orchard" })
  const second = await world.host({ capabilities: { elicitation: {} } })
  const [answers, questions] = [[false, true], []]
  second.client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    questions.push(params.message)
    return { action: "accept", content: { yes: answers.shift() } }
  })
  const steal = { name: "orchard", steal: true }
  expect(await second.call("attach", steal)).toMatchObject({
    isError: true,
    text: expect.stringContaining("chose to leave"),
  })
  expect(await second.text("attach", steal)).toContain("Attached to orchard")
  expect(questions[0]).toMatch(/"orchard" is attached to another terminal in this folder/)
  expect((await first.call("reply", { text: "Still here?" })).isError).toBe(true)
  await world.topic().ask("/status", "orchard")
  expect(world.topic().botTexts.join()).not.toContain("Hand orchard")
})
