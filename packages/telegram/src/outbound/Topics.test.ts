import { startBroker } from "@c3/testkit/rigs/TelegramBroker"
import { eventually } from "@c3/testkit/Waiting"
import { Effect } from "effect"
import { expect, it } from "vitest"

const withoutGroup = (config) => {
  config.allowlist.groups = []
  Object.assign(config.channels.telegram, { groups: {}, topics: [], default_group: undefined })
}
const groupsOf = async ({ run, channel }) =>
  (await run(channel.groups)).map(({ name, isDefault }) => [name, isDefault])

it("makes topics in the private chat once they are on, and follows when they go off", async () => {
  const broker = await startBroker({ configure: withoutGroup })
  const { telegram, dm, run, channel, call, routes, post } = broker
  expect(await groupsOf(broker)).toEqual([])
  telegram.settings.privateTopics = true
  await call("pair/private-topics")
  expect(await groupsOf(broker)).toEqual([["dm", true]])
  await run(Effect.flatMap(channel.createTopic(dm.chatId, "api"), routes.ensure))
  const agent = await broker.agent(dm.topic("api"))
  dm.topic("api").say("hello")
  expect((await agent.nextBatch()).text).toContain("hello")

  telegram.settings.privateTopics = false
  expect((await run(Effect.flip(channel.createTopic(dm.chatId, "web")))).message).toContain("BotFather")
  expect(await groupsOf(broker)).toEqual([])
  await post(dm.topic("api"), "The answer")
  await dm.waitFor("Topics are switched off")
  await eventually(() => dm.botTexts.includes("The answer"))
})

it("leaves a paired group as the place for new topics", async () => {
  const broker = await startBroker({ telegram: { privateTopics: true } })
  await eventually(async () => (await groupsOf(broker)).length === 2)
  expect((await groupsOf(broker)).map(([, isDefault]) => isDefault)).toEqual([true, false])
})

it("names a topic that the app made after the folder of its first session, and no other", async () => {
  const broker = await startBroker({ configure: withoutGroup, telegram: { privateTopics: true } })
  const { dm, telegram, route } = broker
  const [chosen, made] = [dm.createTopic("api"), dm.createTopic("hello there", { implicit: true })]
  await telegram.confirmed()
  await broker.agent(chosen, { cwd: "/projects/shop" })
  await broker.agent(made, { cwd: "/projects/api" })
  await eventually(() => route(made).name === "api 2")
  expect([chosen.name, made.name]).toEqual(["api", "api 2"])
})

it("pins a message, or says which right it lacks", async () => {
  const { group, post, run, channel, route } = await startBroker()
  await post(group, "The board")
  const board = await group.waitFor("The board")
  await run(channel.pin(route(group), board.id))
  expect(board.pinned).toBe(true)
  group.setBot({ status: "administrator" })
  expect((await run(Effect.flip(channel.pin(route(group), board.id)))).message).toContain(
    "turn on Pin Messages",
  )
})
