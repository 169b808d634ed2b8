import { eventually } from "@c3/testkit/Waiting"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { test } from "vitest"
import { bash, c3Tool, call, claudeWorld, editJsonFile } from "./ClaudeCode.ts"

const start = async (onTestFinished, options) => {
  const it = await claudeWorld(options)
  onTestFinished(() => it.world.close())
  return it
}

test.concurrent("without the mod, the inbox delivers and hooks relay", async ({ expect, onTestFinished }) => {
  const it = await start(onTestFinished, { mod: false })
  const { topic, plans } = it
  const terminal = await it.open()
  await terminal.attach()

  const explained = { ...bash("./hold desk"), text: "This needs your leave." }
  const asked = topic.say(plans.on("first job", explained, { text: "First done." }))
  const card = await topic.waitForButton("Allow", { after: asked })
  expect(topic.botTexts.join("\n")).toMatch(/needs your leave.*hold desk/s)
  await topic.until(() => asked.reaction === "👀")
  await terminal.choose("Enter")
  await topic.until(() => card.text.includes("at the desk"))
  await topic.ask("/stop", /cannot control.*Esc/)
  await topic.ask("/mode plan", /cannot control.*Shift\+Tab/)
  it.release("desk")
  await topic.waitFor("First done.")

  // The second dialog keeps Claude Code waiting, so only the transcript shows that the first was allowed.
  const calls = ["first", "second"].map((name) => {
    const file_path = join(it.world.folder(`outside-${name}`), "file.txt")
    writeFileSync(file_path, `the ${name} text`)
    return { name: "Read", input: { file_path } }
  })
  topic.say(plans.on("read two", { calls }, { text: "Both settled." }))
  const cards = [
    await topic.waitFor(/Permission.*outside-first/s),
    await topic.waitFor(/Permission.*outside-second/s),
  ]
  const shown = /outside-(first|second)\/file.txt\)[^]*?Do you want/.exec(
    (await terminal.waitFor("Do you want")).split("Read file").at(-1),
  )
  const [allowed, other] = shown[1] === "first" ? cards : cards.toReversed()
  const stale = allowed.wire
  await terminal.answer(`outside-${shown[1]}/file.txt)`, "Enter")
  topic.tap("Deny", { on: stale })
  topic.tap("Deny", { on: other })
  await topic.waitFor("Both settled.")
  await topic.until(() => allowed.text.includes("Allowed at the desk") && other.text.includes("Denied by"))
  expect(allowed.text).not.toContain("Denied by")

  // A keyboard turn's card comes after 15 s, so the push behind its dialog has by then outlived the deadline.
  await terminal.enter(plans.on("desk job", bash("./hold free1"), bash("touch later")))
  await it.started("free1")
  it.release("free1")
  await terminal.waitFor("Do you want to proceed?")
  const late = topic.say(plans.on("behind the dialog", bash("touch last"), { text: "All done." }))
  const second = await topic.waitForButton("Allow", { after: late, timeoutMs: 30_000 })
  const pushedAt = late.wire.date * 1000
  await eventually(() => Date.now() > pushedAt + 18_000)
  topic.tap("Allow", { on: second })
  topic.tap("Allow", { on: await topic.waitForButton("Allow", { after: second }) })
  await topic.waitFor("All done.")
  expect(it.timesTold("behind the dialog")).toBe(1)
  expect(topic.botTexts.join()).not.toContain("Held")

  await terminal.waitFor("All done.")
  await terminal.idle()
  await terminal.enter("/clear")
  await terminal.waitFor((screen) => !screen.includes("All done."))
  await topic.ask(plans.on("after clearing", { text: "Still here." }), "Still here.")
  await terminal.enter("/c3:status")
  await eventually(() => it.model.requests.some(({ said }) => /output of `c3 status`.*inbox/s.test(said)))
})

