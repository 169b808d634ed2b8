import { Hooks } from "@c3/core/runtime/Hooks"
import { startBroker } from "@c3/testkit/rigs/TelegramBroker"
import { eventually } from "@c3/testkit/Waiting"
import { existsSync, readFileSync, utimesSync } from "node:fs"
import { basename } from "node:path"
import { expect, it } from "vitest"

const texts = ({ items }) => items.map(({ message }) => message.text)
const files = ({ items }) => items.flatMap(({ message }) => message.attachments ?? [])

it("makes one turn of an album whose downloads end far apart, and keeps later messages behind it", async () => {
  const { telegram, topic, agent, adjust } = await startBroker()
  const session = await agent(topic)
  const slow = telegram.hold("download", "before", {
    when: ({ params }) => params.file_path.includes("file_3"),
  })
  for (const n of [1, 2, 3])
    topic.sendFile({
      kind: "photo",
      name: "p.jpg",
      content: `photo ${n}`,
      album: "a",
      ...(n === 1 && { caption: "compare" }),
    })
  await slow.reached()
  await telegram.until(() => telegram.callsTo("download").filter(({ status }) => status).length === 2)
  await adjust(11_000)
  topic.say("and quickly")
  await telegram.confirmed()
  expect(session.batches).toEqual([])
  slow.release()
  const batch = await session.nextBatch()
  expect(texts(batch)).toEqual(["compare", "", "", "and quickly"])
  expect(files(batch).map(({ path }) => readFileSync(path, "utf8"))).toEqual([
    "photo 1",
    "photo 2",
    "photo 3",
  ])
  expect(batch.text).toContain(`path="${files(batch)[0].path}"`)
})

it("makes one turn of a split paste", async () => {
  const { telegram, topic, agent } = await startBroker()
  const session = await agent(topic)
  topic.say("x".repeat(4000))
  await telegram.confirmed()
  topic.say("the end")
  expect(texts(await session.nextBatch())).toEqual(["x".repeat(4000), "the end"])
})

