import { openTerminal } from "@c3/testkit/Terminal"
import { eventually } from "@c3/testkit/Waiting"
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { codexSteps, codexWorld } from "./Codex.ts"
import { managedStory } from "./ManagedStory.ts"

const { c3, call, escalated, patch } = codexSteps
const echo = (label) => (request) => ({
  text: `${label}: ${request.results.map(({ text }) => text).join(" ")} ${request.said}`,
})

describe("Codex as a managed agent", () => {
  const editConfig = (home, edit) =>
    writeFileSync(join(home, "config.toml"), edit(readFileSync(join(home, "config.toml"), "utf8")))
  const released = () =>
    eventually(() => readdirSync(join(story.home, "thread-writer-locks")).every((it) => it.startsWith(".")))

  const story = managedStory({
    runner: "codex",
    setUp: async () => {
      const it = await codexWorld()
      // With these settings, Codex by itself would never ask.
      editConfig(it.home, (text) =>
        text.replace("on-request", "never").replace("read-only", "danger-full-access"),
      )
      return it
    },
    shell: escalated,
    write: (path, content) => patch(`*** Add File: ${path}\n+${content.trim()}`),
    desk: {
      attached: async (it) => {
        await it.startServer()
        const terminal = await it.open()
        await terminal.attach("orchard")
        return { ...terminal, enter: terminal.type }
      },
      quit: (terminal) => terminal.close(),
    },
  })

  test("a read passes, a write that does not ask fails, and c3's tools are there once", async () => {
    const { topic, plans, model, world, exists } = story
    await topic.ask("/wake auto", /From now on/)
    const look = call("exec_command", { cmd: "ls; touch unasked" })
    const steps = [look, (request) => ({ ...echo("Saw")(request), ...c3("list_agents") }), echo("Agents")]
    const answer = await topic.ask(plans.on("look around", ...steps), /Agents:[^]*⏱/)
    expect(answer.text).toMatch(/"name":"codex-project"[^]*30→30 tokens · \d+% context/)
    expect(model.requests.at(-1).transcript).toMatch(/^notes\.txt$/m)
    expect(exists("unasked")).toBe(false)
    expect(model.requests.at(-1).tools.filter((it) => /\.(reply|attach)$/.test(it))).toEqual([
      "mcp__c3.reply",
    ])
    expect(await world.json("cost")).toMatchObject([{ costUsd: null }, { costUsd: null }])
  })

  test("a dangerous command needs one tap, even where the person's own rules allow it", async () => {
    const { topic, plans, world, home, project, cardFor, exists } = story
    const rule = 'prefix_rule(pattern=["rm"], decision="allow")'
    writeFileSync(join(world.folder("home/.codex/rules"), "own.rules"), rule)
    for (const name of ["shed", "barn"]) mkdirSync(join(project, name))
    await released()
    const remove = call("exec_command", { cmd: "rm -r shed" })
    const card = await cardFor(
      plans.on("tear it down", { text: "Tearing it down.", ...remove }, echo("Kept")),
    )
    expect(card.text).toContain("rm -r shed")
    // The adapter gives up on other hooks after 2.5 s of real time, so the person takes longer than that.
    await new Promise((resolve) => world.telegram.clock.after(3000, resolve))
    topic.reply(card, "we need it")
    await topic.waitFor(/Kept:[^]*we need it[^]*⏱/)
    expect(exists("shed")).toBe(true)

    const stopped = await cardFor(plans.on("tear it down now", remove))
    await topic.ask("/stop", /Stopped/)
    await topic.until(() => stopped.buttons.length === 0)
    expect(exists("shed")).toBe(true)

    // A command that a rule allows stays in the sandbox, and gets there only the access that it names.
    const withAccess = call("exec_command", {
      cmd: "rm -r shed",
      sandbox_permissions: "with_additional_permissions",
      additional_permissions: { file_system: { write: [project] } },
    })
    const steps = [withAccess, escalated("/bin/rmdir barn; /bin/rm -rf barn"), { text: "Both are gone." }]
    const first = await cardFor(plans.on("remove both", ...steps))
    topic.tap("Allow")
    await topic.waitForButton("Allow", { after: first })
    topic.tap("Allow")
    await topic.waitFor("Both are gone.")
    expect(["shed", "barn"].filter(exists)).toEqual([])
    rmSync(join(home, "rules"), { recursive: true })
  })

  test("questions, the reason for a denial, a new persona, search, compacting and forking work", async () => {
    const { topic, plans, cardFor, transcript } = story
    const options = ["Bosc", "Anjou"].map((label) => ({ label, description: "A pear" }))
    const questions = [{ id: "pear", header: "Pear", question: "Which pear?", options }]
    const asking = plans.on("ask me", call("message_user.request_user_input", { questions }), echo("Chose"))
    await topic.waitForButton("Anjou", { after: topic.say(asking) })
    topic.tap("Anjou")
    await topic.waitFor(/Chose:.*Anjou[^]*⏱/)

    await topic.ask("/persona Speak like a beekeeper", /persona/i)
    topic.reply(
      await cardFor(plans.on("one more", escalated("touch more"), echo("Refused"))),
      "enough of them",
    )
    await topic.waitFor(/Refused:[^]*enough of them[^]*⏱/)
    expect(transcript()).toContain("Speak like a beekeeper")

    expect((await topic.ask("/find Are You Back", /Tap one/)).buttons).toEqual(["1. check the trees"])
    await topic.ask("/fork", /copy/)
    await topic.ask(plans.on("in the copy", { text: "Forked." }), /Forked\.[^]*⏱/)
    expect(transcript()).toContain("the password is quince")
    expect((await topic.ask("/sessions", /Tap one/)).buttons).toHaveLength(3)
    await topic.ask("/compact", /is compacted/)
  })

  test("a bare codex resume takes back a conversation that began in chat", async () => {
    const { topic, plans, world, project, transcript, leave } = story
    await topic.command("/new")
    await topic.ask(plans.on("born on the phone", { text: "Hello, phone." }), /Hello, phone\.[^]*⏱/)
    await released()
    const command = [join(world.bin, "codex"), "resume", "--last"] as const
    const terminal = await openTerminal({ command, cwd: project, env: world.env })
    world.onClose(() => terminal.close())
    await eventually(async () => (await world.json("sessions")).map((it) => !it.managed).join() === "true")
    await topic.ask(plans.on("who has it now?", { text: "The desk has it." }), /The desk has it/)
    await terminal.waitFor("The desk has it.")
    expect(transcript()).toContain("born on the phone")
    await leave(terminal)
  })

  test("a bare codex resume stops a running turn, and then takes the topic", async () => {
    const { topic, plans, world, project, startWaiting, gone, timesTold, leave } = story
    const pid = await startWaiting("takeover")
    const command = [join(world.bin, "codex"), "resume", "--last"] as const
    topic.say(plans.on("behind that turn", { text: "Taken over." }))
    const terminal = await openTerminal({ command, cwd: project, env: world.env })
    world.onClose(() => terminal.close())
    await topic.waitFor(/A terminal is taking over/)
    await gone(pid)
    await terminal.waitFor("r to retry")
    await released()
    await terminal.press("r")
    await terminal.waitFor("Taken over.")
    expect(["wait for takeover", "behind that turn"].map(timesTold)).toEqual([1, 1])
    await leave(terminal)
  })

  test("a usage limit and a missing login are explained, and the message stays queued", async () => {
    const { topic, plans, world, home } = story
    await topic.ask(plans.on("too much", { status: 429, error: "Slow down" }), /usage limit/)
    editConfig(home, (text) => text.replace('wire_api = "responses"', "$&\nrequires_openai_auth = true"))
    await topic.ask("/persona Speak plainly", /cannot run.*codex login[^]*stays queued/)
    expect(await world.json("queue", "list")).toMatchObject([{ queued: 1 }])
  })
})
