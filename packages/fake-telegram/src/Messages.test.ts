import { Api, InputFile } from "grammy/web"
import { expect, onTestFinished, test } from "vitest"
import { HOUR, makeClock } from "./Clock.ts"
import { StandIn } from "./StandIn.ts"

const start = async (options = {}) => {
  const clock = makeClock(Date.UTC(2026, 0, 1))
  const telegram = await StandIn.start({ clock, ...options })
  onTestFinished(() => telegram.close())
  const api = new Api(telegram.token, { apiRoot: telegram.url })
  const owner = telegram.user("Operator")
  const forum = telegram.forum("Workshop", owner)
  const topic = forum.createTopic("orchard")
  const inTopic = { message_thread_id: topic.topicId }
  const send = (text, more = {}) => api.sendMessage(forum.chatId, text, { ...inTopic, ...more })
  /** The updates since the last call. */
  const news = async () => {
    clock.advance(3000)
    const updates = await api.getUpdates()
    telegram.updates.dropPending()
    return updates
  }
  await news()
  return { telegram, clock, api, owner, forum, topic, inTopic, send, news }
}
const refusal = (promise) =>
  promise.then(
    () => "accepted",
    (error) => error.description.replace("Bad Request: ", ""),
  )
const bold = (offset, length) => ({ type: "bold", offset, length })
const link = (url) => ({ entities: [{ type: "text_link", offset: 0, length: 1, url }] })
const button = (callback_data) => ({
  reply_markup: { inline_keyboard: [[{ text: "Allow", callback_data }]] },
})

test("bad text, entities and buttons get Telegram's refusals", async () => {
  const { send } = await start()
  for (const [text, more, expected] of [
    ["", {}, "message text is empty"],
    [" \u200b\n", {}, "text must be non-empty"],
    ["😀".repeat(4096), {}, "accepted"],
    ["a".repeat(4097), {}, "message is too long"],
    ["a".repeat(32_769), {}, "text is too long"],
    ["a\ud83d", {}, "text must be encoded in UTF-8"],
    [
      "ab",
      { entities: [bold(1, 2)] },
      "entity beginning at UTF-16 offset 1 ends after the end of the text at UTF-16 offset 3",
    ],
    ["😀a", { entities: [bold(1, 2)] }, "entity begins in a middle of a UTF-16 symbol at byte offset 4"],
    ["a", link("/a/b.md"), "entity URL '/a/b.md' is invalid: URL host is empty"],
    ["a", link("http://localhost:3000"), "entity URL 'http://localhost:3000' is invalid: Wrong HTTP URL"],
    ["a", link("file:///a"), "entity URL 'file:///a' is invalid: Unsupported URL protocol"],
    ["a", link("https://example.com/a"), "accepted"],
    ["a", link(`https://example.com/${"a".repeat(9500)}`), "ENTITIES_TOO_LONG"],
    ["a", button("é".repeat(33)), "BUTTON_DATA_INVALID"],
    ["a", { message_thread_id: 1 }, "message thread not found"],
    ["a", { reply_parameters: { message_id: 999 } }, "message to be replied not found"],
    ["a", { reply_parameters: { message_id: 999, allow_sending_without_reply: true } }, "accepted"],
  ])
    expect(await refusal(send(text, more))).toBe(expected)
})

test("HTML is parsed, with the parser's messages", async () => {
  const { send, topic } = await start()
  for (const [html, expected] of Object.entries({
    "Array<string>": 'Unsupported start tag "string" at byte offset 5',
    "a < b": 'Unsupported start tag "" at byte offset 2',
    "<b>x": `Can't find end tag corresponding to start tag "b"`,
    "<b><i>x</b></i>": 'Unmatched end tag at byte offset 7, expected "</i>", found "</b>"',
    "é</b>": "Unexpected end tag at byte offset 2",
    "<b": "Unclosed start tag at byte offset 0",
    "<span>x</span>": 'Tag "span" must have class "tg-spoiler" at byte offset 0',
  }))
    expect(await refusal(send(html, { parse_mode: "HTML" }))).toBe(`can't parse entities: ${expected}`)
  await send('<a href="/a">a</a> &lt;&#x41;& <pre><code class="language-ts">b</code></pre>', {
    parse_mode: "HTML",
  })
  expect(topic.botTexts).toEqual(["a <A& b"])
  expect(topic.botMessages[0].entities).toEqual([{ type: "pre", language: "ts", offset: 6, length: 1 }])
})