it("saves files under safe names, tries again, and explains one that is too big or keeps failing", async () => {
  const { telegram, topic, agent, elapse, log } = await startBroker()
  const session = await agent(topic)
  topic.sendFile({ name: "../../.my $(notes).txt", content: "notes" })
  expect(basename(files(await session.nextBatch())[0].path)).toMatch(/^\w{12}-my_notes_\.txt$/)

  telegram.fail("download", "dropped", { times: 1 })
  topic.sendFile({ kind: "voice", name: "note.oga", content: "OggS" })
  await elapse(1000)
  expect(files(await session.nextBatch())).toMatchObject([
    { kind: "voice", seconds: 1, path: expect.stringMatching(/\.ogg$/) },
  ])

  const big = topic.sendFile({ name: "dump.sql", content: "x", size: 21 * 2 ** 20, caption: "load it" })
  expect((await session.nextBatch()).text).toMatch(/load it[^]*problem="Not downloaded. It is over 20 MB/)
  expect((await topic.waitFor(/dump\.sql.*over 20 MB/)).replyTo).toBe(big.id)

  telegram.fail("getFile", "server-error")
  topic.sendFile({ name: "late.txt", content: "x" })
  for (const seconds of [1, 2, 4, 8, 16]) await elapse(seconds * 1000)
  const failed = await session.nextBatch()
  expect(failed.text).toContain("Call download_attachment")
  await topic.waitFor(/could not download “late.txt”/)
  expect([failed.text, ...log, ...topic.botTexts].join()).not.toContain(telegram.token)
})

it("removes an old download, unless a queued message still names it", async () => {
  const { topic, dm, agent, queued, run } = await startBroker()
  const session = await agent(topic)
  for (const place of [topic, dm]) place.sendFile({ name: "old.txt", content: "x" })
  const paths = [
    files(await session.nextBatch())[0].path,
    await eventually(async () => (await queued(dm))[0].attachments[0].path),
  ]
  for (const path of paths) utimesSync(path, 0, 0)
  await run((await run(Hooks)).emit("housekeeping", undefined))
  expect(paths.map(existsSync)).toEqual([false, true])
})

it("says what other kinds of message mean, and ignores a live location's moves", async () => {
  const { telegram, topic, queued } = await startBroker()
  const location = { latitude: 48.2, longitude: 16.37 }
  const photo = topic.sendFile({ kind: "photo", name: "a.jpg", content: "x", caption: "before" })
  topic.sendRaw({ sticker: { file_id: photo.file.id, emoji: "🙏", is_video: true } })
  topic.sendRaw({ video_note: { file_id: photo.file.id, duration: 4 } })
  topic.sendRaw({ location, venue: { location, title: "Café", address: "Main St 1" } })
  const live = topic.sendRaw({ location: { ...location, live_period: 900 } })
  telegram.updates.push("edited_message", { ...live.wire, location: { latitude: 1, longitude: 2 } })
  topic.sendRaw({ contact: { first_name: "Office", phone_number: "+100" } })
  topic.sendRaw({ poll: { question: "Lunch?", options: [{ text: "Yes" }, { text: "No" }] } })
  topic.sendRaw({ story: {} })
  topic.reply(photo, "this one")
  const messages = await queued(topic)
  expect(messages.map(({ text }) => text)).toEqual([
    "before",
    "[sticker 🙏]",
    "",
    "[location: latitude 48.2, longitude 16.37] Café, Main St 1",
    "[live location, as first shared: latitude 48.2, longitude 16.37]",
    "[contact] Office +100",
    "[poll] Lunch?\n- Yes\n- No",
    "[story: c3 cannot pass this on]",
    "this one",
  ])
  expect(messages[1].attachments).toMatchObject([{ kind: "sticker", name: "sticker.webm" }])
  expect(messages[2].attachments).toMatchObject([{ kind: "video_note", seconds: 4 }])
  expect(messages.at(-1).replyTo.text).toBe("[photo] before")
})

it("replaces a waiting message with its edit, and interrupts the turn that works on one", async () => {
  const { telegram, topic, queued, agent } = await startBroker()
  const [text, photo] = [
    topic.say("delete a"),
    topic.sendFile({ kind: "photo", name: "a.jpg", content: "x", caption: "crop" }),
  ]
  await telegram.confirmed()
  topic.edit(text, "delete b")
  topic.edit(photo, "rotate")
  await eventually(async () => (await queued(topic))[1].attachments[0].path)
  const session = await agent(topic)
  expect(texts(await session.nextBatch())).toEqual(["delete b", "rotate"])

  topic.edit(text, "delete b")
  await telegram.confirmed()
  expect(session.controls).toEqual([])
  topic.edit(photo, "flip")
  await eventually(() => session.controls.length > 0)
  await session.report({ _tag: "TurnFinished", outcome: "interrupted", text: "" })
  expect((await session.nextBatch()).items).toMatchObject([
    { message: { text: "flip", edited: true, attachments: [{ path: expect.any(String) }] } },
  ])
  expect(session.controls).toEqual(["interrupt"])
})

it("delivers reactions, and lets only an operator's stop a running turn", async () => {
  const { telegram, topic, agent } = await startBroker({
    configure: (config) =>
      Object.values(config.channels.telegram.groups).forEach((group) => (group.open = true)),
  })
  const session = await agent(topic)
  await session.report({ _tag: "ApprovalChanged", autoApproves: false })
  const asked = topic.say("go")
  await session.nextBatch()
  topic.react(asked, "👎", { from: telegram.user("Member") })
  expect((await session.nextBatch()).text).toMatch(/a group member[^]*Reacted 👎/)
  expect(session.controls).toEqual([])
  topic.react(asked, "🤬")
  await eventually(() => session.controls.length === 1)

  await session.finish("Done")
  const answer = await topic.waitFor("Done")
  topic.react(answer, "👎")
  expect(texts(await session.nextBatch())).toEqual([`[Reacted 👎 to message ${answer.id}]`])
  topic.react(answer, undefined)
  expect(texts(await session.nextBatch())).toEqual([`[Took back 👎 from message ${answer.id}]`])
  expect(session.controls).toEqual(["interrupt"])
})
