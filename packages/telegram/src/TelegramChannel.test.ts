import { bold, markdown, say } from "@c3/core/ports/Content"
import { startBroker } from "@c3/testkit/rigs/TelegramBroker"
import { Effect } from "effect"
import { expect, it } from "vitest"

const PLAIN = { priority: "answer", replyTo: undefined, silent: false, repeat: false }

it("classifies each way in which a send can fail", async () => {
  const { telegram, topic, channel, route, run } = await startBroker()
  const send = () => run(Effect.flip(channel.send(route(topic), channel.render(say("x"))[0], PLAIN)))
  const refusal = (code, description) => ({ code, description })
  for (const [fault, kind, words] of [
    ["lost-response", "unknown", "was lost"],
    ["dropped", "unknown", "was lost"],
    ["server-error", "later", "is failing"],
    ["not-json", "later", "HTTP 502"],
    [refusal(401, "Unauthorized"), "later", "c3 setup token"],
    [{ retryAfter: 30 }, "later", "30s"],
    [refusal(400, "Bad Request: message thread not found"), "unreachable", "was deleted"],
    [refusal(400, "Bad Request: TOPIC_DELETED"), "unreachable", "was deleted"],
    [refusal(400, "Bad Request: chat not found"), "unreachable", "c3 pair"],
    [refusal(400, "Bad Request: not enough rights to send text messages"), "unreachable", "admin"],
    [refusal(403, "Forbidden: bot was blocked by the user"), "unreachable", "press Start"],
    [refusal(400, `Bad Request: odd ${telegram.token}`), "rejected", "odd <token>"],
  ]) {
    telegram.fail("sendMessage", fault, { times: 1 })
    expect(await send()).toMatchObject({ kind, message: expect.stringContaining(words) })
  }
  await telegram.close()
  // The first tries may still meet connections that were open.
  let failure = await send()
  while (failure.kind === "unknown") failure = await send()
  expect(failure).toMatchObject({ kind: "later", message: expect.stringContaining("ECONNREFUSED") })
})

it("sends with no preview, survives a missing reply target, and falls back to plain text", async () => {
  const { telegram, topic, group, post } = await startBroker()
  telegram.fail("sendMessage", { code: 400, description: "Bad Request: ENTITIES_TOO_LONG" }, { times: 1 })
  await post(topic, say(bold("Optional<str>")), { priority: "notice", replyTo: 999 })
  expect((await topic.waitFor("Optional<str>")).entities).toEqual([])
  expect(telegram.callsTo("sendMessage")[1].params).toMatchObject({
    link_preview_options: { is_disabled: true },
    disable_notification: true,
  })
  await post(group, "in General")
  await group.waitFor("in General")
})

it("sends a long answer in order with its code intact, and a very long one as a file", async () => {
  const { topic, post } = await startBroker()
  const lines = Array.from({ length: 500 }, (_, n) => `const line${n} = "${n}"`)
  await post(topic, say(markdown(`Here:\n\n\`\`\`ts\n${lines.join("\n")}\n\`\`\`\n\nThe end.`)))
  await topic.waitFor("The end.")
  const code = topic.botMessages.flatMap(({ styled }) => styled.filter(([type]) => type === "pre"))
  expect(code.flatMap(([, text]) => text.split("\n"))).toEqual(lines)

  const long = "é words ".repeat(20_000)
  await post(topic, say(markdown(long)))
  expect(String((await topic.waitFor(({ file }) => file)).file.bytes).trim()).toBe(long.trim())
})

it("repeats a send whose outcome is unknown once, and marks it", async () => {
  const { telegram, topic, post, elapse } = await startBroker()
  telegram.fail("sendMessage", "lost-response", { times: 1 })
  await post(topic, "the answer")
  await elapse(250)
  await post(topic, "the next")
  await topic.waitFor("the next")
  expect(topic.botTexts).toEqual(["the answer", "(possible repeat)\nthe answer", "the next"])
})

it("posts a card after a 429 has been waited in full, even with the local limits off", async () => {
  const { telegram, topic, post, elapse } = await startBroker({
    configure: ({ channels }) => (channels.telegram.rate_limits = false),
  })
  telegram.fail("sendMessage", { retryAfter: 35 }, { times: 1 })
  await post(topic, "Permission", { priority: "card" })
  await elapse(250)
  await elapse(34_750)
  await topic.waitFor("Permission")
  expect(telegram.callsTo("sendMessage")).toHaveLength(2)
})

