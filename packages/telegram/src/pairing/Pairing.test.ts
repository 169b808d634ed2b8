import { startBroker } from "@c3/testkit/rigs/TelegramBroker"
import { expect, it } from "vitest"
import { readCode } from "./Pairing.ts"

const DM = { kind: "dm" }
const GROUP = { kind: "group" }

it.each([
  "ABCD-2345",
  " abcd 2345\r\n",
  "abcd–2345",
  "“ABCD2345”",
  "/start ABCD2345",
  "/start@a_bot ABCD2345",
])("reads the code in %j", (text) => expect(readCode(text)).toBe("ABCD2345"))

it("pairs into a file whose maps are null, once, and keeps the code from every session", async () => {
  const { telegram, operator, dm, group, call, savedConfig, queued } = await startBroker({
    configure: (config) => {
      const { bot_token, api_base_url } = config.channels.telegram
      config.channels.telegram = { bot_token, api_base_url, groups: null, topics: null }
      config.allowlist = null
    },
  })
  await expect(call("pair/open", GROUP)).rejects.toThrow("c3 pair dm")
  const { code, link } = await call("pair/open", DM)
  expect(await call("pair/open", DM)).toMatchObject({ code })
  dm.say(`/start ${new URL(link).searchParams.get("start")}`)
  telegram.dm(telegram.user("Second")).say(code)
  expect(await queued(dm)).toEqual([])
  expect(await call("pair/wait", DM)).toEqual({ state: "paired", id: operator.id, name: "operator" })

  group.say((await call("pair/open", GROUP)).code.toLowerCase())
  await group.waitFor("Paired")
  expect(await queued(group)).toEqual([])
  expect(savedConfig()).toMatchObject({
    allowlist: { users: [operator.id], groups: [group.chatId] },
    channels: {
      telegram: {
        dm_chat_id: operator.id,
        default_group: "workshop",
        groups: { workshop: { chat_id: group.chatId, title: "Workshop" } },
      },
    },
  })
})

it("shuts out someone who guesses, in silence, and still lets the right person in", async () => {
  const { telegram, operator, call, savedConfig } = await startBroker()
  const { code } = await call("pair/open", DM)
  const [guesser, colleague] = [telegram.user("Guesser"), telegram.user("Colleague")]
  for (let n = 0; n < 60; n++) telegram.dm(guesser).say("0000-0000")
  telegram.dm(guesser).say(code)
  await telegram.dm(colleague).ask(code, "Paired")
  expect(savedConfig().allowlist.users).toEqual([operator.id, colleague.id])
  expect(savedConfig().channels.telegram.dm_chat_id).toBe(operator.id)
  expect(telegram.dm(guesser).botMessages).toEqual([])
})

it("ends a window after many guesses, after ten minutes, or when its code is shown in a group", async () => {
  const { telegram, group, operator, call, savedConfig, adjust } = await startBroker()
  const late = telegram.dm(telegram.user("Late"))
  const ends = async (reason, happen) => {
    const { code } = await call("pair/open", DM)
    await happen(code)
    late.say(code)
    await telegram.confirmed()
    await expect(call("pair/wait", DM)).rejects.toThrow(reason)
  }
  await ends("Too many wrong codes", () => {
    for (let n = 0; n < 50; n++) telegram.dm(telegram.user(`Guesser ${n}`)).say("0000-0000")
  })
  await ends("posted in a group", (code) => group.say(code))
  await ends("has expired", async () => {
    // In steps that the waiting poll outlives.
    for (let step = 0; step < 20; step++) {
      const polls = telegram.callsTo("getUpdates").length
      await adjust(30_000)
      telegram.updates.wake()
      await telegram.until(() => telegram.callsTo("getUpdates").length > polls && telegram.updates.polling)
    }
  })
  expect(savedConfig().allowlist.users).toEqual([operator.id])
})

it("takes a group's code only from an operator, in the group, under their own name", async () => {
  const { telegram, operator, dm, group, call, savedConfig } = await startBroker()
  const second = telegram.group("Home", operator)
  const { code, link } = await call("pair/open", GROUP)
  expect(link).toBe(
    `https://t.me/${telegram.bot.username}?startgroup=${readCode(code)}&admin=manage_topics+pin_messages`,
  )
  for (const [send, hint] of [
    [() => second.say(code, { from: telegram.user("Member") }), "not an operator"],
    [() => second.say(code, { anonymous: true }), "Remain Anonymous"],
    [() => dm.say(code), "for the group"],
  ]) {
    send()
    expect(await call("pair/wait", GROUP)).toEqual({ state: "hint", message: expect.stringContaining(hint) })
  }
  expect(savedConfig().allowlist.groups).toEqual([group.chatId])

  second.say(code)
  const upgraded = second.upgrade()
  const { id } = await call("pair/wait", GROUP)
  expect(await call("pair/check", { chat: id })).toMatchObject({
    name: "home-2",
    chat: upgraded.chatId,
    isAdmin: true,
    hasTopics: false,
  })
})

it("tells the person who waits that their code cannot arrive", async () => {
  const { telegram, dm, call, elapse } = await startBroker()
  await call("pair/open", DM)
  telegram.updates.setWebhook("https://hooks.example/bot")
  await dm.waitFor("webhook")
  const news = call("pair/wait", DM)
  await elapse(100)
  expect(await news).toEqual({ state: "hint", message: expect.stringContaining("--delete-webhook") })
})
