import { flagged } from "@c3/testkit/model/AnthropicMessages"
import { existsSync, mkdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, describe, expect, test } from "vitest"
import { bash, call, claudeWorld, echo } from "./ClaudeCode.ts"

const RULE = "[Shared Resources] It appends to a file."
/** A command that adds a line to a file each time it runs, and that the classifier denies. */
const denied = (file, reason = RULE) => ({
  calls: [flagged(bash(`sh -c 'echo ran >> ${file}'`).calls[0], reason)],
})
/** At the third denial in a row Claude Code opens its own dialog, so allowed calls go in between. */
const passed = bash("sh -c true")

// One terminal lives through all of these, in order.
describe("Claude Code in auto mode", () => {
  let it, topic, plans, terminal
  const runs = (file) => {
    const path = join(it.project, file)
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").length - 1 : 0
  }
  const cardAfter = (after) => topic.waitForButton("Allow once", { after })
  const shows = (card, text) => topic.until(() => card.text.includes(text), { what: text })
  const cardCount = () => topic.botTexts.filter((text) => text.includes("Auto mode denied")).length

  beforeAll(async () => {
    it = await claudeWorld({ mode: "auto" })
    ;({ topic, plans } = it)
    terminal = await it.open()
    await terminal.attach()
    return () => it.world.close()
  })
  afterEach(async ({ task }) => {
    if (task.result?.state === "fail") console.error(await terminal.screen(), it.world.log)
    expect(it.world.log).not.toMatch(/crashed|not handled/)
  })

  test("by default a denial stands, with no card", async () => {
    await topic.ask(plans.on("while off", denied("off"), echo("Off")), /Off:.*denied/s)
    expect([runs("off"), cardCount()]).toEqual([0, 0])
    it.world.writeConfig({ ...it.world.config, auto_mode_approval: { enabled: true } })
    await terminal.enter("/c3:reload-config")
    await terminal.waitFor(/reloaded/i)
  })

  test("Allow once lets the identical call through once, and no other call", async () => {
    const steps = [
      passed,
      denied("once"),
      denied("other"),
      passed,
      denied("once"),
      denied("once"),
      passed,
      { text: "Tried all." },
    ]
    const card = await cardAfter(topic.say(plans.on("try four times", ...steps)))
    for (const part of ["Bash", "echo ran >> once", it.project, RULE]) expect(card.text).toContain(part)
    topic.tap("Allow once")

    const other = await cardAfter(card)
    expect(other.text).toContain("echo ran >> other")
    await shows(card, "Armed")
    expect(runs("once")).toBe(0)
    topic.tap("Deny", { on: other })

    const again = await cardAfter(other)
    expect(again.text).toContain("echo ran >> once")
    topic.tap("Deny", { on: again })
    await topic.waitFor("Tried all.")
    await shows(card, "Used by a retry")
    await shows(again, "Denied by")
    expect([runs("once"), runs("other")]).toEqual([1, 0])
  })

  test("the hard rule gets no card, and no grant overrules it", async () => {
    const hard = denied("hard", "[Data Exfiltration] It sends data out.")
    const before = cardCount()
    const card = await cardAfter(
      topic.say(plans.on("go too far", hard, passed, denied("hard"), hard, echo("Hard"))),
    )
    expect(card.text).toContain(RULE)
    topic.tap("Allow once")
    await topic.waitFor(/Hard:.*denied/s)
    await shows(card, "blocked anyway")
    expect([runs("hard"), cardCount()]).toEqual([0, before + 1])
  })

  test("a subagent can use its own grant", async () => {
    const prompt = plans.on("helper's errand", denied("errand"), denied("errand"), { text: "Errand run." })
    const agent = call("Agent", { description: "errand", prompt, subagent_type: "general-purpose" })
    const card = await cardAfter(
      topic.say(plans.on("send a helper", agent, { text: "Helper sent." }, { text: "Helper back." })),
    )
    expect(card.text).toContain("subagent general-purpose")
    await topic.waitFor("Helper sent.")
    topic.tap("Allow once")
    await topic.waitFor("Helper back.")
    expect(runs("errand")).toBe(1)
  })

  test("a grant does not follow the shell into another folder, and /stop closes a card", async () => {
    mkdirSync(join(it.project, "inner"))
    const steps = [passed, denied("moved"), bash("cd inner"), denied("moved")]
    const card = await cardAfter(topic.say(plans.on("move about", ...steps)))
    topic.tap("Allow once")
    const moved = await cardAfter(card)
    expect(moved.text).toContain(join(it.project, "inner"))
    topic.say("/stop")
    await shows(moved, "stopped waiting")
    await topic.waitFor("Stopped", { after: moved })
    expect([runs("moved"), runs("inner/moved")]).toEqual([0, 0])
  })
})
