import { runConformance } from "@c3/testkit/conformance/Suite"
import { FakeDcode } from "@c3/testkit/fakes/Dcode"
import { installedWorld, readJson } from "@c3/testkit/fakes/FakeAgent"
import { fakeHarness } from "@c3/testkit/fakes/FakeHarness"
import { Plans } from "@c3/testkit/model/Plans"
import { posted } from "@c3/testkit/Posted"
import { eventually } from "@c3/testkit/Waiting"
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const start = async () => {
  const world = await installedWorld("dcode")
  onTestFinished(() => world.close())
  return world
}

test("dcode conforms", async () => {
  const world = await start()
  const can = {
    delivery: "push",
    finalAnswer: true,
    approvals: true,
    hidesDialog: true,
    stop: true,
    resume: true,
  } as const
  await runConformance(fakeHarness(world, can, (world) => FakeDcode.start(world)))
})

const shell = (command) => ({ calls: [{ name: "shell", input: { command } }] })

/** A terminal that has never called c3, attached from the chat. */
const attachFromChat = async () => {
  const world = await start()
  const [topic, plans, dcode] = [world.topic(), new Plans(), await FakeDcode.start(world)]
  const agent = dcode.conversation("thread", plans.script)
  await dcode.opened()
  await topic.ask("/attach here", /project/)
  topic.tap(/project/)
  await topic.waitFor("Attached")
  return { world, topic, plans, dcode, agent }
}

test("a terminal is attached from chat, and its cards show changes and never hold up the desk", async () => {
  const { world, topic, plans, dcode, agent } = await attachFromChat()
  await topic.ask("/status", "fake-model")

  // A desk turn is private, and asks at the desk at once.
  const typed = agent.prompt(plans.on("my own words", shell("touch desk"), { text: "A private answer." }))
  await dcode.dialog.answer(true)
  await typed
  expect(topic.botTexts.join()).not.toMatch(/touch desk|private answer/)
  expect(dcode.notices.join()).toContain("orchard")
  await topic.ask("/last", /my own words.*A private answer/s)

  const file_path = join(world.folder("project"), "notes.txt")
  const link = "See https://example.com/a?page=2"
  const write = { calls: [{ name: "write", input: { file_path, content: "pears\n" } }], text: "Writing it." }
  topic.say(plans.on("write notes", write, shell("touch covered"), shell("git push --force"), { text: link }))
  const card = await topic.waitForButton("Allow this turn")
  expect(card.text).toMatch(/notes\.txt \+1 −0 \(new file\)/)
  topic.tap("Allow this turn")
  const danger = await topic.waitForButton("Deny", { after: card })
  expect(danger.text).toMatch(/git push --force.*Careful/s)
  topic.reply(danger, "not on Fridays")
  await topic.waitFor(posted(link))
  expect(topic.botTexts.join().match(/example\.com/g)).toHaveLength(1)
  expect(agent.history.at(-1)).toContain("not on Fridays")
  expect(readdirSync(world.folder("project")).sort()).toEqual(["covered", "desk", "notes.txt"])

  // Esc at the desk ends the wait, and the card says so.
  let after = topic.say(plans.on("one more", shell("touch never")))
  const left = await topic.waitForButton("Allow", { after })
  dcode.pressEscape()
  await topic.until(() => left.text.includes("stopped waiting"))

  after = topic.say(
    plans.on("question me", { calls: [{ name: "ask_user", input: {} }] }, { text: "Thanks." }),
  )
  await topic.waitFor("waiting at the desk: a question", { after })
  await dcode.dialog.answer(true)
  await topic.waitFor(posted("Thanks."))

  dcode.mode = "bypassPermissions"
  topic.say(plans.on("unasked", shell("touch free"), { text: "Ran it." }))
  await topic.waitFor(posted("Ran it."))
  expect(dcode.dialog.asked).toEqual(["Bash", "ask_user"])

  // With no broker, no hook allows anything, and dcode asks by itself.
  dcode.mode = "default"
  await world.run(["stop"])
  const alone = agent.prompt(plans.on("alone", { calls: [{ name: "reply", input: { text: "x" } }] }))
  await dcode.dialog.answer(false)
  await alone
  expect(dcode.dialog.asked.at(-1)).toBe("c3_reply")
  expect(existsSync(join(world.folder("project"), "never"))).toBe(false)
})

