import { StandIn } from "@c3/fake-telegram/StandIn"
import { startBroker } from "@c3/testkit/rigs/TelegramBroker"
import { eventually } from "@c3/testkit/Waiting"
import { expect, it } from "vitest"
import { menuOf } from "./Poller.ts"

const texts = (messages) => messages.map(({ text }) => text)

it("stores a batch with its offset, names its update kinds on every poll, and sets the menu", async () => {
  const { telegram, topic, queued, store, run, batches } = await startBroker()
  for (const text of ["one", "two", "three"]) topic.say(text)
  expect(texts(await queued(topic))).toEqual(["one", "two", "three"])
  expect(batches).toHaveLength(1)
  expect(await run(store.get(`telegram:offset:${telegram.bot.id}`))).toBe(String(telegram.updates.nextId))
  for (const { params } of telegram.callsTo("getUpdates"))
    expect(params.allowed_updates).toEqual([
      "message",
      "edited_message",
      "callback_query",
      "message_reaction",
      "poll",
      "my_chat_member",
    ])
  await telegram.until(() => telegram.commands().some(({ command }) => command === "status"))
})

it("confirms nothing that the store refused, and says so until it works again", async () => {
  const { telegram, topic, queued, store, run, problems, elapse } = await startBroker()
  await run(store.sql`create trigger full before insert on inbox begin select raise(fail, 'disk full'); end`)
  topic.say("keep me")
  await eventually(async () => /cannot store incoming messages/.test((await problems()).join()))
  expect(telegram.updates.pending).toBe(1)
  await run(store.sql`drop trigger full`)
  await elapse(100)
  expect(texts(await queued(topic))).toEqual(["keep me"])
  expect(await problems()).toEqual([])
})

it("follows update ids that start again lower after an idle week", async () => {
  const { telegram, topic, queued } = await startBroker()
  topic.say("before")
  await telegram.restartUpdateIds(2_000_000)
  topic.say("after")
  expect(texts(await queued(topic))).toEqual(["before", "after"])
  expect(telegram.callsTo("getUpdates").at(-1).params.offset).toBe(2_000_001)
})

it("lets no odd update block the rest", async () => {
  const { telegram, topic, queued } = await startBroker()
  telegram.updates.push("message", { chat: "nonsense" })
  telegram.updates.push("callback_query", null)
  topic.sendRaw({ text: "odd fields", entities: 7, quote: [], reply_to_message: "no", forward_origin: 1 })
  topic.say("fine")
  expect(texts(await queued(topic))).toEqual(["odd fields", "fine"])
})

it("outlasts eight conflicts in a row, tells the operator once, and forgets them when they end", async () => {
  const { telegram, topic, dm, queued, problems, elapse, adjust, channel, run } = await startBroker()
  await telegram.until(() => telegram.updates.polling)
  telegram.fail("getUpdates", "conflict", { times: 8 })
  await dm.waitFor("Another program is polling")
  for (const ms of [250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000]) await elapse(ms)
  topic.say("still here")
  expect(texts(await queued(topic))).toEqual(["still here"])
  expect(await problems()).toEqual([expect.stringContaining("409")])
  expect((await run(channel.health)).codes).toEqual(["telegram/secondPoller"])
  expect((await run(channel.health)).summary).toContain("last good poll 0s ago")
  expect(dm.botMessages).toHaveLength(1)

  await adjust(120_000)
  expect((await problems()).join()).not.toContain("409")
  expect((await run(channel.health)).codes).toEqual([])
})

it("gives up on a hung poll, and waits out a 429 in full", async () => {
  const { telegram, topic, queued, elapse } = await startBroker()
  await telegram.until(() => telegram.updates.polling)
  const hung = telegram.fail("getUpdates", "hang", { times: 1 })
  telegram.fail("getUpdates", { retryAfter: 7200 }, { times: 1 })
  await telegram.until(() => hung.calls.length === 1)
  topic.say("late")
  for (const ms of [35_000, 250, 7_200_000]) await elapse(ms)
  expect(texts(await queued(topic))).toEqual(["late"])
})

it("idles without a token, starts when a reload brings one, and follows a new one", async () => {
  const broker = await startBroker({ configure: ({ channels }) => (channels.telegram.bot_token = "") })
  const { telegram, topic, config, problems, reload, queued, log } = broker
  expect(await problems()).toEqual(["There is no bot token yet. Run: c3 setup"])
  expect(telegram.calls).toEqual([])

  const first = (config.channels.telegram.bot_token = telegram.token)
  await reload()
  topic.say("first")
  await queued(topic)

  config.channels.telegram.bot_token = telegram.revokeToken()
  await eventually(async () => /revoked/.test((await problems()).join()))
  await reload()
  topic.say("second")
  expect(texts(await queued(topic))).toEqual(["first", "second"])
  expect(await problems()).toEqual([])
  expect(log.join()).toContain("revoked")
  expect(log.join()).not.toContain(first)
})

it("prefers C3_TELEGRAM_API_URL, and never sends the token there in the clear", async () => {
  const { telegram, problems } = await startBroker({ env: { C3_TELEGRAM_API_URL: "http://bots.invalid" } })
  expect(await problems()).toEqual([expect.stringMatching(/^C3_TELEGRAM_API_URL must be an https/)])
  expect(telegram.calls).toEqual([])
})

it("moves to the next address after five failures in a row", async () => {
  const { telegram, topic, queued, elapse, config, reload } = await startBroker()
  const down = await StandIn.start()
  await down.close()
  Object.assign(config.channels.telegram, { api_base_url: down.url, api_base_urls: [telegram.url] })
  await reload()
  for (const ms of [250, 500, 1000, 2000, 4000]) await elapse(ms)
  topic.say("by the second road")
  expect(texts(await queued(topic))).toEqual(["by the second road"])
})

it("finds an upgrade whose notice expired while c3 was off", async () => {
  const { telegram, group, queued, config, reload } = await startBroker({
    basic: true,
    configure: ({ channels }) => (channels.telegram.enabled = false),
  })
  const supergroup = group.upgrade()
  telegram.updates.dropPending()
  supergroup.say("days later")
  config.channels.telegram.enabled = true
  await reload()
  expect(texts(await queued(supergroup))).toEqual(["days later"])
})

it("keeps a long menu to the commands of the first help page", () => {
  const commands = Array.from({ length: 21 }, (_, n) => ({
    name: `c${n}`,
    summary: "s",
    section: n > 1 && "x",
  }))
  expect(menuOf(commands).map(({ command }) => command)).toEqual(["c0", "c1"])
  expect(menuOf(commands.slice(1))).toHaveLength(20)
})
