// Two Codex terminals are left unattached, and are then found and steered from the phone.
import { CONTEXT_OVERFLOW } from "@c3/testkit/model/OpenAiResponses"
import { askUntil, eventually } from "@c3/testkit/Waiting"
import { appendFileSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, afterEach, beforeAll, expect, test } from "vitest"
import { codexSteps, codexWorld, gate } from "./Codex.ts"

const { c3, call, escalated, patch } = codexSteps
const long = gate({ text: "The parser is split." })

let codex, world, plans, orchard, shed, first, second, settings
const lastRequest = () => codex.model.requests.at(-1)
const sessions = () => world.json("sessions")

beforeAll(async () => {
  codex = await codexWorld({ topics: ["orchard", "shed"], more: "[tools.update_plan]\nenabled = true\n" })
  ;({ world, plans } = codex)
  ;[orchard, shed] = [world.topic("orchard"), world.topic("shed")]
  const other = world.folder("parser")
  const config = join(codex.home, "config.toml")
  appendFileSync(config, `\n[projects."${other}"]\ntrust_level = "trusted"\n`)
  const skill = "---\nname: fix-issue\ndescription: Fixes an issue\n---\nAlways write a failing test first."
  writeFileSync(join(world.folder("home/.codex/skills/fix-issue"), "SKILL.md"), skill)
  // These terminals open before c3 is installed, so nothing in them can start c3's MCP server.
  await world.run(["uninstall", "codex"])
  await world.restartDaemon()
  await codex.startServer()
  first = await codex.open()
  second = await codex.open("-C", other)
  await first.type(
    plans.on(
      "deploy the site",
      { ...escalated("touch deployed"), text: "I will deploy." },
      { text: "Deployed." },
    ),
  )
  await first.waitFor("Yes, proceed")
  await second.type(plans.on("split the parser", long.step))
  await long.reached()
  await world.run(["install", "codex"])
  settings = () => readFileSync(config, "utf8").split("[model_providers")[0]
})
afterEach(({ task }) => {
  if (task.result?.state === "fail") console.error(String(orchard), String(shed), world.log)
})
afterAll(() => world?.close())

