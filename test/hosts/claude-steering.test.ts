import { askUntil, eventually } from "@c3/testkit/Waiting"
import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, describe, expect, test } from "vitest"
import { bash, call, claudeWorld, editJsonFile } from "./ClaudeCode.ts"

// One terminal lives through all of these, in order.
describe("Claude Code, steered from the phone", () => {
  let it, world, topic, plans, terminal
  const inProject = (name) => join(it.project, name)
  const read = (name) => readFileSync(inProject(name), "utf8")
  const labels = ({ buttons }) => buttons
  const cardAfter = (after) => topic.waitForButton(/Allow/, { after })

  beforeAll(async () => {
    it = await claudeWorld({ subscription: true })
    ;({ world, topic, plans } = it)
    mkdirSync(inProject(".claude/commands"), { recursive: true })
    writeFileSync(inProject(".claude/commands/fix-issue.md"), "Fix issue number $ARGUMENTS now")
    writeFileSync(inProject(".claude/commands/survey.md"), "---\ncontext: fork\n---\nSurvey the trees")
    writeFileSync(inProject("trees.txt"), "apple\nbirch\ncedar\ndamson\nelm\nfir\n")
    editJsonFile(it.settings, ({ permissions }) => (permissions.ask = ["Bash(touch ruled*)"]))
    return () => world.close()
  })
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") console.error(await terminal.screen(), world.log)
    expect(world.log).not.toMatch(/crashed|not handled/)
  })

  test("a dialog that was open before the attach becomes a card, and two taps run ten commands", async () => {
    const touches = Array.from({ length: 10 }, (_, n) => bash(`touch f${n}`, { description: "Mark a tree" }))
    terminal = await it.open(
      plans.on("mark the trees", ...touches, bash("touch ruled"), { text: "All marked." }),
    )
    await terminal.waitFor("Do you want to proceed?")

    const offer = await eventually(async () => {
      const list = await topic.ask("/attach", /terminal/)
      return /project: wait/.test(list.text) && list
    })
    topic.tap(/project/, { on: offer })
    const card = await cardAfter(offer)
    expect(card.text).toMatch(/touch f0/)
    expect(card.text).toContain("Mark a tree")
    topic.tap("Allow this turn", { on: card })
    const ruled = await cardAfter(card)
    expect(ruled.text).toContain("touch ruled")
    expect(labels(ruled)).not.toContain("Allow this turn")
    expect(it.exists("f9")).toBe(true)
    topic.tap("✅ Allow", { on: ruled })
    await topic.waitFor("All marked.")
    await terminal.waitFor("attached to orchard")
    expect((await topic.ask("/last", /mark the trees/)).text).toContain("All marked.")
  })

  test("the model and effort change in mid-turn, and the saved default stays", async () => {
    const settings = readFileSync(it.settings, "utf8")
    await askUntil(topic, "/status", /Opus 5\.6.*asks first/s)
    const hold = { ...bash("./hold free1"), tokens: { input: 250_000, output: 5 } }
    topic.say(plans.on("work on", hold, ({ model }) => ({ text: `I am ${model}.`, tokens: hold.tokens })))
    await it.started("free1")
    await topic.ask("/model sonnet high", /Sonnet 5\.6.*next message/s)
    it.release("free1")
    await topic.waitFor(/I am claude-sonnet/)
    await topic.ask(
      plans.on("and now", { text: "Harder.", tokens: hold.tokens, planUse: [0.42, 0.1] }),
      /Harder/,
    )
    await eventually(() => /"model":"claude-sonnet.*"effort":"high"/.test(it.transcripts()))
    expect(readFileSync(it.settings, "utf8")).toBe(settings)
    await askUntil(topic, "/status", /Sonnet 5\.6.*25% of context/s)

    await askUntil(topic, "/usage", /42% of the 5-hour limit.*10% of the weekly/s)

    await terminal.enter("/effort low")
    await terminal.waitFor("Set effort level to low")
    await eventually(async () => /low/i.test((await topic.ask("/model", /Sonnet 5\.6/)).text.split("\n")[0]))
  })

  test("plan mode comes and goes at once, and another mode with the next tool call", async () => {
    await topic.ask("/mode plan", /plan/i)
    await terminal.waitFor("plan mode on")
    let planFile
    const look = ({ said }) => ({ ...bash("ls"), text: `Told: ${said.includes("Plan mode is on")}.` })
    const writePlan = ({ transcript }) => {
      planFile = transcript.match(/\/\S+\/plans\/\S+\.md/)[0]
      return call("Write", { file_path: planFile, content: "Prune." })
    }
    const thought = await topic.ask(plans.on("think first", look, writePlan, { text: "Thought." }), /Thought/)
    // The plan's own file is nothing to undo.
    expect(thought.buttons).toEqual([])
    expect(topic.botTexts.join()).toContain("Told: true.")
    await topic.ask("/mode edits", /next tool call/)
    await terminal.waitFor("manual mode on")
    expect(readFileSync(planFile, "utf8")).toBe("Prune.")
    const file_path = inProject("trees.txt")
    const edit = call("Edit", { file_path, old_string: "elm", new_string: "elder" })
    await topic.ask(plans.on("swap it", call("Read", { file_path }), edit, { text: "Swapped." }), /Swapped/)
    await terminal.waitFor("accept edits on")
    expect(read("trees.txt")).toContain("elder")

    await topic.ask("/undo", /trees\.txt/)
    await eventually(() => read("trees.txt").includes("elm"))
  })

  test("a stricter mode holds for the very next call, whose card is a minimal diff", async () => {
    await topic.ask("/mode ask", /next tool call/)
    const write = call("Write", { file_path: inProject("new.txt"), content: "gum\n" })
    const file_path = inProject("trees.txt")
    const edit = call("Edit", { file_path, old_string: "damson\nelm\nfir", new_string: "damson\nelm\nfig" })
    const steps = [write, call("Read", { file_path }), edit, { text: "Planted." }]
    const first = await cardAfter(topic.say(plans.on("plant more", ...steps)))
    expect(it.exists("new.txt")).toBe(false)
    topic.tap("✅ Allow", { on: first })
    const second = await cardAfter(first)
    expect(second.text).toMatch(/trees\.txt.* elm\n-fir\n\+fig/s)
    expect(second.text).not.toContain(it.project)
    topic.tap("✅ Allow", { on: second })
    await topic.waitFor("Planted.")
    expect(topic.botTexts.join()).not.toContain("did not switch")
    await terminal.waitFor("manual mode on")
  })

  test("auto mode comes with the Allow of an open card, and not where the settings forbid it", async () => {
    const card = await cardAfter(
      topic.say(plans.on("go alone", bash("touch a1"), bash("touch a2"), { text: "Alone." })),
    )
    await topic.ask("/mode auto", /when you allow/)
    topic.tap("✅ Allow", { on: card })
    await topic.waitFor("Alone.")
    await terminal.waitFor("auto mode on")

    await topic.ask("/mode ask", /next tool call/)
    const asked = await cardAfter(topic.say(plans.on("ask again", bash("touch a3"), { text: "Asked." })))
    topic.tap("✅ Allow", { on: asked })
    await topic.waitFor("Asked.")
    await terminal.waitFor("manual mode on")

    editJsonFile(it.settings, ({ permissions }) => (permissions.disableAutoMode = "disable"))
    await eventually(async () => /turned off/.test((await topic.ask("/mode auto", /mode/)).text))
    await topic.ask("/mode ask", /asks first/)
  })

  test("Always saves the exact command where its wildcard could run anything", async () => {
    const run = bash("npm run nothing")
    const card = await cardAfter(topic.say(plans.on("build it", run, run, { text: "Built twice." })))
    expect(card.text).toContain("Bash(npm run nothing)")
    topic.tap(/Always/, { on: card })
    await topic.waitFor("Built twice.")
    expect(JSON.parse(read(".claude/settings.local.json")).permissions.allow).toEqual([
      "Bash(npm run nothing)",
    ])
  })

  test("skills and commands run, a panel does not, and an unknown word stays text", async () => {
    plans.on("Fix issue number 12 now", { text: "Fixed 12." })
    const skill = topic.say("/Fix_issue 12")
    await topic.waitFor("Fixed 12.")
    await topic.until(() => skill.reaction === "👍")
    await topic.ask("/context", /Context Usage.*Tokens/s)
    await topic.ask("/rename pears", /renamed to: pears/)
    await topic.ask("/theme", /only at the terminal/)
    plans.on("Survey the trees", { text: "Six trees." })
    plans.on("<task-notification>", { text: "The survey found six." })
    await topic.ask("/survey", /survey found six/)
    await topic.ask(plans.on("/nonsense here", { text: "Only text." }), /Only text/)
    expect((await topic.ask("/last 3", /nonsense/)).text).toMatch(/\/survey/)
  })

  test("the todo list is one checklist", async () => {
    const create = (subject) => call("TaskCreate", { subject, description: subject })
    const done = call("TaskUpdate", { taskId: "1", status: "completed" })
    topic.say(plans.on("list the work", create("Prune"), create("Water"), done, { text: "Listed." }))
    const list = await topic.waitFor(/Prune/)
    await topic.waitFor("Listed.")
    await topic.until(() => topic.botTexts.some((text) => /(✅|☑|✓).*Prune\n.*Water/.test(text)), {
      what: list.text,
    })
  })

  test("a conversation that no longer fits is offered Compact", async () => {
    const end = plans.outage({ status: 400, error: "prompt is too long: 1200000 tokens > 1000000 maximum" })
    await topic.waitForButton(/Compact/, { after: topic.say("one word more") }).finally(end)
  })

  test("after Esc at the desk, messages still arrive and a command says why it cannot", async () => {
    await terminal.enter(plans.on("wait a while", bash("./hold free2")))
    await it.started("free2")
    await terminal.press("Escape")
    await terminal.idle()
    await topic.ask("/fix_issue 13", /was not run.*pressed Esc/)
    await topic.ask(plans.on("are you there", { text: "Still here." }), /Still here/)
  })

  test("a second terminal takes the topic with a yes at its desk, and no model turn", async () => {
    const requests = it.model.requests.length
    const second = await it.open()
    await eventually(async () => (await world.json(["sessions"])).length === 2)
    const before = topic.botMessages.length
    await second.enter("/c3:attach orchard")
    await second.answer("1. Yes", "1")
    await second.waitFor('Attached to "orchard"')
    await second.waitFor("attached to orchard")
    await terminal.waitFor((screen) => !screen.includes("c3: attached to orchard"))
    expect(topic.botMessages.slice(before).flatMap(labels)).toEqual([])
    await second.enter("/c3:detach")
    await second.waitFor('Detached from "orchard"')
    expect(it.model.requests.slice(requests).filter(({ tools }) => tools.length > 0)).toEqual([])
    await second.close()
  })

  test("a subagent's dialog shows at an unattached desk, and the phone sees the wait begin and end", async () => {
    const isWaiting = async () => /project: wait/.test((await topic.ask("/attach", /terminal/)).text)
    const prompt = plans.on("the errand", bash("touch by-helper"), bash("./hold free3"))
    const agent = call("Agent", { description: "errand", prompt, subagent_type: "general-purpose" })
    await terminal.enter(plans.on("send someone", agent, { text: "Sent." }))
    await terminal.waitFor("Do you want to proceed?")
    await eventually(isWaiting)
    await terminal.choose("1")
    await it.started("free3")
    await eventually(async () => !(await isWaiting()))
    it.release("free3")
  })

  test("a terminal with an earlier c3's plugin still gets cards, and says how to get the rest", async () => {
    await terminal.close()
    // An earlier mod is one that polls without an instance.
    const mod = join(it.plugin, "hooks/register.js")
    writeFileSync(mod, readFileSync(mod, "utf8").replace(", instance })", " })"))
    terminal = await it.open()
    await terminal.attach()
    const card = await cardAfter(topic.say(plans.on("as before", bash("touch old"), { text: "As before." })))
    expect(labels(card)).not.toContain("Allow this turn")
    topic.tap("✅ Allow", { on: card })
    await topic.waitFor("As before.")
    await topic.ask("/mode plan", /older c3 plugin.*c3 install claude/)
  })
})
