import { LINK, WebClient } from "@c3/testkit/rigs/WebChat"
import { LAUNCHER, Sandbox } from "@c3/testkit/Sandbox"
import { openTerminal } from "@c3/testkit/Terminal"
import { eventually } from "@c3/testkit/Waiting"
import { readdirSync } from "node:fs"
import { expect, onTestFinished, test } from "vitest"

test("a newcomer tries the web demo, then gets a login link with one key", async () => {
  const box = new Sandbox()
  onTestFinished(() => box.close())
  const demo = box.start(["demo", "--web"])
  const [link] = await demo.waitFor(LINK)
  const web = new WebClient(new URL(link).origin)
  await web.logIn(link)
  const conversation = 2
  const shown = (text) =>
    eventually(async () => (await web.history(conversation)).find((it) => it.text.includes(text)))
  await web.send({ conversation, text: "Are the tests passing?" })
  const card = await shown("Permission")
  await web.ask("/api/taps", { key: "first-tap", message: card.id, data: card.buttons[0][0].data })
  await shown("Thanks.")
  await demo.kill("SIGINT")
  expect([...readdirSync(box.env.TMPDIR), ...readdirSync(box.c3Home)]).toEqual([])

  const terminal = await openTerminal({
    command: [process.execPath, LAUNCHER, "up"],
    cwd: box.home,
    env: box.env,
  })
  box.onClose(() => terminal.close())
  await terminal.waitFor("In the browser now")
  await terminal.press("Enter")
  await terminal.waitFor("Start c3 at login")
  await terminal.press("n")
  await terminal.waitFor("Set up voice notes?")
  await terminal.press("n")
  const [own] = LINK.exec(await terminal.waitFor(/#login=[^]*keep it to yourself/))
  expect((await new WebClient(new URL(own).origin).logIn(own)).status).toBe(200)
})
