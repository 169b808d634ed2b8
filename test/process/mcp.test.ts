import { World } from "@c3/testkit/World"
import { readFileSync } from "node:fs"
import { expect, onTestFinished, test } from "vitest"

const start = async (options?: Parameters<typeof World.start>[0]) => {
  const world = await World.start(options)
  onTestFinished(() => world.close())
  return world
}

test("a message is held, fetched by pages, and answered", async () => {
  const world = await start({ daemon: false })
  const topic = world.topic()
  const first = topic.say("one")
  const host = await world.host()
  const held = await topic.waitFor("Held")
  expect(held.text).toBe(
    "📨 Held — nothing lost. 1 message queued. Send /status to check.\nNo terminal or agent answers here.",
  )
  expect(held.wire.reply_to_message?.message_id).toBe(first.id)
  for (const text of ["two", "three", "four"]) topic.say(text)
  await world.telegram.confirmed()

  const { tools } = await host.client.listTools()
  expect(tools.map(({ name }) => name)).toEqual(
    expect.arrayContaining([
      "attach",
      "detach",
      "topics",
      "reply",
      "react",
      "edit_message",
      "fetch_queue",
      "ask",
    ]),
  )
  expect(tools.find(({ name }) => name === "react")?.inputSchema.properties?.message_id).toEqual({
    type: "integer",
    description: "The message's id",
  })
  expect(await host.call("reply", { text: "hi" })).toMatchObject({
    isError: true,
    text: expect.stringContaining("not attached"),
  })
  expect(await host.text("attach")).toContain("pick_topic")
  expect(await host.text("attach", { expr: " “Orchard” " })).toContain("4 messages held")
  await topic.waitFor("does not report its final answer")

  expect(await host.text("fetch_queue", { ack: false, limit: 1 })).toContain("one")
  const page = await host.text("fetch_queue")
  expect(page).toMatch(/1 remaining[^]*one[^]*two[^]*three/)
  expect(page).not.toContain("four")
  await world.telegram.until(() => first.reaction === "👀")
  expect(await host.text("fetch_queue", { limit: "all" })).toMatch(/0 remaining[^]*four/)
  expect(await host.text("fetch_queue")).toBe("No messages are queued.")

  const id = Number(
    /^sent \(id: (\d+)\)$/.exec(
      await host.text("reply", { text: "**Done** with Optional<str>", reply_to: first.id }),
    )?.[1],
  )
  const answer = await topic.waitFor("Done with Optional<str>")
  expect(answer).toMatchObject({ id, silent: false })
  expect(await host.text("edit_message", { message_id: String(id), text: "Changed" })).toBe(
    `edited (id: ${id})`,
  )
  expect(answer.text).toBe("Changed")
  expect(await host.call("edit_message", { message_id: held.id, text: "Forged" })).toMatchObject({
    isError: true,
  })
  expect((await host.call("edit_message", { message_id: id, text: "word ".repeat(1200) })).text).toContain(
    "too long",
  )
  expect((await host.call("reply", { text: "x", chat_id: 1 })).text).toContain("take no destination")
  expect(await host.text("react", { message_id: first.id, emoji: "🔥" })).toBe("reacted")
  expect(topic.botTexts.filter((text) => text.includes("Held"))).toHaveLength(1)

  expect(await host.text("topics")).toMatch(/orchard .*held by this session/)
  expect((await world.run(["ping"])).stdout).toBe("Posted in orchard.\n")
  expect(await world.json("sessions")).toMatchObject([{ route: "orchard", isCaller: true }])
  expect(await host.text("detach")).toBe("Detached from orchard.")
  expect(await host.text("attach")).toContain("pick_topic")
})

