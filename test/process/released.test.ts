// Every later build must open what a released one left, and be able to use each thing in it.
import { freeAddress, WebClient } from "@c3/testkit/rigs/WebChat"
import { eventually } from "@c3/testkit/Waiting"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, describe, expect, test } from "vitest"
import { connectOldAdapter, OPEN_QUESTION } from "../released/OldAdapter.ts"
import { loadSnapshot } from "../released/Snapshot.ts"

describe("the state that 0.1.0 left when it was killed", () => {
  let world, repository, outside, webAddress, adapter, answerToQuestion

  beforeAll(async () => {
    webAddress = await freeAddress()
    ;({ world, repository, outside } = await loadSnapshot("0.1.0", webAddress))
    await world.startDaemon()
    adapter = await connectOldAdapter(world, true)
    answerToQuestion = adapter.begin(...OPEN_QUESTION)
    return () => world.close()
  })
  afterEach(() => expect(world.log).not.toMatch(/ ERROR /))

  test("the unsent answer goes out, with its file", async () => {
    const topic = world.topic("tasks")
    await topic.waitFor("The harvest is in.")
    const { file } = await topic.until(() => topic.botMessages.find((it) => it.file))
    expect(String(file.bytes)).toBe("forty baskets\n")
  })

  test("the session in mid-turn keeps its topic, and its open card takes a tap", async () => {
    const topic = world.topic("desk")
    const [card] = topic.botMessages
    topic.tap("Tall", { on: card })
    expect(await answerToQuestion()).toBe("Tall")
    await topic.until(() => card.buttons.length === 0)
    await adapter.call("reply", { text: "Picked." })
    await topic.waitFor("Picked.")
    const isAnswered = ({ params }) => params.message_id === outside.messages.taken
    await topic.until(() => world.telegram.callsTo("setMessageReaction").some(isAnswered))
  })

  test("a turn whose terminal has gone since is reported, under its message", async () => {
    await world.topic("terminal").waitFor("ended before it answered")
    const { params } = world.telegram
      .callsTo("sendMessage")
      .find((it) => it.params.text.includes("ended before"))
    expect(params.reply_parameters.message_id).toBe(outside.messages.cutOff)
  })

  test("queued messages are delivered in order with their file, and one set aside comes back", async () => {
    const host = await world.host()
    await host.text("attach", { name: "held" })
    const [, path] = /water the saplings[^]*the plan[^]* path="(.*?)"/.exec(await host.text("fetch_queue"))
    expect(readFileSync(path, "utf8")).toBe("rows of six\n")
    expect((await world.run(["queue", "restore", "aside"])).stdout).toBe("Restored 1 message.\n")
    expect(await world.json("queue", "show", "aside")).toMatchObject([
      { state: "queued", message: { text: "a visitor's note" } },
    ])
  })

  test("the costs and the job are there, and the job's old button cancels it", async () => {
    const [{ agent, turns, inputTokens, outputTokens, costUsd }] = outside.costs
    expect(await world.json("cost")).toMatchObject([
      { agent, turns, inputTokens, outputTokens, costUsd: expect.closeTo(costUsd, 8) },
    ])
    expect(await world.json("jobs")).toMatchObject([{ id: 1, topic: "held", text: "order mulch" }])
    world.topic("held").tap("Cancel")
    await eventually(async () => (await world.json("jobs")).length === 0)
  })

  test("the unmerged task is merged from its old result", async () => {
    const topic = world.topic("tasks")
    expect(await world.json("history")).toMatchObject([{ id: 1, state: "done" }])
    topic.tap("Merge")
    await topic.waitFor("Merged")
    expect([repository.read("tree.txt"), repository.git("status", "--porcelain")]).toEqual(["tree\n", ""])
  })

  test("the browser is still logged in, and has its history", async () => {
    const web = Object.assign(new WebClient(`http://${webAddress}`), { headers: outside.web.headers })
    const { conversation } = outside.web
    expect((await web.history(conversation))[0].text).toBe("from the browser")
    expect((await web.send({ conversation, text: "again" })).status).toBe(200)
  })

  test("the bound agent starts on its conversation", async () => {
    const started = join(world.root, "started")
    writeFileSync(join(world.bin, "claude"), `#!/bin/sh\necho "$PWD $*" >> ${started}\nexit 7\n`, {
      mode: 0o700,
    })
    expect(await world.json("list-agents")).toMatchObject([{ name: "pear", auto: false, topics: ["pears"] }])
    world.topic("pears").say("and now?")
    const [line] = await eventually(
      () => existsSync(started) && /.*--resume.*/.exec(readFileSync(started, "utf8")),
    )
    expect(line).toContain(repository.path)
    expect(readFileSync(join(import.meta.dirname, "../released/0.1.0/database.sql"), "utf8")).toContain(
      `"conversation":"${/--resume[= ]([\w-]+)/.exec(line)[1]}"`,
    )
  })
})
