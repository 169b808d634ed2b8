import { runConformance } from "@c3/testkit/conformance/Suite"
import { FakeCursor } from "@c3/testkit/fakes/Cursor"
import { installedWorld, readJson } from "@c3/testkit/fakes/FakeAgent"
import { fakeHarness } from "@c3/testkit/fakes/FakeHarness"
import { Plans } from "@c3/testkit/model/Plans"
import { posted } from "@c3/testkit/Posted"
import { eventually } from "@c3/testkit/Waiting"
import { readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const call = (name, input = {}) => ({ calls: [{ name, input }] })

const start = async () => {
  const world = await installedWorld("cursor", ["orchard", "barn"])
  onTestFinished(() => world.close())
  const plans = new Plans()
  const say = async (text, topic = "orchard") => {
    const message = world.topic(topic).say(text)
    await world.telegram.confirmed()
    return message
  }
  const attach = (agent, name = "orchard") =>
    agent.prompt(plans.on(`go to ${name}`, call("attach", { name })))
  return { world, plans, say, attach }
}

test("Cursor conforms", async () => {
  const { world } = await start()
  const can = {
    delivery: "turn-end",
    finalAnswer: true,
    approvals: true,
    hidesDialog: true,
    stop: false,
    resume: true,
  } as const
  await runConformance(fakeHarness(world, can, (world) => FakeCursor.start(world)))
})

test("only the conversation that attached is handed messages, and only after a turn that ended well", async () => {
  const { world, plans, say, attach } = await start()
  const cursor = await FakeCursor.start(world)
  const [first, second] = ["first", "second"].map((id) => cursor.conversation(id, plans.script))
  const heard = (agent) => agent.history.join("\n")
  await attach(first)
  await say("for the first")
  await second.prompt("unrelated")
  await second.prompt(plans.on("a mere proposal", call("attach", { name: "nowhere" })))
  expect(heard(second)).not.toContain("for the first")
  expect(await cursor.hook("stop", "first", { status: "aborted" })).toEqual({})
  await first.prompt("go on")
  expect(heard(first)).toContain("for the first")

  // With no hook to say who attached, nobody is handed anything.
  await cursor.mcp.text("attach", { name: "barn" })
  await say("for the barn", "barn")
  for (const agent of [first, second]) await agent.prompt("go on")
  expect(heard(first) + heard(second)).not.toContain("for the barn")
  await attach(second, "barn")
  await first.prompt("go on")
  expect(heard(second)).toContain("for the barn\n</c3-message>")
  expect(heard(first)).not.toContain("for the barn")
})

const editJson = (path, change) => {
  const json = readJson(path)
  change(json)
  writeFileSync(path, JSON.stringify(json))
}

test("a turn at the desk is taken over from chat, and only commands that no rule covers get cards", async () => {
  const { world, plans, say } = await start()
  const topic = world.topic()
  editJson(join(world.home, ".cursor/cli-config.json"), ({ permissions }) =>
    permissions.allow.push("Shell(mkdir)"),
  )
  const cursor = await FakeCursor.start(world)
  const agent = cursor.conversation("one", plans.script)
  const shell = (command, more = {}) => call("shell", { command, ...more })
  const steps = [shell("touch desk"), shell("mkdir listed"), shell("touch boxed", { sandbox: true })]
  const turn = agent.prompt(
    plans.on("tidy up", ...steps, shell("mkdir a && touch asked"), shell("touch covered"), {
      text: "All tidy.",
    }),
  )
  await eventually(() => cursor.dialog.isOpen)
  await topic.ask("/attach here", /project/)
  topic.tap(/project/)
  await topic.waitFor("middle of a turn")
  await cursor.dialog.answer(true)
  expect((await topic.waitForButton("Allow this turn")).text).toContain("mkdir a && touch asked")
  await say(plans.on("and then", { status: 500, error: "Down" }))
  topic.tap("Allow this turn")
  await turn
  await topic.waitFor(posted("All tidy."))
  await topic.waitFor("ended the turn with an error")
  expect(readdirSync(world.folder("project")).sort()).toEqual([
    "a",
    "asked",
    "boxed",
    "covered",
    "desk",
    "listed",
  ])
  await topic.ask("/status", "fake-model")
  await topic.ask("/last 2", "tidy up")

  // With no broker the hook says nothing, so Cursor goes by its own rules.
  await world.run(["stop"])
  expect(await cursor.hook("beforeShellExecution", "one", { command: "touch never" })).toEqual({})
  expect(cursor.dialog.asked).toEqual(["touch desk"])
})

test("as an earlier c3 wired it, a follow-up retires on its token alone; without one the model is asked to fetch, once", async () => {
  const { world, plans, say, attach } = await start()
  editJson(join(world.home, ".cursor/hooks.json"), ({ hooks }) => {
    delete hooks.afterAgentResponse
    delete hooks.beforeShellExecution
  })
  expect((await world.run(["doctor"])).stdout).toMatch(
    /Cursor.*It works, but a new install would add answers/,
  )
  const cursor = await FakeCursor.start(world)
  cursor.keepsTranscripts = false
  const agent = cursor.conversation("one", plans.script)
  const stop = async () => (await cursor.hook("stop", "one", { status: "completed" })).followup_message
  await attach(agent)

  const late = await say("confirmed late")
  const prompt = await stop()
  await cursor.mcp.text("reply", { text: "Seen." })
  await cursor.hook("beforeSubmitPrompt", "one", { prompt })
  await world.telegram.until(() => late.reaction === "👍")

  const dropped = await say("dropped by the host")
  expect(await stop()).toContain("dropped by the host")
  await cursor.hook("beforeSubmitPrompt", "one", { prompt: "typed in its place" })
  expect(await stop()).toMatch(/^c3 holds 1 message .*fetch_queue/)
  expect(await stop()).toBeUndefined()
  expect(dropped.reaction).toBeUndefined()
  const { messages } = await cursor.mcp.client.getPrompt({ name: "fetch-queue" })
  expect(messages[0].content.text).toMatch(/possible_repeat.*\ndropped by the host/)
  await world.telegram.until(() => dropped.reaction === "👀")
})

test("Claude Code's plugin, loaded by Cursor, is a session only while Cursor has no c3 of its own", async () => {
  const { world } = await start()
  const plugin = { name: "Cursor", env: { C3_CLAUDE_PLUGIN: "1", CLAUDE_CODE_ENTRYPOINT: "cli" } }
  const [, copy] = [await FakeCursor.start(world), await world.host(plugin)]
  expect((await copy.client.listTools()).tools).toEqual([])
  expect(await copy.call("attach", { name: "orchard" })).toMatchObject({ isError: true })
  expect(await copy.text("hook", { hook_event_name: "Stop" })).toBe("")
  expect(await world.json("sessions")).toMatchObject([{ host: "cursor" }])

  await world.run(["uninstall", "cursor"])
  expect(await (await world.host(plugin)).text("attach", { name: "orchard" })).toContain("Attached")
})
