import { posted, postedTexts } from "@c3/testkit/Posted"
import { askUntil, eventually } from "@c3/testkit/Waiting"
import { execFile } from "node:child_process"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { afterEach, beforeAll, describe, expect, test } from "vitest"
import { COPILOT, copilotWorld, shell } from "./Copilot.ts"
import { c3Tool } from "./Extensions.ts"
import { call, echo } from "./grokBuild.ts"

// One terminal lives through all of these, in order.
describe("Copilot CLI, steered from the phone", () => {
  let world, topic, plans, project, exists, transcript, env, desk
  const cardAfter = (after) => topic.waitForButton(/Allow/, { after })

  beforeAll(async () => {
    const copilot = await copilotWorld()
    ;({ world, topic, plans, project, exists, transcript, env } = copilot)
    writeFileSync(join(project, "trees.txt"), "apple\nbirch\ncedar\n")
    desk = await copilot.open()
    return () => world.close()
  })
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") console.error(await desk.screen(), world.log)
    expect(world.log).not.toMatch(/crashed|not handled|does not understand/)
  })

  test("it works while c3 is stopped, and its open dialog becomes a card when the phone attaches it", async () => {
    await world.run(["stop"])
    await desk.type(
      plans.on("mark the trees", shell("touch first"), shell("touch second"), { text: "All marked." }),
    )
    await desk.waitFor("Do you want to")
    await world.run(["start"])

    const offer = await eventually(async () => {
      const list = await topic.ask("/attach", /terminal/)
      return /project: wait/.test(list.text) && list
    })
    topic.tap(/project/, { on: offer })
    topic.tap("Allow this turn", { on: await cardAfter(offer) })
    await topic.waitFor("All marked.")
    await desk.waitFor('Attached to "orchard"')
    expect(["first", "second"].map(exists)).toEqual([true, true])
    expect((await topic.ask("/last", /mark the trees/)).text).toContain("All marked.")
  })

  test("an edit's card is a diff, a form has buttons, and its model and todos are shown", async () => {
    const path = join(project, "trees.txt")
    const query = "INSERT INTO todos (id, title, status) VALUES ('a', 'Plant the damson', 'in_progress')"
    const oneOf = ["Spring", "Autumn"].map((title) => ({ const: `in-${title.toLowerCase()}`, title }))
    const after = topic.say(
      plans.on(
        "swap a tree",
        call("sql", { description: "Plan", query }),
        call("edit", { path, old_str: "birch", new_str: "damson" }),
        call("ask_user", {
          message: "When?",
          requestedSchema: { properties: { season: { type: "string", oneOf } } },
        }),
        echo("Told"),
      ),
    )
    const card = await cardAfter(after)
    expect(card.text).toMatch(/trees\.txt[^]*-birch\n\+damson/)
    await topic.waitFor(/Plant the damson/, { after })
    topic.tap("✅ Allow", { on: card })
    topic.tap("Autumn", { on: await topic.waitForButton("Autumn", { after }) })
    await topic.waitFor(/Told:.*in-autumn/s)
    expect(readFileSync(path, "utf8")).toBe("apple\ndamson\ncedar\n")
    await askUntil(topic, "/status", /mock.*asks first.*\d+% of context/s)
  })

  test("a subagent's request names it, and its words stay its own", async () => {
    plans.on(
      "prune row two",
      { ...shell("touch pruned"), text: "Only the subagent says this." },
      { text: "Pruned." },
    )
    const task = {
      name: "prune",
      description: "Pruning",
      prompt: "prune row two",
      agent_type: "general-purpose",
    }
    const steps = [call("task", { ...task, mode: "sync" }), { text: "It is handed over." }]
    const card = await cardAfter(topic.say(plans.on("hand it over", ...steps)))
    expect(card.text).toMatch(/Pruning[^]*touch pruned/)
    topic.tap("✅ Allow", { on: card })
    await topic.waitFor("It is handed over.")
    expect(exists("pruned")).toBe(true)
    expect(topic.botTexts.join()).not.toContain("Only the subagent")
  })

  test("/stop closes the dialog, and a message that waited behind it is read once", async () => {
    const card = await cardAfter(topic.say(plans.on("fell the oak", shell("touch felled"))))
    const aside = topic.say(plans.on("spare the oak", { text: "It is spared." }))
    await desk.waitFor("[pending]")
    expect(aside.reaction).not.toBe("👀")
    await topic.ask("/stop", "Stopped")
    await topic.waitFor("It is spared.")
    await topic.until(() => card.buttons.length === 0)
    expect([exists("felled"), transcript().split("spare the oak").length - 1]).toEqual([false, 1])
  })

  test("a command in the background holds up no message, and the turn that it sets going is posted", async () => {
    const waiting = shell("until [ -e ripe ]; do sleep 0.1; done", { mode: "async" })
    const after = topic.say(plans.on("watch the fruit", waiting, { text: "Watching." }))
    topic.tap("✅ Allow", { on: await cardAfter(after) })
    await topic.waitFor(posted("Watching."))
    await topic.ask(
      plans.on("is it ripe", { text: "Not yet." }, { text: "Now it is ripe." }),
      posted("Not yet."),
    )
    writeFileSync(join(project, "ripe"), "")
    await topic.waitFor(posted("Now it is ripe."))
    expect(
      postedTexts(topic)
        .join()
        .match(/Watching\./g),
    ).toHaveLength(1)
  })

  test("/mode plan holds, its plan is a card, and a refusal by the model is reported", async () => {
    await topic.ask("/mode plan", "plans only")
    const steps = [call("exit_plan_mode", { summary: "Graft the pears" }), { text: "Grafting." }]
    const after = topic.say(plans.on("think first", ...steps))
    const card = await topic.waitForButton(/Start work/, { after })
    expect(card.text).toContain("Graft the pears")
    topic.tap(/Start work/, { on: card })
    await topic.waitFor("Grafting.")
    await askUntil(topic, "/status", /asks first/)
    await topic.ask(plans.on("and the plums", { status: 400, error: "No such model" }), /No such model/)
  })

  test("when the desk allows everything c3 says so and sends no card, and /mode ask takes that back", async () => {
    await desk.idle()
    await desk.type("/allow-all on")
    await eventually(async () => !(await topic.ask("/status", /orchard/)).text.includes("asks first"))
    const after = topic.say(plans.on("be free", shell("touch free"), { text: "Nothing asked." }))
    await topic.waitFor(posted("Nothing asked."))
    expect(
      topic.botMessages.filter(({ id, text }) => id > after.id && /Permission|Cancelled/i.test(text)),
    ).toEqual([])
    await topic.ask("/mode ask", "asks first")
    const card = await cardAfter(topic.say(plans.on("be careful", shell("rm free"), echo("Heard"))))
    topic.tap("Deny", { on: card })
    await topic.waitFor(/Heard:.*denied this from chat/s)
    expect(exists("free")).toBe(true)
  })

  test("/compact and /new keep the topic, and so does /clear at the desk", async () => {
    await desk.idle()
    await topic.ask("/compact", "Compacting")
    await topic.ask(plans.on("what is left", { text: "A summary is left." }), "A summary is left.")
    await topic.ask("/new", "fresh conversation")
    await topic.ask(plans.on("begin again", c3Tool("topics"), echo("Clean")), /Clean:.*orchard/s)
    expect(transcript()).not.toContain("what is left")

    await desk.idle()
    await desk.type("/clear")
    // Copilot clears its screen before it ends the old conversation's extension.
    await eventually(async () => !(await topic.ask("/status", /orchard/)).text.includes("of context"))
    await topic.ask(plans.on("once more", { text: "Cleaner still." }), "Cleaner still.")
    expect(transcript()).not.toContain("begin again")
    expect(await world.json("sessions")).toHaveLength(1)
  })

  test("a run with -p prints only its answer, and is no session", async () => {
    const prompt = plans.on("just print", async () => ({
      text: `Sessions: ${(await world.json("sessions")).length}`,
    }))
    const options = { cwd: project, env: { ...world.env, ...env } }
    const { stdout } = await promisify(execFile)(COPILOT, ["--allow-all-tools", "-p", prompt], options)
    expect(stdout.trim()).toBe("Sessions: 1")
  })

  test("/new at the desk opens a second conversation, and the first keeps the topic", async () => {
    await desk.idle()
    await desk.type("/new")
    await eventually(async () => (await world.json("sessions")).length === 2)
    await topic.ask(plans.on("still there", { text: "Still here." }), "Still here.")
    expect(transcript()).toContain("once more")
  })
})
