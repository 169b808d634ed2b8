import { eventually } from "@c3/testkit/Waiting"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { codexWorld } from "./Codex.ts"

test.each(["/clear", "/new", "/quit"])(
  "after %s at a Codex terminal a message is held, and Continue here takes it to that conversation",
  async (line) => {
    const codex = await codexWorld()
    onTestFinished(() => codex.world.close())
    const { topic, plans, home, world, model } = codex
    // As by default, the server keeps a conversation open for a minute after its terminal has left.
    const settings = join(home, "config.toml")
    writeFileSync(settings, readFileSync(settings, "utf8").replace(/^thread_unload.*/m, ""))
    await codex.startServer()
    const desk = await codex.open()
    await desk.attach("orchard")
    await topic.ask(plans.on("the password is quince", { text: "Noted." }), "Noted.")
    await desk.idle()
    await desk.type(line)
    if (line === "/quit") await desk.exited()
    else {
      await desk.waitFor((screen) => !screen.includes(`› ${line}`))
      await desk.type(plans.on("something new", { text: "A new start." }))
      // The terminal drops an Enter while it is still opening the new conversation.
      await eventually(async () => {
        await desk.press("Enter")
        return (await desk.screen()).includes("A new start.")
      })
    }

    const message = topic.say(plans.on("what is the password?", { text: "It is quince." }))
    await topic.waitForButton("Continue here", { after: message })
    expect([
      (await world.json("sessions")).map(({ id }) => id).includes(`codex:${desk.thread}`),
      model.requests.some(({ said }) => said.includes("what is the")),
    ]).toEqual([false, false])
    topic.tap("Continue here")
    await topic.waitFor("It is quince.")
    expect(model.requests.findLast(({ tools }) => tools.length > 0).transcript).toContain(
      "the password is quince",
    )
    expect(topic.botTexts.join()).not.toContain("Resumed")
  },
)
