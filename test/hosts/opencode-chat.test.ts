import { posted, postedTexts } from "@c3/testkit/Posted"
import { askUntil, eventually } from "@c3/testkit/Waiting"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, describe, expect, test } from "vitest"
import { gate } from "./Codex.ts"
import { call, echo } from "./grokBuild.ts"
import { c3Tool, openCodeWorld, shell } from "./OpenCode.ts"

// One terminal lives through all of these, in order.
describe("OpenCode, steered from the phone", () => {
  let world, topic, plans, model, project, desk
  const exists = (name) => existsSync(join(project, name))
  const cardAfter = (after) => topic.waitForButton(/Allow/, { after })
  const transcript = () => model.requests.findLast(({ tools }) => tools.length > 0).transcript
  const timesTold = (text) => transcript().split(`${text}\n</c3-message>`).length - 1
  const route = async () => (await world.json("sessions"))[0].route

  beforeAll(async () => {
    const openCode = await openCodeWorld({
      command: { "fix-issue": { template: "Fix issue $ARGUMENTS now" } },
    })
    ;({ world, topic, plans, model, project } = openCode)
    writeFileSync(join(project, "trees.txt"), "apple\nbirch\ncedar\n")
    await world.run(["stop"])
    desk = await openCode.open()
    return () => world.close()
  })
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") console.error(await desk.screen(), world.log)
    expect(world.log).not.toMatch(/crashed|not handled/)
  })

  test("it works while c3 is stopped, and its open dialog becomes a card when the phone attaches it", async () => {
    await world.run(["stop"])
    const steps = [shell("touch first"), shell("touch second"), { text: "All marked." }]
    await desk.type(plans.on("mark the trees", ...steps))
    await desk.waitFor("Allow once")
    await world.run(["start"])

    const offer = await eventually(async () => {
      const list = await topic.ask("/attach", /terminal/)
      return /project: wait/.test(list.text) && list
    })
    topic.tap(/project/, { on: offer })
    await desk.waitFor('Attached to "orchard"')
    const card = await cardAfter(offer)
    expect(card.text).toMatch(/touch first/)
    topic.tap("Allow this turn", { on: card })
    await topic.waitFor("All marked.")
    expect(["first", "second"].map(exists)).toEqual([true, true])
    expect((await topic.ask("/last", /mark the trees/)).text).toContain("All marked.")
  })

  test("an edit's card is a diff, a question has buttons, and its model and todos are shown", async () => {
    const filePath = join(project, "trees.txt")
    const todos = [{ content: "Plant the damson", status: "in_progress", priority: "high" }]
    const options = ["Spring", "Autumn"].map((label) => ({ label, description: `In ${label}` }))
    const after = topic.say(
      plans.on(
        "swap a tree",
        call("todowrite", { todos }),
        call("edit", { filePath, oldString: "birch", newString: "damson" }),
        call("question", { questions: [{ question: "When?", header: "Season", options }] }),
        (request) => ({ ...echo("Told")(request), tokens: { input: 25_000, output: 5 } }),
      ),
    )
    const card = await cardAfter(after)
    expect(card.text).toMatch(/trees\.txt[^]*-birch\n\+damson/)
    await topic.waitFor(/Plant the damson/, { after })
    topic.tap("✅ Allow", { on: card })
    topic.tap("Autumn", { on: await topic.waitForButton("Autumn", { after }) })
    await topic.waitFor(/Told:.*Autumn/s)
    expect(readFileSync(filePath, "utf8")).toBe("apple\ndamson\ncedar\n")
    await askUntil(topic, "/status", /Mock Model.*25% of context/s)
  })

  test("a subagent's request names it, and its words stay its own", async () => {
    plans.on(
      "prune row two",
      { ...shell("touch pruned"), text: "Only the subagent says this." },
      { text: "Pruned." },
    )
    const task = call("task", { description: "Pruning", prompt: "prune row two", subagent_type: "general" })
    const card = await cardAfter(topic.say(plans.on("hand it over", task, { text: "It is handed over." })))
    expect(card.text).toMatch(/Pruning[^]*touch pruned/)
    topic.tap("✅ Allow", { on: card })
    await topic.waitFor("It is handed over.")
    expect(exists("pruned")).toBe(true)
    expect(topic.botTexts.join()).not.toContain("Only the subagent")
  })

  test("/stop takes the dialog off the screen, and a message that waited behind it is read once", async () => {
    const card = await cardAfter(topic.say(plans.on("fell the oak", shell("touch felled"))))
    const aside = topic.say(plans.on("spare the oak", { text: "It is spared." }))
    await desk.waitFor("spare the oak")
    expect(aside.reaction).not.toBe("👀")
    await topic.ask("/stop", "Stopped")
    await topic.waitFor("It is spared.")
    await desk.waitFor((screen) => !screen.includes("Allow once"))
    await topic.until(() => card.buttons.length === 0)
    expect([exists("felled"), timesTold("spare the oak")]).toEqual([false, 1])
    expect(card.text).not.toContain("desk")
  })

  test("what it said and took in while the broker was away arrives once", async () => {
    const held = gate({ ...call("read", { filePath: project }), text: "Said in the outage." })
    const first = topic.say(plans.on("take your time", held.step))
    await held.reached()
    await topic.until(() => first.reaction === "👀")
    const aside = topic.say(plans.on("and count them", { text: "There are three." }))
    await desk.waitFor("and count them")
    await world.run(["stop"])
    held.release()
    await desk.waitFor("There are three.")
    await world.run(["start"])
    await topic.until(() => aside.reaction === "👍")
    await topic.waitFor(posted("There are three."))
    expect(
      postedTexts(topic)
        .join()
        .match(/Said in the outage|There are three/g),
    ).toHaveLength(2)
    await topic.ask(plans.on("thank you", { text: "Welcome." }), "Welcome.")
    expect(timesTold("and count them")).toBe(1)
  })

  test("its own commands run, and a refusal by the model is reported", async () => {
    plans.on("Fix issue 7 now", { text: "Seven is fixed." })
    await topic.ask("/fix_issue 7", "Seven is fixed.")
    await topic.ask(plans.on("and eight", { status: 401, error: "That key is wrong" }), /That key is wrong/)
  })

  test("a conversation that the desk leaves in mid-turn still answers, and cannot use c3's tools", async () => {
    const held = gate(c3Tool("reply", { text: "From the wrong conversation." }))
    topic.say(plans.on("count the rows", held.step, echo("Rows")))
    await held.reached()
    await desk.type("/new")
    await desk.waitFor("Ask anything")
    await desk.type(plans.on("something private", { text: "A private answer." }))
    await desk.waitFor("A private answer.")
    held.release()
    await topic.waitFor(posted("Rows: The terminal shows another conversation"))
    expect(topic.botTexts.join()).not.toMatch(/A private answer|From the wrong/)
  })

  test("/compact and /new keep the topic and plan mode, and a conversation opened at the desk returns to its topic", async () => {
    await desk.idle()
    await desk.press("Tab")
    await desk.type(plans.on("only plan from now on", { text: "Planning it is." }))
    await desk.waitFor("Planning it is.")
    await desk.idle()
    await topic.ask("/compact", "Compacting")
    await topic.ask(plans.on("what is left", { text: "A summary is left." }), "A summary is left.")
    expect(transcript()).not.toContain("something private")
    expect(topic.botTexts.join()).not.toMatch(/A side answer|Planning it is/)

    await topic.ask("/new", "fresh conversation")
    await topic.ask(plans.on("begin again", { text: "A clean page." }), "A clean page.")
    await desk.waitFor("A clean page.")
    expect(transcript()).not.toContain("what is left")
    expect(transcript()).toMatch(/plan mode/i)

    await desk.idle()
    await desk.type("/new")
    await desk.waitFor("Ask anything")
    await topic.ask(plans.on("from the start screen", { text: "Opened for you." }), "Opened for you.")
    await desk.waitFor("Opened for you.")

    await desk.idle()
    await desk.type("/new")
    await desk.waitFor("Ask anything")
    await desk.type("/sessions")
    await desk.waitFor("About begin again")
    await desk.press("-l", "begin")
    await desk.waitFor((screen) => screen.includes("About begin again") && !screen.includes("About from the"))
    await desk.press("Enter")
    await desk.waitFor("A clean page.")
    await topic.waitFor("Resumed")
    expect(await route()).toBe("orchard")
  })
})