it("lets a card pass the answers that saturate a group", async () => {
  const { topic, post } = await startBroker({ telegram: { floodControl: true } })
  for (let n = 1; n <= 30; n++) await post(topic, `answer ${n}`)
  await topic.waitFor("answer 12")
  await post(topic, "Permission", { priority: "card" })
  await topic.waitFor("Permission")
  expect(topic.botMessages).toHaveLength(13)
})

it("edits text and buttons, and takes an edit that changes nothing for a success", async () => {
  const { topic, post, channel, route, run } = await startBroker()
  await post(topic, { ...say("Proceed?"), buttons: [[{ text: "Yes", data: "y" }]] })
  const card = await topic.waitForButton("Yes")
  const edit = channel.edit(route(topic), card.id, channel.render(say("Done"))[0])
  await run(Effect.zipRight(edit, edit))
  expect([card.text, card.buttons]).toEqual(["Done", []])
})

it("sends nothing to a group that was taken off the allowlist", async () => {
  const { topic, dm, config, reload, post, problems } = await startBroker()
  config.allowlist.groups = []
  await reload()
  await post(topic, "private")
  await dm.waitFor("private")
  expect(topic.botMessages).toEqual([])
  expect(await problems()).toEqual([expect.stringContaining("not in allowlist.groups")])
})

it("merges state reactions, and never puts one over the agent's own", async () => {
  const { telegram, topic, channel, route, run } = await startBroker()
  const [first, second] = [topic.say("first"), topic.say("second")]
  await run(channel.react(route(topic), first.id, "⚡\uFE0F"))
  const mark = (state) => channel.mark(route(topic), [first.id, second.id], state)
  await run(Effect.zipRight(mark("taken"), mark("answered")))
  await telegram.until(() => second.reaction === "👍")
  expect(first.reaction).toBe("⚡")
  expect(telegram.callsTo("setMessageReaction")).toHaveLength(2)
  expect((await run(Effect.flip(channel.react(route(topic), first.id, "✅")))).message).toContain("Try 👍")
})

it("shares one typing budget among the busy topics of a group", async () => {
  const { telegram, group, channel, route, run, elapse } = await startBroker()
  const topics = Array.from({ length: 12 }, (_, n) => group.createTopic(`busy ${n}`))
  await telegram.confirmed()
  await run(Effect.forEach(topics, (topic) => channel.showWorking(route(topic), true)))
  for (let pulse = 0; pulse < 30; pulse++) await elapse(1090)
  await telegram.until(() => telegram.callsTo("sendChatAction").length >= 35)
  const threads = telegram.callsTo("sendChatAction").map(({ params }) => params.message_thread_id)
  expect(threads).toHaveLength(35)
  expect(threads.slice(0, 24)).toEqual([...topics, ...topics].map(({ topicId }) => topicId))
})

it("creates and finds topics leaving no message, and says how to mend a refusal", async () => {
  const { telegram, group, topic, dm, channel, route, run } = await startBroker()
  const refusal = async (effect) => (await run(Effect.flip(effect))).message
  const place = await run(channel.createTopic(group.chatId, " new  one "))
  expect(place).toMatchObject({ thread: group.topic("new one").topicId, name: "new one" })
  expect(await run(channel.findTopic(group.chatId, place.thread))).toMatchObject({ kind: "topic" })
  expect(await refusal(channel.findTopic(group.chatId, 9999))).toContain("has no topic 9999")
  telegram.fail("sendMessage", "server-error")
  expect(await refusal(channel.findTopic(group.chatId, place.thread))).toContain("Could not check")
  expect(await refusal(channel.createTopic(group.chatId, "x".repeat(129)))).toContain("1 to 128")
  group.chat.bot = { status: "administrator" }
  expect(await refusal(channel.createTopic(group.chatId, "x"))).toContain("turn on Manage Topics")
  expect(group.topic("new one").messages).toEqual([])

  const id = String(group.chatId).slice(4)
  expect(channel.link(route(topic), 5)).toBe(`https://t.me/c/${id}/${topic.topicId}/5`)
  expect(channel.link(route(dm))).toBeUndefined()
})
