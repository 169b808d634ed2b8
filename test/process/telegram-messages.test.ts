// What Telegram does to messages on their way in and out, against the built broker.
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, expect, it } from "vitest"

let world: World
let host

const botApi = (method, params) =>
  fetch(`${world.telegram.url}/bot${world.telegram.token}/${method}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(params),
  })

const write = (name) => {
  const path = join(world.folder("project"), name)
  writeFileSync(path, name)
  return path
}

beforeAll(async () => {
  world = await World.start({
    topics: ["orchard", "garden", "pond"],
    daemon: false,
    configure: (config) => Object.assign(config.channels.telegram, { rate_limits: false }),
  })
  const commands = [{ command: "other", description: "From the program that had this bot before" }]
  for (const scope of [{ type: "all_private_chats" }, { type: "chat", chat_id: world.forum.chatId }])
    await botApi("setMyCommands", { commands, scope })
  await world.startDaemon()
  host = await world.host()
  await host.text("attach", { name: "orchard" })
})
afterAll(() => world.close())

it("replaces the menu that another program left", async () => {
  await world.telegram.until(() => [world.dm, world.forum].every(({ menu }) => menu.includes("status")))
})

it("shows what the agent meant", async () => {
  const text = [
    "**注意：**先备份。",
    "C:\\app\\.cache\\_tmp and __init__ and COUNT(*), MAX(*) \uE200cite\uE202turn0search0\uE201",
    "```\n\u001B[31mFAIL\u001B[0m\n```",
  ].join("\n\n")
  await host.text("reply", { text })
  const shown = await world.topic().waitFor("FAIL")
  expect(shown.text).toBe("注意：先备份。\n\nC:\\app\\.cache\\_tmp and __init__ and COUNT(*), MAX(*)\n\nFAIL")
  expect(shown.styled).toContainEqual(["bold", "注意："])
})

it("sends a .webp file as a file, and not as a sticker", async () => {
  await host.text("reply", { media: [{ kind: "file", path: write("logo.webp"), caption: "The logo" }] })
  const { wire } = await world.topic().waitFor(({ file }) => file?.name === "logo.webp")
  expect(wire).toMatchObject({ document: { file_name: "logo.webp" }, caption: "The logo" })
})

it.each([
  ["photo", "chart.svg"],
  ["voice", "note.ogg"],
])("sends a %s that Telegram refuses as a file", async (kind, name) => {
  world.forum.chat.refusesVoice = true
  await host.text("reply", { media: [{ kind, path: write(name) }] })
  expect((await world.topic().waitFor(({ file }) => file?.name === name)).file.kind).toBe("document")
})

it("shows a button's address as text when Telegram would refuse it", async () => {
  const buttons = [
    [
      { text: "Preview", url: "http://localhost:3000" },
      { text: "Docs", url: "https://example.com/" },
    ],
  ]
  await host.text("reply", { text: "It is up.", buttons })
  const shown = await world.topic().waitFor("It is up.")
  expect(shown.text).toMatch(/Preview.*http:\/\/localhost:3000/)
  expect(shown.buttons).toEqual(["🔗 Docs"])
})

it("shows every button of a keyboard that is too big for one message", async () => {
  const buttons = Array.from({ length: 50 }, (_, row) =>
    Array.from({ length: 8 }, (_, column) => ({
      text: `n${row * 8 + column}`,
      data: `d${row * 8 + column}`,
    })),
  )
  await host.text("reply", { text: "Pick one.", buttons })
  await world.topic().waitForButton("n399")
  const labels = world
    .topic()
    .botMessages.slice(-2)
    .flatMap((message) => message.buttons)
  expect(labels).toEqual(buttons.flat().map(({ text }) => `💬 ${text}`))
})

it.each([
  ["photo", "orchard"],
  ["document", "orchard"],
  ["document", "pond"],
])("brings the %s in %s that a message replies to", async (kind, where) => {
  const content = `the ${kind} of ${where}`
  const original = world.topic(where).sendFile({ kind, name: "crash.png", content })
  world.topic().reply(original, `what is ${content}?`)
  const frame = await eventually(async () => /what is[^]*/.exec(await host.text("fetch_queue"))?.[0])
  expect(frame).toMatch(/<c3-attachment [^>]*quoted="true"/)
  const [, path] = / path="([^"]+)"/.exec(frame) ?? []
  expect(readFileSync(path, "utf8")).toBe(content)
})

it("ignores a reaction that is reported as an edit, also of a message that it no longer remembers", async () => {
  const topic = world.topic("garden")
  const recent = topic.say("list the files")
  await world.telegram.confirmed()
  // c3 is never told of this one, which is the same as having forgotten it.
  const { bot } = topic.chat
  topic.chat.bot = { status: "left" }
  const old = topic.sendRaw({ text: "drop the database", date: recent.wire.date - 8 * 86_400 })
  topic.chat.bot = bot
  for (const message of [old, recent]) topic.react(message, "👍", { asEdit: true })
  const { text } = await topic.ask("/queue garden", "list the files")
  expect(text).not.toContain("drop the database")
  expect(text.match(/list the files/g)).toHaveLength(1)
})

it("refuses to attach to a topic that does not exist", async () => {
  const other = await world.host()
  const { text, isError } = await other.call("attach", { topic_id: 9999 })
  expect([isError, text]).toEqual([true, expect.stringContaining("no topic 9999")])
})

it("notices that Topics are switched off, keeps the answer, and goes on when they are back", async () => {
  world.forum.disableTopics()
  await host.call("reply", { text: "Meant for the orchard." })
  await world.dm.waitFor("Topics are switched off")
  await world.dm.waitFor("Meant for the orchard.")
  expect(world.forum.botTexts.join()).not.toContain("Meant for")

  world.forum.enableTopics()
  await world.forum.ask("/help", "/status")
  await host.text("reply", { text: "Back again." })
  await world.topic().waitFor("Back again.")
})