test("attach proposes before it creates or steals, and a steal needs an operator's tap", async () => {
  const world = await start()
  const [first, second] = [await world.host({ name: "first" }), await world.host({ name: "second" })]
  expect(await first.text("attach", { name: "barn" })).toContain("(create)")
  expect(world.telegram.callsTo("createForumTopic")).toEqual([])
  expect(await first.text("attach", { expr: "—yes barn" })).toContain("Attached to barn")
  const barn = world.topic("barn")

  expect(await second.text("attach", { topic_id: barn.topicId })).toMatch(/force_steal.*first/)
  const refused = second.call("attach", { name: "barn", steal: true })
  const card = await barn.waitForButton("Deny")
  barn.tap("Deny")
  expect(await refused).toMatchObject({ isError: true })

  const stolen = second.text("attach", { name: "barn", steal: true })
  await barn.waitForButton("Allow", { after: card })
  barn.tap("Allow")
  expect(await stolen).toContain("Attached to barn")
  expect(await first.call("fetch_queue")).toMatchObject({ isError: true })

  expect(await first.text("attach", { expr: "DM" })).toContain("Attached to dm")
  await second.close()
  barn.say("anyone?")
  await barn.waitFor("Held")
})

test("ask takes one option, several, a skip or a typed answer", async () => {
  const world = await start()
  const topic = world.topic()
  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  const ask = (question: string, rest = {}) =>
    host.text("ask", { question, options: ["red", "green", "blue"], ...rest })

  const single = ask("Which one?")
  const card = await topic.waitFor("Which one?")
  topic.tap("green", { twice: true })
  expect(await single).toBe("green")
  await topic.until(() => card.buttons.length === 0 && card.text.includes("→ green"))

  const several = ask("Which ones?", { multi: true })
  await topic.waitFor("Which ones?")
  topic.tap("blue", { twice: true })
  topic.tap("red")
  topic.tap("Done")
  expect(await several).toBe('selected: ["red","blue"]')

  const skipped = ask("Any?", { allow_skip: true })
  await topic.waitForButton("Skip")
  topic.tap("Skip")
  expect(await skipped).toBe("skipped")

  const typed = ask("Another?")
  const last = await topic.waitFor("Another?")
  await topic.ask("/status", "waiting for you")
  topic.reply(last, "mauve")
  expect(await typed).toBe("mauve")
  expect(await host.text("fetch_queue")).toBe("No messages are queued.")

  const cancel = new AbortController()
  const withdrawn = host.client.callTool({ name: "ask", arguments: { question: "Never mind?" } }, undefined, {
    signal: cancel.signal,
  })
  await topic.waitFor("Never mind?")
  cancel.abort()
  await expect(withdrawn).rejects.toThrow()
  await topic.waitFor("the session stopped waiting")
})

test("with a broken config the host starts with no tools, and gets them once it is mended", async () => {
  const world = await start({ daemon: false })
  world.writeConfig('{ "schema_version": 1,\n "channels": { “telegram”: {} } }')
  const host = await world.host()
  expect((await host.client.listTools()).tools).toEqual([])
  expect(await host.call("hook")).toEqual({ text: "", isError: false })
  expect((await host.call("attach")).text).toContain("could not start")
  for (const command of ["daemon", "validate", "start"])
    expect(await world.run([command])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/line 2.*curly/),
    })

  world.writeConfig(`\uFEFF${JSON.stringify(world.config, null, 2).replaceAll("\n", "\r\n")}`)
  await world.startDaemon()
  await host.until(() =>
    host.notifications.some(({ method }) => method === "notifications/tools/list_changed"),
  )
  expect(await host.text("attach", { name: "orchard" })).toContain("Attached")

  world.writeConfig({ ...world.config, auto_attach_on_resume: "yes" })
  await world.dm.waitFor(/last good one.*auto_attach_on_resume: expected true or false/)
  world.writeConfig({ ...world.config, auto_attach_on_resume: false })
  expect(await world.run(["reload"])).toMatchObject({ code: 0 })
  expect(await world.json("status")).toMatchObject({ problems: [], sessions: [{ route: "orchard" }] })
})

test("a message longer than a page is headed by the path of a whole copy", async () => {
  const world = await start()
  const host = await world.host()
  await host.text("attach", { name: "orchard" })
  const text = `${"梨".repeat(3400)} and plums`
  world.topic().say(text)
  await world.topic().waitFor("Held")
  const page = await host.text("fetch_queue")
  const [, path] = /read all of it in (.+)\n/.exec(page.slice(0, 500))
  for (const whole of [page, readFileSync(path, "utf8")]) expect(whole).toContain(text)
})
