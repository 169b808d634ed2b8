import { say } from "@c3/core/ports/Content"
import { startBroker } from "@c3/testkit/rigs/TelegramBroker"
import { expect, it } from "vitest"

const unlimited = ({ channels }) => (channels.telegram.rate_limits = false)
const texts = (messages) => messages.map(({ text }) => text)

it("is silent to strangers, members of a closed group, bots and unpaired groups", async () => {
  const { telegram, topic, operator, queued, routes } = await startBroker()
  const before = routes.all()
  const stranger = telegram.user("Stranger")
  telegram.dm(stranger).say("/status")
  topic.say("let me in", { from: stranger })
  topic.say("beep", { from: { ...operator, is_bot: true } })
  topic.sendRaw({ text: "as a channel", sender_chat: { id: -1_009_000_000_777, type: "channel" } })
  telegram.forum("Elsewhere", operator).createTopic("other").say("hello")
  expect(await queued(topic)).toEqual([])
  expect(routes.all()).toEqual(before)
  expect(telegram.callsTo("sendMessage")).toEqual([])
})

it("lets the members of an open group in, under their own name and role", async () => {
  const { telegram, topic, queued } = await startBroker({
    configure: ({ channels }) => (channels.telegram.groups.home.open = true),
  })
  const member = telegram.user("Guest\nof honour")
  topic.say("hello", { from: member })
  telegram.dm(member).say("and in private?")
  topic.say("welcome")
  expect((await queued(topic)).map(({ sender }) => [sender.name, sender.role])).toEqual([
    ["Guest of honour", "member"],
    ["operator", "operator"],
  ])
  expect(await queued(telegram.dm(member))).toEqual([])
})

it("tells an anonymous admin once why they are ignored", async () => {
  const { topic, queued } = await startBroker()
  topic.say("one", { anonymous: true })
  topic.say("two", { anonymous: true })
  await topic.ask("/status", "orchard")
  expect(await queued(topic)).toEqual([])
  expect(topic.botTexts.filter((text) => text.includes("Remain Anonymous"))).toHaveLength(1)
})

it("answers a member's tap with a toast only", async () => {
  const { telegram, topic, post } = await startBroker()
  await post(topic, { ...say("Proceed?"), buttons: [[{ text: "Allow", data: "x", tone: "success" }]] })
  expect((await topic.waitForButton("Allow")).keyboard[0]).toMatchObject({ style: "success" })
  topic.tap("Allow", { from: telegram.user("Member") })
  const toast = await telegram.until(() => telegram.callsTo("answerCallbackQuery")[0])
  expect(toast.params.text).toBe("Only a paired operator can answer this.")
})

it("runs only typed commands that are meant for this bot", async () => {
  const { telegram, topic, dm, queued } = await startBroker()
  topic.say("/status@some_other_bot")
  topic.say("/home@server is full")
  topic.forward("/status", "Someone")
  topic.sendFile({ kind: "photo", name: "a.jpg", content: "x", caption: "/status" })
  topic.say(`/review@${telegram.bot.username.toUpperCase()} the diff`)
  expect(texts(await queued(topic))).toEqual([
    "/home@server is full",
    "/status",
    "/status",
    "/review the diff",
  ])
  await dm.ask("/start", "/queue")
  expect(await queued(dm)).toEqual([])
})

it("passes on replies, quotes, forwards and edits, and takes no topic's notice for a reply", async () => {
  const { topic, group, queued } = await startBroker()
  const first = topic.say("the quick fox")
  topic.reply(first, "which?", { quote: "quick" })
  topic.forward("read this", "Hidden Author")
  await queued(topic)
  topic.edit(first, "the slow fox")
  const [edited, reply, forward] = await queued(topic)
  expect(edited).toMatchObject({ id: first.id, text: "the slow fox" })
  expect(edited.replyTo).toBeUndefined()
  expect(reply.replyTo).toEqual({
    id: first.id,
    author: "operator",
    authorId: reply.sender.id,
    text: "quick",
  })
  expect(forward).toMatchObject({ forwardedFrom: "Hidden Author", forwardKind: "hidden_user" })

  group.sendRaw({ text: "a reply in General", message_thread_id: 77 })
  expect(texts(await queued(group))).toEqual(["a reply in General"])
})