test.concurrent("a subagent's prompt in a keyboard turn is left to the desk", async ({
  expect,
  onTestFinished,
}) => {
  const it = await start(onTestFinished)
  const terminal = await it.open()
  await terminal.attach()
  const prompt = it.plans.on("helper's errand", bash("touch by-helper"))
  const agent = call("Agent", { description: "errand", prompt, subagent_type: "general-purpose" })
  await terminal.enter(it.plans.on("send a helper", agent))
  await terminal.waitFor("Do you want to proceed?")
  await it.topic.waitFor(/waiting at the desk: permission for Bash/, { timeoutMs: 30_000 })
  expect(it.topic.botMessages.flatMap(({ buttons }) => buttons)).toEqual([])
})

test.concurrent("a push that outlives its adapter is answered in chat, and not repeated", async ({
  expect,
  onTestFinished,
}) => {
  const it = await start(onTestFinished)
  const { topic, plans } = it
  const terminal = await it.open()
  await terminal.attach()
  await terminal.enter(plans.on("desk job", bash("./hold free1")))
  await it.started("free1")
  const asked = topic.say(plans.on("in the queue", { text: "Out of the queue." }))
  await terminal.waitFor("in the queue")

  const children = await it.world.spawn("ps", ["-o", "pid=,args=", "--ppid", String(terminal.pid)]).finished
  process.kill(Number(/(\d+) .*adapter/.exec(children.stdout)?.[1]), "SIGKILL")
  await topic.waitFor(/Held/, { after: asked })
  it.release("free1")
  await terminal.waitFor("Out of the queue.")
  await terminal.idle()
  await terminal.enter("/mcp reconnect plugin:c3:c3")

  await topic.waitFor("Out of the queue.")
  await topic.ask(plans.on("and now", { text: "Back again." }), "Back again.")
  await topic.until(() => asked.reaction === "👍")
  expect(it.timesTold("in the queue")).toBe(1)
})

test("a member's message stays out once the mode no longer asks", async ({ expect, onTestFinished }) => {
  const it = await start(onTestFinished, { open: true, mod: false })
  const { topic, plans } = it
  const from = it.world.telegram.user("Member")
  // Without the mod, only a prompt shows that the mode has changed.
  let terminal = await it.open()
  await terminal.attach()
  await topic.ask(plans.on("member's first", { text: "Hello, member." }), "Hello, member.", { from })

  await terminal.press("BTab")
  await terminal.waitFor("accept edits on")
  await topic.ask("member's second", /only operators/i, { from })
  await topic.ask(plans.on("operator's turn", { text: "Hello, operator." }), "Hello, operator.")
  expect(it.timesTold("member's second")).toBe(0)

  // The mod tells the mode of a resumed session before any prompt, and each change.
  const conversation = terminal.conversation()
  await terminal.close()
  editJsonFile(join(it.plugin, "hooks/hooks.json"), (hooks) => (hooks.modules = ["./register.js"]))
  await topic.ask(plans.on("member's third", { text: "Welcome back." }), /Held/, { from })
  terminal = await it.open("--resume", conversation)
  await topic.waitFor("Welcome back.")
  await terminal.press("BTab")
  await terminal.waitFor("accept edits on")
  // The mod reports the mode before it runs this command.
  const last = topic.botMessages.at(-1)
  await terminal.enter("/c3:ping")
  await topic.waitFor(/Claude Code/, { after: last })
  topic.say("member's fourth", { from })
  await topic.until(() => topic.botTexts.join().includes("2 messages set aside"))
  expect(await terminal.screen()).not.toContain("member's fourth")
})

