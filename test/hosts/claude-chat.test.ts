import { serverError } from "@c3/testkit/model/Script"
import { copiesOf } from "@c3/testkit/Posted"
import { eventually } from "@c3/testkit/Waiting"
import { once } from "node:events"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, describe, expect, test } from "vitest"
import { bash, call, claudeWorld, echo, editJsonFile } from "./ClaudeCode.ts"

// One terminal lives through all of these, in order.
describe("Claude Code with the mod", () => {
  let it, world, topic, plans, terminal
  const status = async () => (await topic.ask("/status", /orchard/)).text
  const cliStatus = async () => (await world.run(["status"])).stdout
  const cardFor = (text) => topic.waitForButton(/Allow|Skip/, { after: topic.say(text) })
  const closedAs = (card, outcome) => topic.until(() => card.text.includes(outcome), { what: outcome })
  const roundTrip = (cue) => topic.ask(plans.on(cue, { text: `Heard ${cue.length}.` }), /^Heard/)

  const endsWithoutError = async (answer) => {
    const screen = await terminal.waitFor(new RegExp(`${answer}.*· done`, "s"))
    expect(screen.split(answer)[1]).not.toMatch(/hook|error/i)
  }

  beforeAll(async () => {
    it = await claudeWorld()
    ;({ world, topic, plans } = it)
    const nag = `if [ -e nag ]; then rm nag; echo '{"decision":"block","reason":"Check your work"}'; fi`
    editJsonFile(
      it.settings,
      (all) => (all.hooks = { Stop: [{ hooks: [{ type: "command", command: nag }] }] }),
    )
    return () => world.close()
  })
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") console.error(await terminal.screen(), world.log)
    expect(world.log).not.toMatch(/crashed|not handled/)
  })

  test("a held message arrives on attach, and its answer needs no reply call", async () => {
    const message = topic.say("sent while away")
    // The result of attach previews the message, which is not yet its delivery.
    plans.on("sent while away\n</c3-message>", { text: "Got the **backlog**." })
    await topic.waitFor(/Held/)
    terminal = await it.open()
    await terminal.attach()
    await topic.waitFor("Got the backlog.")
    await topic.until(() => message.reaction === "👍")
    expect(it.timesTold("sent while away")).toBe(1)
    expect(await cliStatus()).toMatch(/mod, confirmed/)
  })

  test("a downloaded file is read without a prompt", async () => {
    const file_path = join(world.folder("c3/state/downloads"), "note.txt")
    writeFileSync(file_path, "pears")
    await topic.ask(plans.on("read the note", call("Read", { file_path }), echo("Note")), /Note:.*pears/s)
  })

  test("a message joins the running turn", async () => {
    topic.say(plans.on("start the job", bash("./hold free1")))
    await it.started("free1")
    const aside = topic.say(plans.on("also this", { text: "Did both." }))
    await terminal.waitFor(/also this|queued/i)
    expect(aside.reaction).toBeUndefined()
    it.release("free1")
    await topic.waitFor("Did both.")
    expect(it.model.requests.findLast(({ said }) => said.includes("also this")).results).toHaveLength(1)
  })

  test("Allow runs the command that the card shows in full", async () => {
    const command = "echo \"${HOME} $& ${tool_name}\" > allowed\necho '<b>two</b>' >> allowed"
    const card = await cardFor(
      plans.on("write a file", bash(command, { timeout: 9000 }), { text: "Written." }),
    )
    expect(card.text).toContain(`${command}\n\ntimeout: 9000`)
    await terminal.waitFor("Do you want to proceed?")
    topic.tap("Allow")
    await topic.waitFor("Written.")
    await closedAs(card, "Allowed by")
    expect(it.exists("allowed")).toBe(true)
  })

  test("Deny stops the command, and a reply to the card is feedback", async () => {
    const steps = [bash("touch denied"), bash("touch denied-too"), echo("Refused")]
    const first = await cardFor(plans.on("try twice", ...steps))
    topic.tap("Deny")
    topic.reply(await topic.waitForButton("Allow", { after: first }), "use the staging folder")
    await topic.waitFor(/Refused:.*use the staging folder/)
    expect([it.exists("denied"), it.exists("denied-too")]).toEqual([false, false])
  })

  test("Always grants what it says, and is not offered for the c3 CLI", async () => {
    const steps = [bash("git init one"), bash("git init one"), bash("c3 pair dm"), { text: "Repos made." }]
    const card = await cardFor(plans.on("make repos", ...steps))
    const [, rule] = card.text.match(/Always: Allow (Bash\(.*\)) in this project/)
    topic.tap("Always")
    const next = await topic.waitForButton("Allow", { after: card })
    expect(next.text).toContain("c3 pair dm")
    expect(next.buttons).toEqual(["✅ Allow", "❌ Deny"])
    topic.tap("Deny")
    await topic.waitFor("Repos made.")
    const saved = JSON.parse(readFileSync(join(it.project, ".claude/settings.local.json"), "utf8"))
    expect(saved.permissions.allow).toEqual([rule])
  })

  test("a tap after Allow at the desk does not look accepted", async () => {
    const card = await cardFor(plans.on("desk allows", bash("./hold desk"), { text: "Ran from the desk." }))
    const stale = card.wire
    await terminal.choose("Enter")
    topic.tap("Deny", { on: stale })
    await closedAs(card, "at the desk")
    it.release("desk")
    await topic.waitFor("Ran from the desk.")
    expect(card.text).not.toContain("Denied")
  })

  test("of two dialogs that queue up, only the one allowed at the desk closes", async () => {
    const calls = ["first", "second"].map((name) => {
      const file_path = join(world.folder(`outside-${name}`), "file.txt")
      writeFileSync(file_path, `the ${name} text`)
      return { name: "Read", input: { file_path } }
    })
    topic.say(plans.on("read two", { calls }, echo("Read")))
    const cards = {
      first: await topic.waitFor(/Permission.*outside-first/s),
      second: await topic.waitFor(/Permission.*outside-second/s),
    }
    await eventually(async () => {
      await terminal.press("Enter")
      return topic.until(() => cards.first.buttons.length + cards.second.buttons.length < 6, {
        timeoutMs: 3000,
      })
    })
    const [closed, waiting] = Object.values(cards).sort((a, b) => a.buttons.length - b.buttons.length)
    expect(closed.text).toContain("Allowed at the desk")
    topic.tap("Deny", { on: waiting })
    await topic.waitFor(/^Read:.*denied this from chat/s)
    await closedAs(waiting, "Denied by")
  })

  test("identical calls each get a card and a verdict of their own", async () => {
    const same = bash("touch twice").calls[0]
    const first = await cardFor(plans.on("do it twice", { calls: [same, same] }, echo("Twice")))
    topic.tap("Allow")
    topic.tap("Deny", { on: await topic.waitForButton("Allow", { after: first }) })
    await topic.waitFor(/^Twice:.*denied this from chat/s)
  })

  test("an answer that another Stop hook draws out is posted too", async () => {
    writeFileSync(join(it.project, "nag"), "")
    await topic.ask(plans.on("be thorough", { text: "Draft." }, { text: "Checked." }), "Checked.")
    expect(topic.botTexts.join("\n")).toMatch(/Draft\.\s+Checked\./)
    // Claude Code shows a notice for this hook, which a later test would take for c3's.
    await terminal.waitFor("stop hook problem")
    await eventually(async () => !(await terminal.screen()).includes("stop hook problem"))
  })

  test("Esc on the dialog closes the card as denied", async () => {
    const card = await cardFor(plans.on("desk denies", bash("touch desk-denied")))
    await terminal.choose("Escape")
    await closedAs(card, "Denied at the desk")
    await topic.waitFor("Stopped", { after: card })
  })

  test("questions are answered by tap and by typing", async () => {
    const options = ["Apple", "Pear"].map((label) => ({ label, description: "A tree" }))
    const questions = ["Which tree?", "Which next?"].map((question) => ({
      question,
      header: "Tree",
      options,
      multiSelect: false,
    }))
    const card = await cardFor(plans.on("ask me", call("AskUserQuestion", { questions }), echo("Chosen")))
    topic.tap("Pear")
    await closedAs(card, "Which next?")
    topic.reply(card, "a quince")
    await topic.waitFor(/Chosen:.*Pear.*a quince/s)
  })

  test("a plan is shown and approved", async () => {
    const writePlan = ({ transcript }) =>
      call("Write", { file_path: transcript.match(/\/\S+\/plans\/\S+\.md/)[0], content: "Prune the pears." })
    const steps = [call("EnterPlanMode"), writePlan, call("ExitPlanMode"), echo("Plan result")]
    const card = await topic.waitForButton(/Start work/, {
      after: topic.say(plans.on("make a plan", ...steps)),
    })
    expect(card.text).toMatch(/Plan\n\nPrune the pears\./)
    await topic.ask("/mode auto", /waiting for an answer/)
    topic.tap("✅ Start work", { on: card })
    await topic.waitFor(/Plan result:.*approved/s)
    await terminal.waitFor("manual mode on")
  })

  test("a subagent's prompt becomes a card, and the turn that its end starts is posted", async () => {
    const prompt = plans.on("helper's errand", bash("touch by-helper"), { text: "Errand run." })
    const agent = call("Agent", { description: "errand", prompt, subagent_type: "general-purpose" })
    const card = await cardFor(
      plans.on("send a helper", agent, { text: "Helper sent." }, { text: "Helper back." }),
    )
    expect(card.text).toContain("subagent general-purpose")
    await topic.waitFor("Helper sent.")
    topic.tap("Allow")
    await topic.waitFor("Helper back.")
    expect(it.exists("by-helper")).toBe(true)
  })

  test("a card, and a push queued behind it, survive a SIGKILL of the broker", async () => {
    const card = await cardFor(plans.on("survive", bash("touch survived")))
    topic.say(plans.on("queued behind", { text: "Both survived." }))
    await terminal.waitFor(/queued behind/i)
    await world.killDaemon()
    topic.tap("Allow", { on: card })
    await topic.waitFor("Both survived.")
    await closedAs(card, "Allowed by")
    await roundTrip("still there?")
    expect(it.exists("survived")).toBe(true)
    expect(it.timesTold("queued behind")).toBe(1)
    expect(copiesOf(topic, "touch survived")).toBe(1)
  })

  test("an answer given while no broker can start is posted later, and the terminal shows no error", async () => {
    topic.say(plans.on("outage", bash("./hold free2"), bash("pwd"), { text: "Finished in the dark." }))
    await it.started("free2")
    world.writeConfig("{ broken")
    await world.killDaemon()
    it.release("free2")
    await endsWithoutError("Finished in the dark.")
    world.writeConfig(world.config)
    await world.run(["start"])
    await topic.waitFor("Finished in the dark.")
    await roundTrip("back again?")
    expect(copiesOf(topic, "Finished in the dark.")).toBe(1)
  })

  test("a hung broker brings no error either", async () => {
    topic.say(plans.on("freeze up", bash("./hold free3"), { text: "Finished meanwhile." }))
    await it.started("free3")
    const pid = world.daemonPid
    process.kill(pid, "SIGSTOP")
    try {
      it.release("free3")
      await endsWithoutError("Finished meanwhile.")
    } finally {
      process.kill(pid, "SIGCONT")
    }
    await topic.waitFor("Finished meanwhile.")
  })

  test("after a freeze each message gets its own answer, and the desk's stays private", async () => {
    const first = topic.say(plans.on("slow one", bash("./hold free4"), { text: "First of two." }))
    await it.started("free4")
    await topic.until(() => first.reaction === "👀")
    const pid = world.daemonPid
    process.kill(pid, "SIGSTOP")
    let second
    try {
      it.release("free4")
      await terminal.waitFor("First of two.")
      await terminal.idle()
      second = topic.say(plans.on("second one", bash("pwd"), { text: "Second of two." }))
      await terminal.enter(
        plans.on("a secret job", { ...bash("./hold free5"), text: "Secret start." }, { text: "Secret end." }),
      )
      await it.started("free5")
      it.release("free5")
      await terminal.waitFor("Secret end.")
      await terminal.idle()
    } finally {
      process.kill(pid, "SIGCONT")
    }
    await topic.waitFor("Second of two.")
    await topic.until(() => first.reaction === "👍" && second.reaction === "👍")
    await roundTrip("all thawed?")
    expect(copiesOf(topic, "First of two.")).toBe(1)
    expect(topic.botTexts.join()).not.toContain("Secret")
  })

  test("/status says that the API is being retried", async () => {
    const end = plans.outage(serverError)
    const message = topic.say(plans.on("through an outage", { text: "Got through." }))
    try {
      await eventually(async () => /retrying.*API has failed/i.test(await status()))
    } finally {
      end()
    }
    await topic.waitFor("Got through.", { after: message, timeoutMs: 60_000 })
    expect(await status()).not.toMatch(/retrying/i)
  })

  test("/stop ends the turn's commands", async () => {
    const steps = [bash("./hold free6", { run_in_background: true }), bash("./hold free7")]
    topic.say(plans.on("deploy it", ...steps))
    await Promise.all([it.started("free6"), it.started("free7")])
    expect((await topic.ask("/stop", "⏹ Stopped.")).text).not.toContain("Still running")
    await eventually(() => !it.isHeld("free6") && !it.isHeld("free7"), { what: "the commands to end" })
    await terminal.idle()
  })

  test("an API error is posted", async () => {
    const failures = Array.from({ length: 9 }, () => ({ status: 400, error: "the well is dry" }))
    await topic.ask(plans.on("fail now", ...failures), /error.*the well is dry/s)
    plans.on("fail now")
  })

  const stall = (cue) => {
    let reached = false
    const step = async (_, hangUp) => {
      reached = true
      await once(hangUp, "abort")
      return {}
    }
    const message = topic.say(plans.on(cue, step))
    return eventually(() => reached && message.reaction && message)
  }

  test("/stop, /compact and /new act on the session, which stays attached", async () => {
    const stalled = await stall("think for ever")
    topic.say("/stop")
    await topic.waitFor("⏹ Stopped.", { after: stalled })

    await terminal.idle()
    topic.say("/compact")
    await terminal.waitFor(/Compacted/)
    await roundTrip("after compacting")
    expect(it.timesTold("sent while away")).toBe(0)

    const before = terminal.conversation()
    topic.say("/new")
    await eventually(() => terminal.conversation() !== before)
    await roundTrip("after clearing")
    expect(it.timesTold("after compacting")).toBe(0)
  })

  test("after Esc the inbox takes over, until someone types", async () => {
    const stalled = await stall("think once more")
    await terminal.press("Escape")
    await topic.waitFor("⏹ Stopped.", { after: stalled })
    await roundTrip("after escape")
    expect(await cliStatus()).toMatch(/inbox, confirmed/)

    await terminal.press("C-u")
    await terminal.enter(plans.on("typed at the desk", { text: "For the desk only." }))
    await terminal.waitFor("For the desk only.")
    await roundTrip("after typing")
    expect(await cliStatus()).toMatch(/mod, confirmed/)
    expect(topic.botTexts.join()).not.toContain("For the desk only.")
  })

  test("commands that need no model do not call it", async () => {
    const requests = it.model.requests.length
    const last = topic.messages.at(-1)
    await terminal.enter("/c3:ping")
    await topic.waitFor(/Claude Code/, { after: last })
    await terminal.enter("/c3:topics")
    await terminal.waitFor(/❯ \/c3:topics[^❯]*orchard/)
    expect(it.model.requests).toHaveLength(requests)
  })

  test("only a resumed conversation returns to the topic, and never under -p", async () => {
    const conversation = terminal.conversation()
    await terminal.close()
    const message = topic.say(plans.on("while closed", { text: "Resumed and read." }))
    await topic.waitFor(/Held/, { after: message })

    const printed = await it.run("-p", "--resume", conversation, plans.on("headless", { text: "Printed." }))
    expect(printed.stdout).toContain("Printed.")
    expect(message.reaction).toBeUndefined()

    terminal = await it.open("--resume", conversation)
    await topic.waitFor("Resumed and read.")
    await terminal.close()

    terminal = await it.open()
    await terminal.enter(plans.on("a fresh start", { text: "Fresh." }))
    await terminal.waitFor("Fresh.")
    await topic.ask(plans.on("for the old one", { text: "Switched and read." }), /Held/)
    await terminal.enter(`/resume ${conversation}`)
    await topic.waitFor("Switched and read.")
    await terminal.close()
  })

  test("an answer is posted though Claude Code exits before a broker is back", async () => {
    terminal = await it.open()
    await terminal.attach()
    const message = topic.say(plans.on("last words", bash("./hold free8"), { text: "Said before leaving." }))
    await it.started("free8")
    await world.run(["stop"])
    it.release("free8")
    await terminal.waitFor("Said before leaving.")
    await terminal.idle()
    await terminal.close()
    await world.run(["start"])
    await topic.waitFor("Said before leaving.")
    await topic.until(() => message.reaction === "👍")
    expect(topic.botTexts.join()).not.toContain("ended before it answered")
  })

  test("with c3 gone from the disk, Claude Code works and shows no error", async () => {
    const file = join(it.plugin, ".mcp.json")
    writeFileSync(file, readFileSync(file, "utf8").replace("bin/c3.cjs", "bin/gone.cjs"))
    terminal = await it.open()
    await terminal.enter(plans.on("work alone", bash("touch alone"), { text: "Worked alone." }))
    await terminal.choose("Enter")
    expect(await terminal.waitFor("Worked alone.")).not.toMatch(/error|failed/i)
  })
})
