// A managed Claude Code is steered from chat: its mode, its model, its running turn and its own commands.
import { claude } from "@c3/hosts/claude/managed/Claude"
import { askUntil, eventually } from "@c3/testkit/Waiting"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, expect, test } from "vitest"
import { bash, call, claudeWorld } from "./ClaudeCode.ts"
import { ending, runnerRig } from "./RunnerRig.ts"

let it, world, topic, plans, project
const exists = (name) => existsSync(join(project, name))
const write = (name) => call("Write", { file_path: join(project, name), content: "pear\n" })
const lastRequest = () => it.model.requests.findLast(({ tools }) => tools.length > 0)
const timesTold = (text) => lastRequest().transcript.split(`${text}\n</c3-message>`).length - 1
const cardFor = (cue, ...steps) =>
  topic.waitForButton("✅ Allow", { after: topic.say(plans.on(cue, ...steps)) })
/** Core has handed the oldest waiting message to the session. */
const offered = () => eventually(async () => (await world.json("queue", "list"))[0]?.queued === 1)

beforeAll(async () => {
  it = await claudeWorld({ daemon: false, install: false, subscription: true })
  ;({ world, topic, plans, project } = it)
  writeFileSync(join(world.folder("project/.claude/commands"), "fix-issue.md"), "Mend number $ARGUMENTS.")
  await world.startDaemon()
  await topic.ask(`/create pear ${project} --runner claude`, /Created pear/)
  return async () => {
    await world.killDaemon("SIGTERM")
    await world.close()
  }
})
afterEach(({ task }) => {
  if (task.result?.state === "fail") console.error(String(topic), world.log)
  expect(topic.botTexts.join()).not.toMatch(/Held|Position|went on to/)
})

test("a message joins the turn after a card, and starts the next turn when this one is stopped or ends", async () => {
  let second
  const first = async () => {
    // It comes before the turn has its receipt.
    second = topic.say("and the other")
    await eventually(async () => (await world.json("queue", "list"))[0]?.queued === 2)
    return bash("touch first", { description: "Make a marker" })
  }
  const card = await cardFor("begin", first, { text: "Both done." })
  expect(card.text).toContain("Make a marker")
  topic.tap("✅ Allow")
  await topic.waitFor(ending("Both done"))
  await topic.until(() => second.reaction === "👍")

  topic.say(plans.on("hold on", bash("./hold free")))
  await eventually(() => exists("free.started"))
  topic.say(plans.on("never mind", { text: "Dropped it." }))
  await offered()
  await topic.ask("/stop", /Stopped/)
  await topic.waitFor(ending("Dropped it"))

  const late = async () => {
    topic.say(plans.on("one more", { text: "That too." }))
    await offered()
    return { text: "All said." }
  }
  topic.say(plans.on("say it", bash("true"), late))
  await topic.waitFor(ending("That too"))
  expect(["and the other", "never mind", "one more"].map(timesTold)).toEqual([1, 1, 1])
  for (const words of ["Both done.", "Dropped it.", "All said.", "That too."])
    expect(
      topic.botTexts.filter((text) => text.includes(words)),
      words,
    ).toHaveLength(1)
})

test("Always takes the host's prefix, and Allow this turn shows in the audit", async () => {
  const steps = [bash("git init one"), bash("git init two"), bash("git init three; touch a"), bash("touch b")]
  const card = await cardFor("set up", ...steps, { text: "Set up." })
  expect(card.text).toContain("run git init with any arguments")
  topic.tap("Always")
  expect((await topic.waitForButton("this turn", { after: card })).text).toContain("touch a")
  topic.tap("this turn")
  await topic.waitFor(ending("Set up"))
  expect((await topic.ask("/audit", /touch b/)).text).toMatch(
    /git init two.* an earlier Always[^]*touch a.*"Allow this turn", tapped by operator[^]*touch b.*"Allow this turn"/,
  )
})

test("plan mode outlasts a restart, its approval gives edits, and the todo list goes on in a new process", async () => {
  await topic.ask("/mode plan", /plan/)
  await world.restartDaemon("SIGTERM")
  const planFile = ({ transcript }) => /\S+\/plans\/[\w-]+\.md/.exec(transcript)[0]
  const steps = [
    (request) => call("Write", { file_path: planFile(request), content: "Prune in winter." }),
    call("ExitPlanMode"),
    call("TaskCreate", { subject: "Sharpen the saw", description: "First" }),
    write("pruned.txt"),
    { text: "Pruned." },
  ]
  await topic.waitForButton("Start work", { after: topic.say(plans.on("plan it", ...steps)) })
  topic.tap("allow its edits")
  await topic.waitFor(ending("Pruned"))
  expect([exists("pruned.txt"), topic.botTexts.join().includes("/plans/")]).toEqual([true, false])
  expect((await topic.ask("/mode", /pear/)).buttons.join()).toMatch(/✓ \S* ?Edits/i)
  const list = await topic.waitFor(/Sharpen the saw/)
  const before = list.text

  expect((await world.run(["doctor"])).stdout).toMatch(/Claude Code sandbox.*Tasks run their commands in it/)
  await topic.ask("/mode sandbox", /sandbox/)
  const done = call("TaskUpdate", { taskId: "1", status: "completed" })
  const inside = bash("touch inside ~/outside")
  const card = await cardFor(
    "finish",
    done,
    inside,
    bash("touch ~/left", { dangerouslyDisableSandbox: true }),
    { text: "Finished." },
  )
  expect(card.text).toContain("outside the sandbox")
  topic.tap("✅ Allow")
  await topic.waitFor(ending("Finished"))
  expect([
    exists("inside"),
    ...["outside", "left"].map((name) => existsSync(join(world.home, name))),
  ]).toEqual([true, false, true])
  await topic.until(() => topic.botTexts.findLast((text) => text.includes("Sharpen the saw")) !== before)
})

test("the model changes in the running process, its commands run, and its limits and overflow are told", async () => {
  const settings = readFileSync(it.settings, "utf8")
  const [session] = await world.json("sessions")
  await topic.ask("/model sonnet low", /Sonnet, with low effort/)
  plans.on("Mend number 12.", { text: "Mended.", planUse: [0.42, 0.07] })
  await topic.ask("/fix_issue 12", ending("Mended"))
  expect([lastRequest().model, readFileSync(it.settings, "utf8")]).toEqual([
    expect.stringContaining("sonnet"),
    settings,
  ])
  expect(await world.json("sessions")).toMatchObject([{ id: session.id }])
  await askUntil(topic, "/usage", /42%[^]*7%/)
  await topic.ask("/last", /\/fix-issue 12[^]*Mended\./)

  const recover = plans.outage({ status: 400, error: "prompt is too long: 2000000 tokens > 1000000 maximum" })
  await topic.waitForButton("Compact", { after: topic.say("read it all") })
  recover()
})

test("its folders are those of the person's own sessions", async () => {
  const terminal = await it.open()
  await terminal.enter(plans.on("at the desk", { text: "Here I am." }))
  await terminal.waitFor("Here I am.")
  const folders = () => runnerRig(claude, it).withProgram(claude.recentFolders)
  expect(await eventually(async () => (await folders())[0])).toEqual({
    path: project,
    usedAt: expect.any(Number),
  })
})