test("text is altered on the way, and entities move with it or are dropped", async () => {
  const { send, topic } = await start()
  await send(" a\r\n\tb\u202ecd \n", { entities: [{ type: "code", offset: 5, length: 6 }, bold(7, 1)] })
  expect(topic.botTexts).toEqual(["a\n bcd"])
  expect(topic.botMessages[0].styled).toEqual([["code", "bcd"]])
  const many = await send("a ".repeat(120), {
    entities: Array.from({ length: 120 }, (_, n) => bold(2 * n, 1)),
  })
  expect(many.entities).toHaveLength(100)
})

test("topics have their quirks", async () => {
  const { api, forum, topic, send, news } = await start()
  const plain = topic.say("plain")
  topic.reply(plain, "reply", { quote: "lain" })
  const general = forum.say("general")
  forum.reply(general, "reply in General")
  forum.reply(plain, "across topics")
  const [first, second, third, fourth, fifth] = (await news()).map((update) => update.message)
  expect(first.reply_to_message).toMatchObject({ message_id: topic.topicId, forum_topic_created: {} })
  expect(second).toMatchObject({ is_topic_message: true, quote: { text: "lain", position: 1 } })
  expect(second.reply_to_message).not.toHaveProperty("reply_to_message")
  expect(third).not.toHaveProperty("message_thread_id")
  expect([fourth.message_thread_id, fourth.is_topic_message]).toEqual([general.id, undefined])
  expect([fifth.external_reply.message_id, fifth.reply_to_message]).toEqual([plain.id, undefined])

  const made = await api.createForumTopic(forum.chatId, "cellar")
  expect(forum.topic("cellar").topicId).toBe(made.message_thread_id)
  expect(await news()).toMatchObject([{ message: { from: { is_bot: true }, forum_topic_created: {} } }])
  topic.close()
  expect(await refusal(send("a"))).toBe("TOPIC_CLOSED")
  topic.delete()
  expect(await refusal(send("a"))).toBe("message thread not found")
  expect(await news()).toMatchObject([{ message: { forum_topic_closed: {} } }])
})