test("both are listed, and attaching brings the open dialog and the running turn's end", async () => {
  const buttons = async () => (await orchard.ask("/attach", /./)).buttons.toSorted().join()
  await eventually(async () => (await buttons()) === "⚙️ parser,🔔 codex-project")
  orchard.tap("codex-project")
  const card = await orchard.waitForButton("✅ Allow")
  expect(card.text).toMatch(/touch deployed[^]*To test/)
  expect([card.text.includes("bash"), card.buttons.join()]).toEqual([
    false,
    expect.stringContaining("this turn"),
  ])
  await first.waitFor('# c3: Attached to "orchard"')
  orchard.tap("✅ Allow", { on: card })
  await orchard.waitFor("Deployed.")
  expect(codex.exists("deployed")).toBe(true)

  await shed.ask("/attach parser", /Attached/)
  await shed.ask("/last", /At the desk[^]*split the parser/)
  long.release()
  await shed.waitFor("The parser is split.")
  await second.waitFor('# c3: Attached to "shed"')
  await shed.ask(plans.on("and now?", { text: "Now the tests." }), "Now the tests.")
  // A line at the desk costs no request to the model.
  expect(codex.model.requests).toHaveLength(4)
  const { text } = await shed.ask("/last 3", /and now/)
  expect(text).toMatch(/split the parser[^]*The parser is split[^]*and now\?[^]*Now the tests/)
  expect(text).not.toMatch(/c3-message|# c3/)
})

test("the model and the mode change in the terminal, and not in the person's settings", async () => {
  const before = settings()
  await orchard.ask("/model gpt-5.5 high", /gpt-5\.5.*high/i)
  await first.waitFor(/gpt-5\.5 high/i)
  await orchard.ask("/model mock-model", /mock-model/)
  await orchard.ask("/mode plan", /plan/i)
  await first.waitFor("Plan mode")
  await orchard.ask("/mode auto", /auto|danger/i)
  await orchard.ask("/mode sandbox", /sandbox/i)
  // The terminal's own next turn keeps what chat chose.
  await first.type(
    plans.on("write unasked", call("exec_command", { cmd: "touch unasked" }), { text: "Written." }),
  )
  await first.waitFor("Written.")
  expect(codex.exists("unasked")).toBe(true)
  await orchard.ask("/mode ask", /ask/i)
  await first.waitFor(/write unasked[^]*Worked for/)
  await first.press("BTab")
  await first.waitFor("Plan mode")
  await eventually(async () => (await orchard.ask("/mode", /Plan/)).buttons.includes("✓ Plan"))
  await orchard.ask("/panel", /mock-model.*plan.*0% of context/)
  await orchard.ask("/mode ask", /ask/i)
  await askUntil(orchard, "/usage", /12% of the 5-hour[^]*34% of the weekly/)
  expect(settings()).toBe(before)
})

test("a skill and a review run from chat, an unknown word stays text, and the plan is a checklist", async () => {
  const work = gate({ text: "Issue fixed." })
  const plan = [
    { step: "Write a test", status: "completed" },
    { step: "Mend it", status: "in_progress" },
  ]
  const message = orchard.say(plans.on("/fix_issue 12", call("update_plan", { plan }), work.step))
  await work.reached()
  expect(lastRequest().transcript).toContain("Always write a failing test first.")
  await orchard.waitFor(/Write a test[^]*Mend it/)
  const review = orchard.say("/review mind the locks")
  plans.on("mind the locks", { text: "No faults found." })
  work.release()
  await orchard.waitFor("No faults found.")
  await orchard.until(() => message.reaction === "👍" && review.reaction === "👍")
  await first.waitFor("Code review finished")

  const endless = gate()
  plans.on("look forever", endless.step)
  orchard.say("/review look forever")
  await endless.reached()
  await orchard.ask("/stop", "Stopped")
  await orchard.ask(plans.on("/banana split", { text: "Just words." }), "Just words.")
  const full = await orchard.ask(plans.on("one more", { status: 400, error: CONTEXT_OVERFLOW }), /context/)
  expect(full.buttons.join()).toContain("Compact")
})

test("a plan is started by its button, and the patch that follows is undone", async () => {
  const trees = join(codex.project, "trees.txt")
  writeFileSync(trees, "apple\nelm\nfir")
  await orchard.ask("/mode plan", /plan/i)
  const proposal = { text: "<proposed_plan>\nSwap the elm.\n</proposed_plan>" }
  const plan = await orchard.waitForButton(/Start work/, {
    after: orchard.say(plans.on("plan the swap", proposal)),
  })
  const swap = patch("*** Update File: trees.txt\n@@\n-elm\n+elder\n*** Add File: gum.txt\n+gum")
  plans.on("Implement the plan.", swap, { text: "Swapped." })
  orchard.tap(/sandbox/, { on: plan })
  const answer = await orchard.waitForButton(/Undo/, { after: plan })
  expect([readFileSync(trees, "utf8"), codex.exists("gum.txt")]).toEqual(["apple\nelder\nfir\n", true])
  orchard.tap(/Undo/, { on: answer })
  await orchard.waitFor("Put 2 files back")
  expect([readFileSync(trees, "utf8"), codex.exists("gum.txt")]).toEqual(["apple\nelm\nfir", false])
})

test("a terminal with no turn yet takes a message, and its topic moves after a yes at the desk", async () => {
  await second.quit()
  await eventually(async () => (await sessions()).length === 1)
  const fresh = await codex.open("-C", world.folder("parser"))
  await eventually(async () => (await sessions()).length === 2)
  await shed.ask("/attach parser", /Attached/)
  await shed.ask(plans.on("first words", { text: "First answer." }), "First answer.")
  await fresh.waitFor("First answer.")

  const rival = await codex.open("-C", world.folder("parser"))
  await rival.type(plans.on("take it over", c3("attach", { name: "shed", steal: true }), { text: "Taken." }))
  await rival.waitFor("Move it to this one?")
  await rival.press("1")
  await rival.waitFor("Taken.")
  await shed.ask(plans.on("who is there?", { text: "The new one." }), "The new one.")
  await rival.waitFor("The new one.")
  expect(world.log).not.toMatch(/crashed|Cannot follow/)
})