test("/stop is certain at a card, gets past a queued message, and admits that Esc may only close a menu", async () => {
  const { world, topic, plans, dcode, agent } = await attachFromChat()
  const hold = async (cue, ...then) => {
    let release
    topic.say(plans.on(cue, () => new Promise((resolve) => (release = resolve)), ...then))
    return eventually(() => release)
  }
  topic.say(plans.on("make it", shell("touch never")))
  await topic.waitForButton("Allow")
  expect((await topic.ask("/stop", "Stopped")).text).not.toContain("Esc")
  await agent.idle()
  expect(dcode.dialog.asked).toEqual([])

  const release = await hold("behind a menu")
  dcode.hasMenuOpen = true
  await topic.ask("/stop", /Stopped.*does not confirm/s)
  release({ text: "Finished all the same." })
  await topic.waitFor(posted("Finished all the same."))

  await hold("a long job")
  const queued = topic.say(plans.on("afterwards", { text: "Did that too." }))
  await eventually(() => dcode.prompts.at(-1).includes("afterwards"))
  expect(queued.reaction).toBeUndefined()
  await topic.ask("/stop", "Stopped")
  await topic.waitFor(posted("Did that too."))
  expect(agent.history.filter((text) => text.includes("afterwards"))).toHaveLength(1)
  expect(existsSync(join(world.folder("project"), "never"))).toBe(false)
})

test("a terminal that is killed, and so runs no hook, leaves the list", async () => {
  const world = await start()
  const [{ command }] = readJson(join(world.home, ".deepagents/hooks.json")).hooks.SessionStart[0].hooks
  const payload = JSON.stringify({ hook_event_name: "SessionStart", session_id: "one", cwd: world.home })
  const terminal = world.spawn("sh", ["-c", `echo '${payload}' | ${command}; read line`])
  await eventually(async () => (await world.json("sessions")).length === 1)
  terminal.child.kill("SIGKILL")
  await eventually(async () => (await world.json("sessions")).length === 0)
})

test("as an earlier c3 wired it, it pulls without the socket, splits a long batch, and needs an acknowledgement", async () => {
  const world = await start()
  rmSync(join(world.home, ".deepagents/hooks.json"))
  expect((await world.run(["doctor"])).stdout).toMatch(/dcode.*It works, but a new install would add answers/)
  const topic = world.topic()
  const pulling = await FakeDcode.start(world, { eventSocket: false })
  await pulling.mcp.text("attach", { name: "orchard" })
  topic.say("by fetch")
  await topic.waitFor("Held")
  await topic.ask("/status", "DEEPAGENTS_CODE_EXTERNAL_EVENT_SOCKET=1")
  await topic.ask("/stop", "Press Esc")
  expect(await pulling.mcp.text("fetch_queue")).toContain("by fetch")
  await pulling.mcp.text("detach")

  // About 100 kB, in fewer characters than one batch may hold.
  const texts = Array.from({ length: 9 }, (_, index) => `${index}${'梨梨梨梨梨梨梨"🍐'.repeat(400)}`)
  const messages = texts.map((text) => topic.say(text))
  await world.telegram.confirmed()
  const dcode = await FakeDcode.start(world)
  await dcode.mcp.text("attach", { name: "orchard" })
  await topic.until(() => messages.every(({ reaction }) => reaction === "👀"))
  const head = /^<c3-part number="\d" of="2">.*\n/
  expect(dcode.prompts.map((prompt) => head.test(prompt))).toEqual([true, true])
  const whole = dcode.prompts.map((prompt) => prompt.replace(head, "")).join("")
  expect(texts.filter((text) => whole.includes(text))).toEqual(texts)
  await topic.ask("/stop", /dcode's own queue.*Stopped/s)

  dcode.nextReply = 'not json\n{"ok":true,"correlation_id":"another"}\n{"novel":1}\n'
  await topic.ask("never acknowledged", "Held")
  await topic.ask("/status", "without an answer")
  expect(await dcode.mcp.text("fetch_queue")).toContain("never acknowledged")
})

test("its three skills come and go with c3", async () => {
  const world = await start()
  const skill = (name) => join(world.home, ".deepagents/agent/skills", name, "SKILL.md")
  const tools = { "c3-attach": "c3_attach", "c3-fetch": "c3_fetch_queue", "c3-topics": "c3_topics" }
  for (const [name, tool] of Object.entries(tools))
    expect(readFileSync(skill(name), "utf8")).toMatch(
      new RegExp(`^---\nname: ${name}\ndescription: .+\n---\n\nCall \`${tool}\``),
    )
  expect((await world.run(["uninstall", "dcode"])).code).toBe(0)
  expect(
    [...Object.keys(tools).map(skill), join(world.home, ".deepagents/.mcp.json")].filter(existsSync),
  ).toEqual([])
})
