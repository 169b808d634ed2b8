import { openBrowser } from "@c3/testkit/Browser"
import { freeAddress, LINK } from "@c3/testkit/rigs/WebChat"
import { SpeechServer } from "@c3/testkit/speech/SpeechServer"
import { eventually } from "@c3/testkit/Waiting"
import { once } from "node:events"
import { writeFileSync } from "node:fs"
import { createServer } from "node:http"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { bash, c3Tool, claudeWorld } from "./ClaudeCode.ts"

const SPEECH_THEN_QUIET =
  'espeak-ng --stdout "Run the tests." | ffmpeg -v error -i - -af apad=pad_dur=30 -ar 48000 mic.wav'

test("on the go in a browser, with the real Claude Code", async () => {
  const speech = await SpeechServer.start()
  const it = await claudeWorld({ daemon: false })
  const { world, plans } = it
  onTestFinished(() => Promise.all([world.close(), speech.close()]))
  world.config.channels.web = { listen: await freeAddress() }
  world.writeConfig(world.config)
  writeFileSync(join(world.c3Home, "speech.env"), speech.keyFile("groq"))
  expect(await world.spawn("sh", ["-c", SPEECH_THEN_QUIET]).finished).toMatchObject({ code: 0 })
  const strangerSaw = []
  const stranger = createServer((request, response) => response.end(String(strangerSaw.push(request.url))))
  await once(stranger.listen(0, "127.0.0.1"), "listening")
  world.onClose(() => stranger.close().closeAllConnections())
  const elsewhere = `http://127.0.0.1:${stranger.address().port}`

  const [terminal, browser] = await Promise.all([
    it.open(),
    openBrowser(world, [
      "--use-fake-ui-for-media-stream",
      "--use-fake-device-for-media-stream",
      `--use-file-for-fake-audio-capture=${join(world.home, "mic.wav")}`,
    ]),
  ])
  await terminal.attach()
  plans.on("set to `web`", c3Tool("attach", { target: "web" }), { text: "Moved." })
  await terminal.enter("/c3:on-the-go")
  const [link] = LINK.exec((await world.dm.waitFor(LINK)).text)
  const { origin } = new URL(link)
  await terminal.waitFor("Moved.")
  expect(JSON.stringify(it.model.requests)).not.toContain(link.slice(-43))

  const context = await browser.newContext({ viewport: { width: 390, height: 800 } })
  const page = await context.newPage()
  const faults = []
  page.on("pageerror", (error) => faults.push(error))
  page.on("console", (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()))
  const button = (name) => page.getByRole("button", { name, exact: true })
  const from = (who, text) => page.getByRole("article", { name: who }).filter({ hasText: text })
  const say = async (text) => {
    await page.getByRole("textbox", { name: "Message" }).fill(text)
    await page.keyboard.press("Enter")
  }
  await page.goto(link)
  const enter = () => page.getByRole("main").getByRole("link", { name: "web", exact: true }).click()
  await page.getByRole("heading", { name: "Overview" }).waitFor()
  expect(page.url()).toBe(`${origin}/`)
  await enter()
  await page.getByRole("main").getByText("Ready · Claude Code").waitFor()

  // A command waits for the card.
  await say(plans.on("make the marker", bash("touch marker"), { text: "| File |\n|--|\n| `marker` |" }))
  await from("Card", "touch marker").waitFor()
  expect(it.exists("marker")).toBe(false)
  await button("✅ Allow").click()
  await page.getByRole("cell", { name: "marker" }).waitFor()
  await from("You", /make the marker.*Answered/).waitFor()
  await from("Card", "Allowed by operator").waitFor()
  expect(it.exists("marker")).toBe(true)

  // An agent's text stays text.
  const hostile = `<script>window.ran=1</script>\n\n<img src="${elsewhere}/a" onerror="window.ran=1"> ![pixel](${elsewhere}/b) [run](javascript:window.ran=1) Optional<str>`
  await say(plans.on("quote that page", { text: hostile }))
  const quoted = from("Agent", /<script>window.ran=1<\/script>[^]*Optional<str>/)
  await quoted.getByText("javascript:window.ran=1", { exact: true }).click()
  expect(await quoted.locator("img, script, [href^=javascript]").count()).toBe(0)
  expect(await page.evaluate("window.ran")).toBeUndefined()
  expect(strangerSaw).toEqual([])

  // Neither a used link nor a page on another port gets in.
  const other = await (await browser.newContext()).newPage()
  await other.goto(link)
  await other.getByText("That link has been used or has expired.").waitFor()
  await other.getByRole("button", { name: "Send me a link on Telegram" }).waitFor()
  await other.close()
  const foreign = await context.newPage()
  await foreign.goto(elsewhere)
  const refusal = foreign.waitForEvent("requestfailed")
  const read = (url) =>
    fetch(url, { credentials: "include" }).then(
      () => "read",
      () => "refused",
    )
  expect(await foreign.evaluate(read, `${origin}/api/messages?conversation=1`)).toBe("refused")
  await refusal
  await foreign.close()

  // A voice note, and then hands-free, where the answer is spoken.
  plans.on("[Transcribed voice]: Run the tests.", { text: "All twelve pass." })
  await button("Record a voice note").hover()
  await page.mouse.down()
  await page.getByText(/Recording 00:0[1-9]/).waitFor()
  await page.mouse.up()
  await from("Agent", "All twelve pass.").waitFor()
  expect(speech.calls[0].audio.bytes.length).toBeGreaterThan(2000)
  speech.transcript = () => "And the rest."
  plans.on("And the rest.", {
    text: "Those pass too, and nothing else has changed. ".repeat(3),
  })
  const spoken = page.waitForResponse("**/api/speech")
  await button("Hands-free").click()
  expect((await spoken).headers()["content-type"]).toMatch(/^audio\//)
  await button("Stop reading").waitFor()
  await button("Hands-free").click()
  await button("Stop reading").waitFor({ state: "detached" })
  expect(await page.getByRole("alert").textContent()).toBe("")
  expect(speech.violations).toEqual([])

  // What is typed offline outlives a reload and a crash of the broker, and arrives once.
  await page.evaluate("navigator.serviceWorker.ready")
  await context.setOffline(true)
  await say(plans.on("typed in a tunnel", { text: "Out of the tunnel." }))
  await from("You", "Waiting to be sent").waitFor()
  await page.reload()
  await from("You", /typed in a tunnel.*Waiting to be sent/).waitFor()
  await world.killDaemon()
  await context.setOffline(false)
  await from("Agent", "Out of the tunnel.").waitFor({ timeout: 60_000 })
  expect(it.timesTold("typed in a tunnel")).toBe(1)

  // An open page rides out a restart.
  await terminal.idle()
  expect(await world.run(["restart"])).toMatchObject({ code: 0 })
  await say(plans.on("still there?", { text: "Still here." }))
  await from("Agent", "Still here.").waitFor({ timeout: 60_000 })
  expect(await page.getByRole("article", { name: "You" }).count()).toBe(6)
  // Six answers, and what it said before the card.
  expect(await page.getByRole("article", { name: "Agent" }).count()).toBe(7)

  // A reply to a card denies it, and Stop ends the turn that goes on.
  await terminal.idle()
  let thinking = false
  const thinkOn = (_, hangUp) => ((thinking = true), once(hangUp, "abort").then(() => ({})))
  await say(plans.on("make another", bash("touch first"), thinkOn))
  await from("Card", "touch first").getByRole("button", { name: "Reply" }).click()
  await say("not that one")
  await from("Card", "Denied by operator: not that one").waitFor()
  await eventually(() => thinking)
  await button("Stop the agent").click()
  await page.getByRole("main").getByText("Ready · Claude Code").waitFor()
  expect(it.exists("first")).toBe(false)

  await terminal.idle()
  plans.on("set to `telegram`", c3Tool("attach", { target: "telegram" }), { text: "Back." })
  await terminal.enter("/c3:off-the-go")
  await page.getByRole("main").getByText("No agent", { exact: true }).waitFor()
  await eventually(() => it.topic.botTexts.filter((text) => text.includes("Attached")).length === 2)

  // The overview answers a Telegram topic's card, and then brings the terminal back.
  await terminal.idle()
  await page.getByRole("link", { name: /^Overview/ }).click()
  it.topic.say(plans.on("one from Telegram", bash("touch second"), { text: "Made it." }))
  const inTelegram = await it.topic.waitFor(/touch second/)
  await from("Card", /orchard.*Telegram.*touch second/s)
    .getByRole("button", { name: "✅ Allow", exact: true })
    .click()
  await it.topic.waitFor("Made it.")
  await eventually(() => inTelegram.text.includes("Allowed by operator"))
  expect(it.exists("second")).toBe(true)
  await button("Attach a terminal").click()
  await page
    .getByRole("dialog")
    .getByRole("button", { name: /^orchard/ })
    .click()
  await page.getByRole("main").getByText("Ready · Claude Code").waitFor()
  await page
    .getByTitle("Model and mode")
    .getByText(/asks first/i)
    .waitFor()
  expect(faults).toEqual([])
  expect(world.log).not.toContain("crashed")
})