it("expects more only after an album, a forward or a long text, unless debounce_ms is set", async () => {
  const { topic, queued, batches, config, reload } = await startBroker()
  topic.say("x".repeat(3499))
  topic.say("x".repeat(3500))
  topic.forward("news", "Someone")
  topic.sendFile({ kind: "photo", name: "a.jpg", content: "x", album: "7" })
  await queued(topic)
  config.channels.telegram.debounce_ms = 1500
  await reload()
  topic.say("short")
  await queued(topic)
  expect(batches.flat().map(({ expectMoreMs }) => expectMoreMs)).toEqual([undefined, 1000, 1000, 1000, 1500])
})

it("learns topics from their notices, and keeps a new name over the one in a reply", async () => {
  const { telegram, group, queued, route } = await startBroker({ configure: unlimited })
  const garden = group.createTopic("garden")
  garden.rename("greenhouse")
  garden.say("hello")
  expect(texts(await queued(garden))).toEqual(["hello"])
  expect(route(garden)).toMatchObject({ name: "greenhouse", kind: "topic" })

  const hold = telegram.hold("getUpdates", "before")
  await hold.reached()
  const [old, older] = [group.createTopic("old"), group.createTopic("older")]
  telegram.updates.dropPending()
  hold.release()
  old.say("made before c3 came")
  older.sendRaw({ text: "with no notice", reply_to_message: undefined })
  await queued(old)
  expect([route(old).name, route(older).name]).toEqual(["old", `topic-${older.topicId}`])
  older.say("with the notice")
  await queued(older)
  expect(route(older).name).toBe("older")
})

it("follows a group to its supergroup with its queue, whose message ids then start again", async () => {
  const { group, queued, route, savedConfig } = await startBroker({ basic: true })
  const { id } = route(group)
  const before = group.say("before")
  const supergroup = group.upgrade({ forum: true })
  supergroup.sendRaw({ text: "after", message_id: before.id })
  expect(texts(await queued(supergroup))).toEqual(["before", "after"])
  expect(route(supergroup).id).toBe(id)
  expect(savedConfig().allowlist.groups).toEqual([supergroup.chatId])
  expect(savedConfig().channels.telegram.groups.home.chat_id).toBe(supergroup.chatId)
})

it("learns of a supergroup from a refused send too", async () => {
  const { telegram, group, post, elapse, savedConfig } = await startBroker({ basic: true })
  await telegram.hold("getUpdates", "before").reached()
  const supergroup = group.upgrade()
  await post(group, "still arrives")
  await telegram.until(() => telegram.callsTo("sendMessage")[0]?.error)
  await elapse(250)
  await supergroup.waitFor("still arrives")
  expect(savedConfig().allowlist.groups).toEqual([supergroup.chatId])
})

it("tells the operator when the bot is removed, and posts there again once it is back", async () => {
  const { telegram, group, topic, dm, post, route } = await startBroker()
  group.setBot({ status: "kicked" })
  await dm.waitFor(/cannot work in home.*Add it again/)
  await post(topic, "while out")
  await dm.waitFor("while out")
  group.setBot({ status: "administrator" })
  await telegram.confirmed()
  expect(route(topic).unreachable).toBeNull()
})

it("keeps a closed topic marked until it is reopened", async () => {
  const { telegram, topic, dm, post, route } = await startBroker()
  telegram.fail("sendMessage", { code: 400, description: "Bad Request: TOPIC_CLOSED" }, { times: 1 })
  await post(topic, "the answer")
  await dm.waitFor(/closed.*Reopen it/)
  await dm.waitFor("the answer")
  topic.close()
  topic.say("an admin can still write")
  await telegram.confirmed()
  expect(route(topic).unreachable).toBe("closed")
  topic.reopen()
  await telegram.confirmed()
  expect(route(topic).unreachable).toBeNull()
})

it("takes a tap that overtakes the answer to its message's send", async () => {
  const { telegram, topic, post, queued } = await startBroker()
  const send = telegram.hold("sendMessage", "after")
  await post(topic, { ...say("Ready?"), buttons: [[{ text: "Go", data: "go" }]] })
  await send.reached()
  topic.tap("Go")
  expect(await queued(topic)).toMatchObject([{ event: { kind: "tap", data: "go" } }])
  send.release()
})
