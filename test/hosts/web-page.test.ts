// The chat page in real Chromium. The page's clock is paused, so no test depends on how fast a tap follows.
import { openBrowser } from "@c3/testkit/Browser"
import { McpHost } from "@c3/testkit/McpHost"
import { freeAddress, LINK, WebClient } from "@c3/testkit/rigs/WebChat"
import { Sandbox } from "@c3/testkit/Sandbox"
import { SAMPLE_FILE } from "@c3/testkit/speech/Sample"
import { SpeechServer } from "@c3/testkit/speech/SpeechServer"
import { eventually } from "@c3/testkit/Waiting"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterAll, beforeAll, expect, test } from "vitest"

const box = new Sandbox()
let page
let host
let speech
const taps = []
const newLink = async () => LINK.exec((await box.run(["web", "link", "--print"])).stdout)[0]

beforeAll(async () => {
  box.writeConfig({ schema_version: 1, channels: { web: { listen: await freeAddress() } } })
  speech = await SpeechServer.start()
  writeFileSync(join(box.c3Home, "speech.env"), speech.keyFile("openai"))
  await box.startDaemon()
  host = await McpHost.start(box)
  await host.text("attach", { target: "web" })
  const browser = await openBrowser(box)
  page = await browser.newPage({ viewport: { width: 390, height: 700 } })
  page.on("request", (request) => request.url().endsWith("/api/taps") && taps.push(request.postDataJSON()))
  await page.clock.install()
  await page.goto(await newLink())
  await page.getByRole("main").getByRole("link", { name: "web", exact: true }).click()
  await page.getByRole("textbox", { name: "Message" }).waitFor()
  await page.clock.pauseAt(Date.now() + 10_000)
})
afterAll(() => Promise.all([box.close(), speech.close()]))

const card = (text) => page.getByRole("article", { name: "Card" }).filter({ hasText: text })
const yes = (text) => card(text).getByRole("button", { name: "Yes" })
const question = (text) => ({ question: text, options: ["Yes", "No"] })

/** A finger does not wait for a button to be ready, as Playwright's own click does. */
const tap = async (button) => {
  const { x, y, width, height } = await button.boundingBox()
  await page.mouse.click(x + width / 2, y + height / 2)
}

/** A tap that was taken has made its request by the time a later request is answered. */
const tapsSoFar = async () => {
  await page.evaluate(() => fetch("/icon.svg").then(() => undefined))
  return taps.splice(0).length
}

test("a button ignores taps when it has just appeared or moved", async () => {
  const first = host.text("ask", question("Deploy?"))
  await yes("Deploy?").waitFor()
  const second = host.text("ask", question("Publish?"))
  await yes("Publish?").waitFor()
  await tap(yes("Publish?"))
  expect(await tapsSoFar()).toBe(0)

  await page.clock.runFor(1100)
  await tap(yes("Publish?"))
  expect(await second).toContain("Yes")
  // The answered card loses its buttons, and the other one slides towards the finger.
  await yes("Publish?").waitFor({ state: "detached" })
  await page.clock.runFor(500)
  await tap(yes("Deploy?"))
  expect(await tapsSoFar()).toBe(1)

  await page.clock.runFor(1100)
  await tap(card("Deploy?").getByRole("button", { name: "No", exact: true }))
  expect(await first).toContain("No")
  expect(await tapsSoFar()).toBe(1)
})

test("a button ignores taps when it has just changed", async () => {
  const answer = host.text("ask", { ...question("Which ones?"), multi: true })
  const done = card("Which ones?").getByRole("button", { name: "Done" })
  await done.waitFor()
  await page.clock.runFor(1100)
  const label = await yes("Which ones?").textContent()
  await tap(yes("Which ones?"))
  await eventually(async () => (await yes("Which ones?").textContent()) !== label)
  await page.clock.runFor(500)
  await tap(yes("Which ones?"))
  await page.clock.runFor(1100)
  await tap(done)
  expect(await answer).toContain('["Yes"]')
})

test("a quote is folded until it is tapped, and is not read aloud", async () => {
  speech.transcript = () => "Run the tests, and then some more of them. ".repeat(20)
  const web = new WebClient(new URL(page.url()).origin)
  await web.logIn(await newLink())
  const conversation = (await box.json("status")).routes.find(({ name }) => name === "web").id
  await web.send({ conversation, text: "", seconds: 1 }, [new File([readFileSync(SAMPLE_FILE)], "note.ogg")])
  const quote = page.locator("blockquote", { hasText: "some more" })
  const folded = (await quote.boundingBox()).height
  await quote.click()
  expect((await quote.boundingBox()).height).toBeGreaterThan(folded * 3)
  const { id } = (await web.history(conversation)).find(({ text }) => text.includes("some more"))
  expect((await web.ask("/api/speech", { message: id })).status).toBe(200)
  expect(speech.calls.at(-1).spoken).toMatch(/^\W*Held: \d+ messages? waiting for a session\.$/)
})

test("the page shows what the agent meant", async () => {
  const text =
    "**注意：**先 C:\\app\\.cache\\_tmp \uE200cite\uE202turn0\uE201\n\n```\n\u001B[31mFAIL\u001B[0m\n```\n\n2. a\n5. b"
  await host.text("reply", { text })
  const shown = page.getByRole("article", { name: "Agent" }).filter({ hasText: "FAIL" })
  expect(await shown.locator("p").textContent()).toBe("注意：先 C:\\app\\.cache\\_tmp")
  expect(await shown.locator("strong").textContent()).toBe("注意：")
  expect(await shown.locator("pre").textContent()).toBe("FAIL\n")
  expect(await shown.locator("li").last().getAttribute("value")).toBe("5")
})

test("a reply to a file brings the file", async () => {
  const path = join(box.folder("project"), "report.txt")
  writeFileSync(path, "All green")
  await host.text("reply", { media: [{ kind: "file", path }] })
  await page
    .getByRole("article")
    .filter({ hasText: "report.txt" })
    .getByRole("button", { name: "Reply" })
    .click()
  await page.getByRole("textbox", { name: "Message" }).fill("sum this up")
  await page.keyboard.press("Enter")
  const frame = await eventually(async () => /sum this up[^]*/.exec(await host.text("fetch_queue"))?.[0])
  expect(readFileSync(/ path="([^"]+)"/.exec(frame)?.[1], "utf8")).toBe("All green")
})

test("a very long answer is folded, and is shown whole on request", async () => {
  await page.clock.resume()
  await host.text("reply", { text: `${"Some **bold** words.\n\n".repeat(2500)}*The very end*` })
  const unfold = page.getByRole("button", { name: /^Show all 55.014 characters/ })
  await unfold.waitFor()
  expect(await page.locator("strong", { hasText: "bold" }).count()).toBeLessThan(600)
  await unfold.click()
  await page.locator("em", { hasText: "The very end" }).waitFor()
})
