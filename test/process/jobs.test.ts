import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { readFileSync } from "node:fs"
import { expect, onTestFinished, test } from "vitest"

test("jobs from chat, the CLI and a tool outlive SIGKILL, and each fires once", async () => {
  const world = await World.start({
    configure: (config) => {
      config.channels.telegram.rate_limits = false
      config.timezone = "Asia/Kathmandu"
    },
  })
  onTestFinished(() => world.close())
  const topic = world.topic()

  await topic.ask("/remind weekdays 08:30 stand up", /Job 1.*08:30 \(Asia\/Kathmandu\)/)
  const [added, unclear] = await Promise.all([
    world.json("schedule", "tomorrow 9am", "Run ls | wc", "--topic", "Orchard"),
    world.run(["remind", "tomorrow", "at", "9", "call"]),
  ])
  expect(added).toMatchObject({ id: 2, kind: "prompt", topic: "orchard", text: "Run ls | wc" })
  expect(added.nextRun).toMatch(/T03:15:00/)
  expect(unclear).toMatchObject({ code: 1, stderr: expect.stringContaining("9am or 9pm") })

  await topic.ask("/remind +1s tea", /Job 3/)
  await world.restartDaemon("SIGKILL")
  expect((await topic.waitFor(/Reminder: tea/)).silent).toBe(false)

  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  const call = host.text("schedule", { when: "+1s", text: "Check the build", kind: "prompt" })
  await topic.waitFor(/Schedule a prompt in orchard[^]*Check the build/)
  topic.tap("Allow")
  expect(await call).toContain("Job 4")
  await topic.waitFor(/Job 4: Check the build/)
  expect(await host.text("fetch_queue")).toMatch(/role="a scheduled job"[^]*Check the build/)

  await host.text("unschedule", { id: "1" })
  expect(await world.json("jobs")).toMatchObject([{ id: 2 }])
  expect(topic.botTexts.filter((text) => /^⏰ Reminder: tea$/.test(text))).toHaveLength(1)
})

test("a job follows a fixed offset, keeps its photo and quote, and loses its button when it ends", async () => {
  const world = await World.start({
    configure: (config) => void (config.channels.telegram.rate_limits = false),
  })
  onTestFinished(() => world.close())
  const topic = world.topic()

  expect.soft((await topic.ask("/timezone GMT+3", /zone|uses/)).text).toContain("c3 uses UTC+3,")
  const daily = await topic.ask("/remind daily 09:00 stand up", /Job 1/)
  expect.soft(await world.json("jobs")).toMatchObject([{ nextRun: expect.stringContaining("T06:00") }])
  await topic.ask("/timezone utc+5:30", /UTC\+5:30,/)
  await eventually(async () => (await world.json("jobs"))[0].nextRun.includes("T03:30"))
  await topic.ask("/unschedule 1", /cancelled/)
  await topic.until(() => daily.buttons.length === 0)

  const error = topic.say("TypeError: pears is not iterable")
  const after = topic.sendFile(
    { kind: "photo", content: "pixels", caption: "/schedule +1s look at this" },
    { replyTo: error },
  )
  const added = await topic.waitFor(/Job 2: a prompt/, { after })
  await topic.waitFor(/Job 2: look at this/)
  await topic.until(() => added.buttons.length === 0)
  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  const [, path] = /a scheduled job"[^]*pears is not iterable[^]*look at this[^]*path="([^"]+)"/.exec(
    await host.text("fetch_queue"),
  )
  expect(readFileSync(path, "utf8")).toBe("pixels")
  await topic.ask("/remind +1s answer this", /Reminder: answer this\nTypeError/, { replyTo: error })
})
