import { copiesOf, posted } from "@c3/testkit/Posted"
import { eventually } from "@c3/testkit/Waiting"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, expect, test } from "vitest"
import { codexSteps, codexWorld, gate } from "./Codex.ts"

const { call, escalated, patch } = codexSteps
const echo =
  (label) =>
  ({ results }) => ({ text: `${label}: ${results.map(({ text }) => text).join(" ")}` })

/** An MCP server with one tool, which Codex asks about. */
const OTHER_SERVER = `require("readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method } = JSON.parse(line)
  const result = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "shed", version: "1" } },
    "tools/list": { tools: [{ name: "dig", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: "dug" }] },
  }[method]
  const answer = result ? { result } : { error: { code: -32601, message: "unknown" } }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }))
})`

// One terminal serves the whole story, in order.
let codex, world, topic, plans, desk, server

beforeAll(async () => {
  codex = await codexWorld({
    more: `[mcp_servers.shed]\ncommand = "node"\nargs = ["-e", '''${OTHER_SERVER}''']\n`,
  })
  ;({ world, topic, plans } = codex)
  server = await codex.startServer()
  desk = await codex.open()
  await desk.attach("orchard")
})
afterAll(() => world?.close())

const closed = (card, outcome) => topic.until(() => card.text.includes(outcome) && card.buttons.length === 0)
const cardFor = (cue, ...steps) => topic.waitForButton("Allow", { after: topic.say(plans.on(cue, ...steps)) })

test("a patch's card shows the patch, and outlives a SIGKILL of the broker", async () => {
  const card = await cardFor("add a note", patch("*** Add File: note.txt\n+pears\n+plums"), {
    text: "Noted.",
  })
  expect(card.text).toMatch(/(?<!\/)note\.txt.*new file[^]*\+pears\n\+plums/)
  await topic.ask("/mirror", "Mirror is off")
  await world.killDaemon("SIGKILL")
  topic.tap("Allow")
  await closed(card, "Allowed by")
  await topic.waitFor("Noted.")
  expect(copiesOf(topic, "note.txt")).toBe(1)
  expect(readFileSync(join(codex.project, "note.txt"), "utf8")).toBe("pears\nplums\n")
})

test("an MCP tool's card shows its arguments, and a question gets its answer", async () => {
  const options = ["Medlar", "Damson"].map((label) => ({ label, description: "A tree" }))
  const questions = [{ id: "tree", header: "Tree", question: "Which tree?", options }]
  const steps = [
    call("mcp__shed.dig", { depth: 3 }),
    call("request_user_input", { questions }),
    echo("Chosen"),
  ]
  const card = await cardFor("dig a hole", ...steps)
  expect(card.text).toMatch(/shed: dig.*"depth": 3/s)
  topic.tap("Allow")
  await topic.waitForButton("Damson")
  expect(codex.model.requests.at(-1).results[0].text).toContain("dug")
  topic.tap("Damson")
  await topic.waitFor(/Chosen.*Damson/s)
})

test("a denial's reason reaches the model, and Always spares the next card", async () => {
  const denied = await cardFor("make a mess", escalated("touch mess"))
  topic.reply(denied, plans.on("not in here", { text: "Understood." }))
  await topic.waitFor("Understood.")
  expect(codex.exists("mess")).toBe(false)

  const card = await cardFor("make it twice", escalated("touch twice"), escalated("touch twice again"), {
    text: "Made twice.",
  })
  expect(card.text).toContain("Always: Every command that starts with touch twice")
  topic.tap("Always")
  await topic.waitFor("Made twice.")
  expect(codex.exists("again")).toBe(true)

  const exact = escalated("echo $HOME >> homes")
  const other = await cardFor("log it twice", exact, exact, { text: "Logged twice." })
  expect(other.text).toContain("This exact command")
  topic.tap("Always", { on: other })
  await topic.waitFor("Logged twice.")
  expect(readFileSync(join(codex.project, "homes"), "utf8")).toBe(`${world.home}\n`.repeat(2))
})

test("a message joins the running turn when a tool ends", async () => {
  // The model keeps at work, so the turn ends only once the message has joined it.
  const work = Array.from({ length: 500 }, () => call("exec_command", { cmd: "true" }))
  const card = await cardFor("start digging", escalated("touch hole"), ...work)
  const aside = topic.say(plans.on("deeper please", { text: "Dug deeper." }))
  await codex.queued(desk, 1)
  topic.tap("Allow", { on: card })
  await topic.waitFor(posted("Dug deeper."))
  plans.on("start digging")
  expect(topic.botTexts.join()).not.toContain("Nothing was planned")
  await topic.until(() => aside.reaction === "👍")
  expect(codex.timesTold("deeper please")).toBe(1)
})

test("what Codex takes in and answers while the broker is down is posted once, and not sent again", async () => {
  const long = gate({ text: "First answer." })
  topic.say(plans.on("first errand", long.step))
  await long.reached()
  const second = topic.say(plans.on("second errand", { text: "Second answer." }))
  await codex.queued(desk, 1)
  // Frozen, the broker can neither act nor be replaced by the adapter.
  process.kill(world.daemonPid, "SIGSTOP")
  long.release()
  await desk.waitFor("Second answer.")
  await world.killDaemon("SIGKILL")
  await topic.until(() => second.reaction === "👍")
  await topic.ask(plans.on("third errand", { text: "Third answer." }), "Third answer.")
  expect(topic.botTexts.filter((text) => /^\w+ answer\.$/.test(text))).toEqual([
    "First answer.",
    "Second answer.",
    "Third answer.",
  ])
  expect(codex.timesTold("second errand")).toBe(1)
})

test("/stop closes the card, and the next message gets past the stopped queue", async () => {
  const card = await cardFor("try something", escalated("touch never"))
  await topic.ask("/compact", "middle of a turn")
  await topic.ask("/stop", "Stopped")
  await closed(card, "stopped waiting")
  await topic.ask(plans.on("now fail", { status: 400, error: "No such model" }), /error.*No such model/s)
  await topic.ask("/new", "Type /new there")
  await topic.ask("/compact", "Compacting")
  await desk.waitFor(/compacted/i)
})

test("a subagent's approval reaches the parent's topic", async () => {
  plans.on("helper's job", escalated("touch by-helper"), { text: "Helper done." })
  const spawn = ({ tools }) =>
    call(
      tools.find((name) => name.endsWith("spawn_agent")),
      { message: "helper's job" },
    )
  const card = await cardFor("delegate it", spawn, { text: "Delegated." })
  await topic.waitFor("Delegated.")
  expect(card.text).toMatch(/\(.+\).*touch by-helper/s)
  topic.tap("Allow")
  await eventually(() => codex.exists("by-helper"))
})

test("the topic comes back after the shared server is killed", async () => {
  await server.kill("SIGKILL")
  await eventually(async () => (await world.json("sessions")).length === 0)
  const after = topic.say(plans.on("still there", { text: "Back on a new server." }))
  await topic.waitFor("Held", { after })
  await codex.startServer()
  await topic.waitFor("Back on a new server.")
  expect(world.log).not.toMatch(/crashed|not handled/)
  // The first client to greet a server gives it the name that the model's vendor sees.
  expect([...codex.originators]).toEqual(["codex-tui"])
})
