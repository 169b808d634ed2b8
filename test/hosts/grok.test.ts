import { runConformance } from "@c3/testkit/conformance/Suite"
import { copiesOf, posted, postedTexts } from "@c3/testkit/Posted"
import { eventually } from "@c3/testkit/Waiting"
import { rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { claudeWorld } from "./ClaudeCode.ts"
import { addGrok, c3Tool, call, echo, quietWorld, shell } from "./grokBuild.ts"

const start = async (options = {}) => {
  const world = await quietWorld(options)
  onTestFinished(() => world.close())
  return addGrok(world, options)
}

it("passes the conformance suite", async () => {
  const host = await start()
  await runConformance({
    ...host,
    can: { delivery: "push", finalAnswer: true, approvals: true, stop: true, resume: true },
    callTool: c3Tool,
    // Grok runs a lone `touch` without asking.
    runCommand: (command) => shell(`rm -f nothing && ${command}`),
  })
})

it("relays dialogs, and loses and repeats nothing when the broker is killed", async () => {
  const { world, topic, plans, open, exists, project, timesTold, sessions } = await start({
    settings: '[ui]\npermission_mode = "always-approve"',
  })
  const desk = await open()
  await desk.attach()
  // When c3 joins again after a crash, it must not bring the default mode back.
  await desk.waitFor("· always-approve")
  await desk.press("C-o")
  await desk.waitFor((screen) => !screen.includes("· always-approve"))
  const ask = async (cue, button, ...steps) => {
    const after = topic.say(plans.on(cue, ...steps))
    return topic.waitForButton(button, { after })
  }
  const closes = (card, outcome) =>
    topic.until(() => card.text.includes(outcome) && card.buttons.length === 0)
  const crash = async () => {
    await topic.ask("/mirror", "Mirror is off")
    await world.killDaemon("SIGKILL")
  }

  // An open card survives, as does a message in Grok's queue. Allow is for one command only.
  const first = await ask("tidy up", "Allow", shell("mkfifo one"), shell("mkfifo two"))
  topic.say(plans.on("queued behind", { text: "Got to it." }))
  await desk.waitFor("#1 <c3-message")
  await crash()
  await eventually(async () => (await sessions())[0].connected)
  topic.tap("Allow", { on: first })
  await closes(first, "Allowed by")
  const second = await topic.waitForButton("Allow", { after: first })
  expect(second.text).toContain("mkfifo two")
  await desk.choose("No, reject")
  await closes(second, "Denied at the desk")
  await topic.waitFor("Got to it.")
  expect([exists("one"), exists("two"), timesTold("tidy up"), timesTold("queued behind")]).toEqual([
    true,
    false,
    1,
    1,
  ])
  expect(copiesOf(topic, "mkfifo one")).toBe(1)

  // A dialog is answered, its turn ends and the next one runs, all with no broker.
  const third = await ask("work alone", "Allow", shell("mkfifo three"), { text: "Done alone." })
  const behind = topic.say(plans.on("also alone", { text: "Also done." }))
  await desk.waitFor("#1 <c3-message")
  await topic.ask("/mirror", "Mirror is off")
  writeFileSync(join(world.c3Home, "run/c3.stopped"), "")
  await world.killDaemon("SIGKILL")
  await desk.allow()
  await desk.waitFor("Also done.")
  await world.startDaemon()
  await closes(third, "at the desk")
  await topic.until(() => behind.reaction === "👍")
  await topic.waitFor(posted("Also done."))
  expect(postedTexts(topic).filter((text) => /Done alone|Also done|Got to it/.test(text))).toEqual([
    "Got to it.",
    "Done alone.",
    "Also done.",
  ])

  // A reply to a card denies, and reaches the model.
  const write = await ask(
    "write it",
    "Allow",
    call("write", { file_path: "note.txt", content: "pears" }),
    ({ said }) => ({ text: `Told: ${said.includes("use plums")}` }),
  )
  expect(write.text).toMatch(/note\.txt.*pears/s)
  topic.reply(write, "use plums")
  await topic.waitFor("Told: true")
  expect([exists("note.txt"), timesTold("also alone")]).toEqual([false, 1])

  const options = ["Medlar", "Damson"].map((label) => ({ label, description: "A tree" }))
  await ask(
    "quiz me",
    "Damson",
    call("ask_user_question", { questions: [{ question: "Which?", options }] }),
    echo("Heard"),
  )
  topic.tap("Damson")
  await topic.waitFor(/Heard:.*Damson/)

  await ask("plan it", "✅ Start work", call("enter_plan_mode"), call("exit_plan_mode"), echo("Plan"))
  topic.tap("✅ Start work")
  await topic.waitFor(/Plan:.*approved/)

  const subagent = {
    description: "A part",
    prompt: plans.on("the subagent's part", shell("mkfifo four"), { text: "Made." }),
    background: false,
  }
  const spawn = await ask("delegate it", "Allow", call("spawn_subagent", subagent))
  expect(spawn.text).toContain("Permission: Task")
  topic.tap("Allow")
  expect((await topic.waitForButton("Allow", { after: spawn })).text).toContain("mkfifo four")
  topic.tap("Allow")
  await topic.until(() => topic.messages.find(({ text }) => text === "delegate it")?.reaction === "👍")
  expect(exists("four")).toBe(true)

  topic.say(plans.on("break down", { status: 400, error: "out of cheese" }))
  await topic.waitFor(/ended the turn with an error.*out of cheese/s)

  // The turn that background work starts also ends in chat.
  writeFileSync(join(project, "job"), "while [ -e job ]; do sleep 0.05; done")
  const job = call("run_terminal_command", { command: "sh job", description: "A job", background: true })
  await ask("start the job", "Allow", job, { text: "Job started." }, { text: "Job finished." })
  topic.tap("Allow")
  await topic.waitFor(posted("Job started."))
  rmSync(join(project, "job"))
  await topic.waitFor("Job finished.")
  expect(world.log).not.toMatch(/crashed|not handled|failed/)
})

it("follows /new and resume, withdraws a waiting message, and keeps members out", async () => {
  const { world, topic, plans, open, model, timesTold, sessions } = await start({
    open: true,
    settings: '[ui]\nfollow_up_behavior = "steer"',
  })
  const desk = await open()
  await desk.attach()
  // A file from chat lands outside the project, and Grok reads it without asking.
  const download = join(world.folder("c3/state/downloads"), "list.txt")
  writeFileSync(download, "quinces")
  topic.say(plans.on("read my list", call("read_file", { target_file: download }), echo("Read")))
  await topic.waitFor(/Read:.*quinces/s)

  const member = world.telegram.user("Member")
  topic.say("from a member", { from: member })
  await topic.waitFor("only operators may write")
  await topic.ask("/stop", "not in a turn")
  await desk.press("C-o")
  await desk.waitFor("always-approve")

  // With `steer`, a message joins the running turn.
  let release
  const held = (step) => () => new Promise((resolve) => (release = () => resolve(step)))
  topic.say(plans.on("long job", held(shell("true"))))
  await eventually(() => release)
  const aside = topic.say(plans.on("an aside", { text: "Did both." }))
  await desk.waitFor("#1 <c3-message")
  release()
  await topic.waitFor("Did both.")
  await topic.until(() => aside.reaction === "👍")
  expect([timesTold("an aside"), timesTold("from a member")]).toEqual([1, 0])

  // A message that waits in the old conversation moves to the new one with the claim.
  release = undefined
  topic.say(plans.on("another long job", held({ text: "The old one ended." })))
  await eventually(() => release)
  topic.say(plans.on("meant for the next", { text: "The new one answers." }))
  await desk.waitFor("#1 <c3-message")
  await desk.enter("/new")
  await topic.waitFor("The new one answers.")
  release()
  await topic.waitFor("The old one ended.")
  await desk.quit()
  await eventually(async () => (await sessions()).length === 0)
  const next = await open()
  await next.attach()
  await next.enter("/resume")
  await next.waitFor("Resume session")
  await next.waitFor((screen) => screen.split("›").length > 3)
  await next.press("Down", "Down", "Enter")
  await topic.waitFor("Resumed")
  topic.say(plans.on("back in a saved one", { text: "It answers." }))
  await topic.waitFor("It answers.")
  const inTheOld = model.requests.filter(({ transcript }) => transcript.includes("another long job"))
  expect(inTheOld.some(({ transcript }) => transcript.includes("meant for the next"))).toBe(false)

  await topic.ask("/new", "Type /new at the terminal")
  const before = model.requests.length
  await topic.ask("/compact", "Compacting")
  await eventually(() => model.requests.slice(before).some(({ said }) => /summar/i.test(said)))
})

it("pulls, and says why, when the person has leader mode off", async () => {
  const { world, topic, plans, open } = await start({ settings: "use_leader = false" })
  const desk = await open()
  await desk.attach()
  const message = topic.say(
    plans.on("by fetch", c3Tool("reply", { text: "Fetched it." }), { text: "Private." }),
  )
  await topic.waitFor("Held")
  await topic.ask("/status", "leader mode is off")
  await topic.ask("/stop", "at the terminal instead")
  await desk.enter(plans.on("check the chat", c3Tool("fetch_queue")))
  await topic.waitFor("Fetched it.")
  await topic.until(() => message.reaction === "👍")
  expect(await world.json("queue")).toEqual([])
})

it("is one working session when c3 is installed for Claude Code and Cursor too", async () => {
  const { world } = await claudeWorld()
  onTestFinished(() => world.close())
  expect((await world.run(["install", "cursor"])).code).toBe(0)
  const { topic, plans, open, sessions } = await addGrok(world, {
    install: false,
    settings: "use_leader = true",
  })
  const borrowing = await open()
  expect(await sessions()).toMatchObject([{ delivery: expect.stringContaining("run `c3 install grok`") }])
  await borrowing.quit()
  await eventually(async () => (await sessions()).length === 0)

  expect((await world.run(["install", "grok"])).code).toBe(0)
  const desk = await open()
  await desk.attach()
  topic.say(plans.on("both installed", { text: "One answer." }))
  await topic.waitFor("One answer.")
  expect(await world.json("sessions")).toMatchObject([{ host: "grok", route: "orchard" }])
  expect(await desk.screen()).not.toMatch(/error|failed|hook/i)
})