test("rights, privacy mode and the upgrade to a supergroup", async () => {
  const { telegram, api, owner, news } = await start()
  expect(await refusal(api.sendMessage(owner.id, "a"))).toMatch(/can't initiate conversation/)
  const group = telegram.group("Shed", owner, { status: "member" })
  for (const text of ["chatter", "/pair", "/pair@other_bot", "/pair@c3_test_bot"]) group.say(text)
  expect((await news()).map((update) => update.message.text)).toEqual(["/pair@c3_test_bot"])
  expect(await refusal(api.createForumTopic(group.chatId, "a"))).toBe("the chat is not a forum")

  const forum = group.upgrade({ forum: true })
  expect(await news()).toMatchObject([
    { message: { migrate_to_chat_id: forum.chatId } },
    { message: { migrate_from_chat_id: group.chatId } },
  ])
  await expect(api.sendMessage(group.chatId, "a")).rejects.toMatchObject({
    parameters: { migrate_to_chat_id: forum.chatId },
  })
  expect(await refusal(api.createForumTopic(forum.chatId, "a"))).toBe("not enough rights to create a topic")
  forum.setBot({ status: "administrator" })
  forum.say("chatter", { anonymous: true })
  expect(await news()).toMatchObject([
    { my_chat_member: { new_chat_member: { status: "administrator", can_manage_topics: false } } },
    { message: { text: "chatter", sender_chat: { id: forum.chatId } } },
  ])
  forum.setBot({ status: "kicked" })
  expect(await refusal(api.getChat(forum.chatId))).toBe("Forbidden: bot was kicked from the supergroup chat")
})

test("a card is tapped, answered, edited and reacted to", async () => {
  const { api, clock, forum, topic, send } = await start()
  const awaited = topic.waitForButton("Allow")
  await send("Run it?", { ...button("a"), disable_notification: true })
  const card = await awaited
  const [prompt, late] = [topic.tap("Allow"), topic.tap(/allow/i)]
  await api.answerCallbackQuery(prompt.id, { text: "Done" })
  expect(prompt.answer.text).toBe("Done")
  clock.advance(60_000)
  expect(await refusal(api.answerCallbackQuery(late.id))).toMatch(/^query is too old/)

  const edit = () => api.editMessageText(forum.chatId, card.id, "Allowed")
  await edit()
  expect(await refusal(edit())).toMatch(/^message is not modified/)
  const react = (emoji) => refusal(api.setMessageReaction(forum.chatId, card.id, [{ type: "emoji", emoji }]))
  expect([await react("👀"), await react("✅"), await react("✍\ufe0f")]).toEqual([
    "accepted",
    "REACTION_INVALID",
    "REACTION_INVALID",
  ])
  expect(card).toMatchObject({ text: "Allowed", buttons: [], reaction: "👀", silent: true })
  expect(() => topic.tap("Allow")).toThrow(/no button Allow/)
  clock.advance(48 * HOUR)
  expect(await refusal(api.deleteMessage(forum.chatId, card.id))).toBe("message can't be deleted")
  topic.deleteMessage(card)
  expect(await refusal(edit())).toBe("message to edit not found")
})

test("flood control counts a group's sends, edits and typing apart", async () => {
  const { api, clock, forum, topic, inTopic, send } = await start({ floodControl: true })
  for (let count = 0; count < 20; count++) {
    await send("a")
    await api.sendChatAction(forum.chatId, "typing", inTopic)
  }
  expect(topic.typing).toBe(true)
  expect(await refusal(api.sendChatAction(forum.chatId, "typing"))).toBe("Too Many Requests: retry after 5")
  clock.advance(45_000)
  expect(await refusal(api.sendMessage(forum.chatId, "a"))).toBe("Too Many Requests: retry after 15")
  expect(await refusal(api.editMessageText(forum.chatId, topic.botMessages[0].id, "b"))).toBe("accepted")
  clock.advance(15_000)
  expect(await refusal(send("a"))).toBe("accepted")
})

test("files go up as grammY sends them, and come down for an hour", async () => {
  const { telegram, api, clock, forum, topic, inTopic } = await start()
  const bytes = Buffer.from([0, 255, 13, 10, 200])
  await api.sendDocument(forum.chatId, new InputFile(bytes, "résumé 1.md"), {
    ...inTopic,
    caption: "42",
    caption_entities: [bold(0, 2)],
  })
  expect(topic.botMessages).toMatchObject([
    { text: "42", styled: [["bold", "42"]], file: { name: "résumé 1.md", bytes } },
  ])
  const photo = () => ({ type: "photo", media: new InputFile(bytes) })
  const album = await api.sendMediaGroup(forum.chatId, [photo(), photo()])
  expect(album.map((message) => message.media_group_id)).toEqual([
    expect.any(String),
    album[0].media_group_id,
  ])

  const voice = topic.sendFile({ kind: "voice", name: "note", content: "sound" })
  const { file_path } = await api.getFile(voice.wire.voice.file_id)
  expect(file_path).toMatch(/\.oga$/)
  const download = () => fetch(`${telegram.url}/file/bot${telegram.token}/${file_path}`)
  expect(await (await download()).text()).toBe("sound")
  clock.advance(HOUR + 1)
  expect((await download()).status).toBe(404)
  const big = topic.sendFile({ name: "big.zip", content: "x", size: 20 * 2 ** 20 + 1 })
  expect(await refusal(api.getFile(big.file.id))).toBe("file is too big")
})

test("polls take votes, drafts show only in private chats, and menus are checked", async () => {
  const { telegram, api, owner, forum, news } = await start()
  await api.sendPoll(forum.chatId, "Which?", ["a", "b"], { is_anonymous: false })
  forum.vote(forum.botMessages[0], ["b"])
  expect(await news()).toMatchObject([
    { poll_answer: { option_ids: [1] } },
    { poll: { total_voter_count: 1 } },
  ])

  const dm = telegram.dm(owner, { started: true })
  await api.sendMessageDraft(dm.chatId, 1, "Thinking")
  expect(dm.draft).toBe("Thinking")
  expect(await refusal(api.sendMessageDraft(forum.chatId, 1, "a"))).not.toBe("accepted")

  const menu = (command) => refusal(api.setMyCommands([{ command, description: "Does it" }]))
  expect([await menu("status"), await menu("fetch-queue")]).toEqual(["accepted", "BOT_COMMAND_INVALID"])
  expect(telegram.commands()).toMatchObject([{ command: "status" }])
})
