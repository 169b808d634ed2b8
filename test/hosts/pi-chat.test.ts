import { posted, postedTexts } from "@c3/testkit/Posted"
import { askUntil, eventually } from "@c3/testkit/Waiting"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, describe, expect, test } from "vitest"
import { gate } from "./Codex.ts"
import { c3Tool } from "./Extensions.ts"
import { call, echo } from "./grokBuild.ts"
import { piWorld, shell } from "./Pi.ts"

const ASKS_BEFORE_DEPLOY = `export default (pi) => pi.on("tool_call", async ({ input }, { ui }) => {
  if (input.path === "deploy.txt") await ui.confirm("Really deploy?", "")
})`

// One terminal lives through all of these, in order.
describe("Pi, steered from the phone", () => {
  let world, topic, plans, model, project, exists, transcript, open, desk
  const cardAfter = (after) => topic.waitForButton(/Allow/, { after })
  const timesTold = (text) => transcript().split(text).length - 1

  beforeAll(async () => {
    ;({ world, topic, plans, model, project, exists, transcript, open } = await piWorld({ open: true }))
    writeFileSync(join(project, "trees.txt"), "apple\nbirch\ncedar\n")
    writeFileSync(join(world.home, ".pi/agent/extensions/mine.js"), ASKS_BEFORE_DEPLOY)
    desk = await open()
    return () => world.close()
  })
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") console.error(await desk.screen(), world.log)
    expect(world.log).not.toMatch(/crashed|not handled|does not understand/)
  })

  test("a desk turn asks about nothing, and the phone attaches it and reads it", async () => {
    await desk.type(plans.on("mark the trees", shell("touch marked"), { text: "All marked." }))
    await desk.waitFor("All marked.")
    expect(exists("marked")).toBe(true)
    expect(transcript()).toContain("<c3>")

    topic.tap(/project/, { on: await topic.ask("/attach", /terminal/) })
    await desk.waitFor("c3: orchard")
    expect(topic.botTexts.join()).not.toContain("All marked.")
    expect((await topic.ask("/last", /mark the trees/)).text).toContain("All marked.")
  })

  test("a chat turn reads freely and asks before a change, and one tap covers the routine rest", async () => {
    const after = topic.say(
      plans.on(
        "swap a tree",
        call("read", { path: "trees.txt" }),
        call("edit", { path: "trees.txt", edits: [{ oldText: "birch", newText: "damson" }] }),
        shell("touch swapped"),
        call("write", { path: "~/outside.txt", content: "far away\n" }),
        (request) => ({ ...echo("Told")(request), tokens: { input: 25_000, output: 5 } }),
      ),
    )
    const edit = await cardAfter(after)
    expect(edit.text).toMatch(/trees\.txt[^]*-birch\n\+damson/)
    topic.tap("Allow this turn", { on: edit })
    const write = await cardAfter(edit)
    expect(write.text).toMatch(/outside\.txt[^]*far away/)
    topic.tap("Deny", { on: write })
    await topic.waitFor(/Told:.*denied this from chat/s)
    expect(readFileSync(join(project, "trees.txt"), "utf8")).toBe("apple\ndamson\ncedar\n")
    expect(["swapped", "../home/outside.txt"].map(exists)).toEqual([true, false])
    await askUntil(topic, "/status", /Small Mock.*25% of context/s)
  })

  test("a member's words never reach it", async () => {
    const words = topic.say("a member's wish", { from: world.telegram.user("Member") })
    await topic.waitFor(/set aside/i, { after: words })
    await topic.ask(plans.on("only me", { text: "Only you." }), "Only you.")
    expect(transcript()).not.toContain("a member's wish")
  })

  test("/stop closes the dialog, and a message that waited behind it is read once", async () => {
    const card = await cardAfter(topic.say(plans.on("fell the oak", shell("touch felled"))))
    topic.say(plans.on("spare the oak", { text: "It is spared." }))
    await world.telegram.confirmed()
    await topic.ask("/stop", "Stopped")
    await topic.waitFor("It is spared.")
    await desk.waitFor((screen) => !screen.includes("c3 asks"))
    await topic.until(() => card.buttons.length === 0)
    expect([exists("felled"), timesTold("spare the oak")]).toEqual([false, 1])
    expect(card.text).not.toContain("desk")
  })

  test("with c3 stopped a call waits for the desk, and what was said arrives once afterwards", async () => {
    const held = gate({ ...shell("touch offline"), text: "Said in the outage." })
    const first = topic.say(plans.on("take your time", held.step, { text: "It is done." }))
    await held.reached()
    await topic.until(() => first.reaction === "👀")
    await world.run(["stop"])
    held.release()
    await desk.waitFor("c3 asks")
    expect(exists("offline")).toBe(false)
    await desk.allow()
    await desk.waitFor("It is done.")
    await world.run(["start"])
    await topic.waitFor(posted("It is done."))
    expect(
      postedTexts(topic)
        .join()
        .match(/Said in the outage|It is done/g),
    ).toHaveLength(2)
  })

  test("another extension's dialog and a refusal by the model are reported", async () => {
    const steps = [call("read", { path: "deploy.txt" }), { status: 401, error: "That key is wrong" }]
    await topic.ask(plans.on("ship it", ...steps), /waiting at the desk: Really deploy/)
    await desk.answer("Really deploy?", "Enter")
    await topic.waitFor(/That key is wrong/)
  })

  test("/model, /compact and /new work, and a conversation opened at the desk returns to its topic", async () => {
    const list = await topic.ask("/model", /Small Mock/)
    topic.tap("Large Mock", { on: list })
    await topic.until(() => list.text.includes("uses Large Mock"))
    topic.tap("high", { on: list })
    await topic.until(() => list.text.includes("high effort"))
    await topic.ask("/compact", "Compacting")
    await topic.ask(plans.on("what is left", { text: "A summary is left." }), "A summary is left.")
    expect([model.requests.at(-1).model, timesTold("swap a tree")]).toEqual(["large", 0])

    await topic.ask("/new", "fresh conversation")
    await topic.ask(plans.on("begin again", c3Tool("topics"), echo("Clean")), /Clean:.*orchard/s)
    expect(transcript()).not.toContain("what is left")

    await desk.idle()
    await desk.type(plans.on("back at the desk", shell("touch unasked"), { text: "Nothing asked." }))
    await desk.waitFor("Nothing asked.")
    expect(exists("unasked")).toBe(true)

    await desk.idle()
    await desk.type("/resume")
    await desk.waitFor("mark the trees")
    await desk.press("Down", "Enter")
    await desk.waitFor("A summary is left.")
    await topic.ask(plans.on("where are we", { text: "In the first one." }), "In the first one.")
    expect(transcript()).toContain("what is left")
  })

  test("/reload keeps the topic, and asks once for each call", async () => {
    await desk.idle()
    await desk.type("/reload")
    await desk.waitFor("Reloaded")
    const after = topic.say(plans.on("once again", shell("touch reloaded"), { text: "It was reloaded." }))
    topic.tap("✅ Allow", { on: await cardAfter(after) })
    await topic.waitFor("It was reloaded.")
    expect([exists("reloaded"), (await world.json("sessions")).length]).toEqual([true, 1])
  })

  test("with --c3-unchecked a chat turn asks about nothing", async () => {
    await desk.idle()
    await desk.quit()
    await eventually(async () => (await world.json("sessions")).length === 0)
    desk = await open("--continue", "--c3-unchecked")
    await topic.ask(plans.on("be free", shell("touch free"), { text: "It ran." }), "It ran.")
    expect(exists("free")).toBe(true)
  })
})