test("with hooks disabled, messages are pulled and the transcript is the receipt", async ({
  expect,
  onTestFinished,
}) => {
  const it = await start(onTestFinished)
  const { topic, plans } = it
  editJsonFile(it.settings, (settings) => (settings.disableAllHooks = true))
  const terminal = await it.open()
  await terminal.attach()
  const message = topic.say(plans.on("pull this", c3Tool("reply", { text: "Pulled." })))
  await topic.waitFor(/Held/, { after: message })
  await topic.ask("/status", /cannot be woken.*disableAllHooks/)

  plans.on("Call c3's `fetch_queue`", c3Tool("fetch_queue", { limit: "all" }))
  await terminal.enter("/c3:fetch-queue")
  await topic.waitFor("Pulled.")
  await topic.until(() => message.reaction === "👍")
  expect(it.timesTold("pull this")).toBe(1)
})

test("install is valid and repeatable, and uninstall restores the settings", async ({
  expect,
  onTestFinished,
}) => {
  const it = await start(onTestFinished, { install: false, daemon: false })
  const c3 = (...args) => it.world.run(args)
  const read = () => readFileSync(it.settings, "utf8")

  for (const broken of ['{ "model": ', '{ "model": "opus", }', '{ "permissions": { "allow": "Bash" } }']) {
    writeFileSync(it.settings, broken)
    expect(await c3("install", "claude")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(it.settings),
    })
    expect(read()).toBe(broken)
  }

  const mine = { theme: "dark", unknown: [1], permissions: { allow: ["Bash(ls *)"], deny: ["WebFetch"] } }
  writeFileSync(it.settings, JSON.stringify(mine))
  expect((await c3("install", "claude", "--dry-run")).stdout).toContain("Would allow mcp__plugin_c3_c3")
  expect([read(), existsSync(it.plugin)]).toEqual([JSON.stringify(mine), false])

  expect((await c3("install", "claude")).code).toBe(0)
  const installed = read()
  expect((await c3("install", "claude")).code).toBe(0)
  expect(read()).toBe(installed)
  expect((await c3("install", "claude", "--dry-run")).stdout).not.toContain("Would")
  expect((await it.run("plugin", "validate", it.plugin, "--strict")).code).toBe(0)

  // Put an older c3's plugin in its place, as far as Claude Code's own copy.
  const listed = async () => JSON.parse((await it.run("plugin", "list", "--json")).stdout)[0]
  const { version } = await listed()
  editJsonFile(join(it.plugin, ".claude-plugin/plugin.json"), (manifest) => (manifest.version = "0.0.1"))
  for (const name of ["update", "retired"]) writeFileSync(join(it.plugin, `commands/${name}.md`), "Old text.")
  await it.run("plugin", "update", "c3@c3")
  expect((await c3("install", "claude", "--dry-run")).stdout).toMatch(/^Would write.*\nWould update.*\n$/)
  expect((await c3("install", "claude")).code).toBe(0)
  expect((await c3("install", "claude", "--dry-run")).stdout).not.toContain("Would")
  const updated = await listed()
  expect(updated).toMatchObject({ id: "c3@c3", version })
  expect(existsSync(join(updated.installPath, "commands/retired.md"))).toBe(false)
  expect((await it.run("-p", "/c3:update")).stdout).toContain("This c3 is a checkout")

  expect((await c3("uninstall", "claude")).code).toBe(0)
  expect(JSON.parse(read())).toEqual(mine)
  expect((await it.run("plugin", "list")).stdout).not.toContain("c3@c3")
  expect((await c3("uninstall", "claude")).stdout).toContain("not installed")
})

test.concurrent("the turn that follows work which ended during the last request is posted", async ({
  onTestFinished,
}) => {
  const it = await start(onTestFinished)
  const { plans, topic } = it
  await (await it.open()).attach()
  const last = async () => {
    await it.started("free1")
    it.release("free1")
    await eventually(() => /"enqueue".*<task-notification>/.test(it.transcripts()), {
      what: "the queued notice",
    })
    return { text: "Asked." }
  }
  const steps = [bash("./hold free1", { run_in_background: true }), last, { text: "Heard." }]
  await topic.ask(plans.on("go on then", ...steps), "Asked.")
  await topic.waitFor("Heard.")
})
