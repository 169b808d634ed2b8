import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const start = async () => {
  const world = await World.start({
    topics: ["orchard", "garden"],
    configure: (config) => Object.assign(config.channels.telegram, { rate_limits: false }),
  })
  onTestFinished(() => world.close())
  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  const write = (name, content = name) => {
    const path = join(world.folder("project"), name)
    writeFileSync(path, content)
    return path
  }
  const refusal = async (name, args) => {
    const { text, isError } = await host.call(name, args)
    expect(isError, text).toBe(true)
    return text
  }
  const copies = () => readdirSync(join(world.c3Home, "state", "uploads"))
  return { world, host, topic: world.topic(), telegram: world.telegram, write, refusal, copies }
}

const idOf = (result) => Number(/id: (\d+)/.exec(result)?.[1])

test("files leave by the rules, as albums, and from the outbox's own copy", async () => {
  const { world, host, topic, telegram, write, refusal, copies } = await start()
  const kinds = ["photo", "video", "file", "audio", "voice", "animation"]
  const media = kinds.map((kind) => ({ kind, path: write(`${kind}.bin`), caption: `a **${kind}**` }))
  await host.text("reply", { text: "Results", media })
  await topic.waitFor("a animation")
  const sent = topic.botMessages.slice(-7)
  expect(sent.map(({ text, file }) => [text, file?.kind, file?.bytes.toString()])).toEqual([
    ["Results", undefined, undefined],
    ...kinds.map((kind) => [`a ${kind}`, kind === "file" ? "document" : kind, `${kind}.bin`]),
  ])
  expect(sent.map(({ wire }) => "media_group_id" in wire)).toEqual([
    false,
    true,
    true,
    false,
    false,
    false,
    false,
  ])
  expect(sent[1].styled).toEqual([["bold", "photo"]])
  await host.text("edit_message", { message_id: sent[3].id, text: "a better caption" })
  expect(sent[3].text).toBe("a better caption")

  await host.text("reply", { media: [{ kind: "photo", path: write("huge.png", "x".repeat(11 * 2 ** 20)) }] })
  expect((await topic.waitFor(({ file }) => file?.name === "huge.png")).file.kind).toBe("document")
  await eventually(() => copies().length === 0)

  const file = (path) => ({ media: [{ kind: "file", path }] })
  expect(await refusal("reply", file(world.configFile))).toContain("never sent")
  expect(await refusal("reply", { media: [{ kind: "file", url: "file:///a" }] })).toContain("http")
  const url = `${telegram.url}/bot1:a/fetched`
  expect(await refusal("reply", { media: [{ kind: "photo", url }] })).toContain("was not sent")
  expect(telegram.callsTo("sendPhoto").at(-1).params.photo).toBe(url)
  expect(telegram.callsTo("fetched")).toEqual([])

  const denied = refusal("reply", { text: "Secret", ...file(write(".env")) })
  const card = await topic.waitForButton("Deny")
  expect(card.text).toMatch(/\.env"\n4 bytes; it is a dotfile/)
  topic.tap("Deny")
  expect(await denied).toContain("Nothing was sent")
  expect(topic.botTexts).not.toContain("Secret")
  const allowed = host.text("reply", file(".env"))
  topic.tap("Allow", { on: await topic.waitForButton("Allow", { after: card }) })
  await allowed
  await topic.waitFor(({ file: it }) => it?.bytes.toString() === ".env")

  const hang = telegram.hold("sendDocument", "before", { times: 1 })
  const path = write("report.txt")
  const cutShort = host.call("reply", file(path))
  await hang.reached()
  rmSync(path)
  await topic.ask("/status", "orchard")
  expect(await host.text("reply", { text: "See above" })).toMatch(/^queued/)
  await world.killDaemon()
  await cutShort
  const report = await topic.waitFor(({ file: it }) => it?.bytes.toString() === "report.txt")
  expect(report.text).toContain("possible repeat")
  await topic.waitFor("See above", { after: report })
})

test("buttons, polls and attachments come back to the topic's own session", async () => {
  const { world, host, topic, telegram, refusal } = await start()
  const button = (fields) => ({ text: "Pick", buttons: [[{ text: "Go", ...fields }]] })
  for (const data of ["perm:1", "ASK:1", " C3:/stop"])
    expect(await refusal("reply", button({ data }))).toContain("reserved")
  expect(await refusal("reply", button({ data: "é".repeat(33) }))).toContain("64 bytes")
  expect(await refusal("reply", button({ url: "tg://resolve" }))).toContain("http")
  expect(await refusal("reply", button({}))).toContain("either data or url")

  const buttons = [
    [
      { text: "\u202E✅ Allow", data: "yes" },
      { text: "Docs", url: "https://example.com" },
    ],
  ]
  const id = idOf(await host.text("reply", { text: "🔐 Permission: Bash", buttons }))
  await host.text("edit_message", { message_id: id, text: "Ship it?" })
  expect((await topic.waitFor("Ship it?")).buttons).toEqual(["💬 ✅ Allow", "🔗 Docs"])
  const tap = topic.tap("Allow", { twice: true })
  await telegram.confirmed()
  expect((await host.text("fetch_queue")).match(/\[Tapped.*/g)).toEqual([
    `[Tapped a button on message ${id}] yes`,
  ])
  await eventually(() => tap.answer?.text === "Sent")

  const ballot = { question: "Which?", options: ["A", "B"] }
  expect(await refusal("poll", { ...ballot, type: "quiz", correct_option: 2 })).toContain("from 0 to 1")
  const pollId = idOf(
    await host.text("poll", { ...ballot, type: "quiz", correct_option: 0, open_period: 60 }),
  )
  expect(telegram.callsTo("sendPoll")[0].params).toMatchObject({ correct_option_ids: [0], open_period: 60 })
  const poll = await topic.waitFor("Which?")
  topic.vote(poll, ["A"])
  topic.vote(poll, ["B"], { from: telegram.user("Guest") })
  await telegram.confirmed()
  const counts = await host.text("fetch_queue")
  expect(counts).toMatch(/anyone in the chat[^]*2 voted\] Which\?\nA: 1\nB: 1/)
  expect(counts).not.toContain("1 voted")
  expect(await refusal("stop_poll", { message_id: id })).toContain("not a recent poll")
  for (const _ of ["once", "again"])
    expect(await host.text("stop_poll", { message_id: pollId })).toMatch(/closed.*2 voted[^]*B: 1/)
  expect(poll.wire.poll.is_closed).toBe(true)
  await telegram.confirmed()
  expect(await host.text("fetch_queue")).toBe("No messages are queued.")

  const own = topic.sendFile({ name: "own.txt", content: "mine" })
  const other = world.topic("garden").sendFile({ name: "other.txt", content: "theirs" })
  const path = await eventually(async () => / path="([^"]+)"/.exec(await host.text("fetch_queue"))?.[1])
  rmSync(path)
  expect(readFileSync(await host.text("download_attachment", { file_id: own.file.id }), "utf8")).toBe("mine")
  await world.topic("garden").waitFor("Held")
  expect(await refusal("download_attachment", { file_id: other.file.id })).toContain("sent to this topic")
  await world.topic("garden").ask("/drain garden all to orchard", "orchard")
  expect(readFileSync(await host.text("download_attachment", { file_id: other.file.id }), "utf8")).toBe(
    "theirs",
  )
})

test("a picture that an answer points at is sent, under the rules for files", async () => {
  const { world, host, topic, write } = await start()
  write("chart.png", "the chart")
  writeFileSync(join(world.folder("home/.private"), "scan.png"), "the scan")
  await host.text("reply", { text: `![The chart](chart.png) ![a scan](${world.home}/.private/scan.png)` })
  expect((await topic.waitFor(({ file }) => file)).file.bytes.toString()).toBe("the chart")
  const card = await topic.waitForButton("Allow")
  expect(card.text).toContain("scan.png")
  topic.tap("Deny")
  await topic.until(() => card.text.includes("Denied"))
  expect(topic.botMessages.filter(({ file }) => file)).toHaveLength(1)
})
