// Reading and steering a conversation in real Chromium.
import { Outbox } from "@c3/core/outbound/Outbox"
import { markdown, say as content } from "@c3/core/ports/Content"
import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { eventually } from "@c3/testkit/Waiting"
import { HistoryRepo } from "@c3/webchat/HistoryRepo"
import { Effect } from "effect"
import { copyFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { useBrowser, WIDTHS } from "./WebScreens.ts"

const start = useBrowser()

const CODE =
  'export const pageOf = (rows: Order[], limit = 50) => {\n  // One more than asked for shows whether there is a next page.\n  return { rows: rows.slice(0, limit), next: rows[limit]?.id ?? "end" }\n}'
const ANSWER = `# Pagination is in

\`GET /orders\` now takes a cursor. The change is in \`src/orders.ts:2\`, and [the guide](docs/guide.md) explains it.

## How it works

\`\`\`ts
${CODE}
\`\`\`

### Measured on 200,000 orders

| Request | Before | After | Why |
|---|--:|--:|---|
| First page | 1,840 ms | 12 ms | It no longer reads every row to count them before it answers. |
| Page 400 | 2,210 ms | 13 ms | The cursor uses the index, where an offset had to skip rows. |

## Try it

\`\`\`sh
curl "localhost:3000/orders?limit=2" | jq .next
\`\`\`

${Array.from({ length: 12 }, (_, at) => `- Check ${at + 1} passes.`).join("\n")}`

const topOf = async (locator) => (await locator.boundingBox()).y

test.each(WIDTHS)("on a %s, an answer reads well, and the header steers the agent", async (width) => {
  const permissions = ["clipboard-read", "clipboard-write"]
  const { page, broker, run, button, inspect, from, say, sideList } = await start(width, {
    context: { permissions },
  })
  repositoryAt(broker.project, { "src/orders.ts": `${CODE}\n`, "docs/guide.md": "Pass the cursor.\n" })
  const client = await run(broker.logIn)
  const made = await client.ask("/api/operations/overview/create", {
    folder: broker.project,
    name: "shop",
    purpose: "",
  })
  const route = made.json.conversation
  await page.getByRole("main").getByRole("link", { name: "shop", exact: true }).click()
  await say("Add pagination to /orders")
  await from("You", "Taken in").waitFor()
  const agent = broker.script.last
  const todos = ["Read the handler", "Add the cursor", "Measure it"].map((text, at) => ({
    text,
    state: ["done", "doing", "open"][at],
  }))
  await run(
    agent.report({
      _tag: "FactsChanged",
      facts: { model: { id: "small", label: "small" }, mode: "ask", contextPercent: 31, todos },
    }),
  )
  await page.getByText("31% context").waitFor()
  await page.getByRole("main").getByText("Add the cursor").first().waitFor()
  const checklist = await from("Notice", "Measure it").boundingBox()
  expect(checklist.height, "the checklist shows every line").toBeGreaterThan(80)
  await inspect("working")
  await run(agent.finish(ANSWER))

  // It opens at its start.
  const answer = from("Agent", "Pagination is in")
  await answer.locator(".hljs-keyword").first().waitFor()
  await button("Go to the newest message").waitFor()
  const below = (await topOf(answer)) - (await topOf(page.getByRole("region", { name: "Messages" })))
  expect(Math.round(below)).toBe(8)
  const sizes = await answer
    .getByRole("heading")
    .evaluateAll((all) => all.map((it) => getComputedStyle(it).fontSize))
  expect(new Set(sizes).size).toBe(3)
  await inspect("answer")

  await button("Copy", answer.locator(".code-block").first()).click()
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText()), { timeout: 20_000 }).toBe(CODE)
  expect((await answer.getByRole("cell", { name: /no longer reads/ }).boundingBox()).width).toBeGreaterThan(
    200,
  )

  // A path opens its file.
  expect(await answer.getByRole("link").allTextContents()).toEqual(["src/orders.ts:2", "the guide"])
  await answer.getByRole("link", { name: "the guide" }).click()
  await page.getByText("Pass the cursor.").waitFor()
  await page.goBack()

  // Each caption is with its file.
  const [picture, report] = [join(broker.root, "chart.png"), join(broker.root, "timings.csv")]
  copyFileSync("apps/web/src/chat/static/icon.png", picture)
  writeFileSync(report, "page,ms\n1,12\n")
  const media = [
    { kind: "photo", source: { path: picture }, caption: "The **new** icon" },
    { kind: "file", source: { path: report }, caption: "Every timing" },
  ]
  await run(broker.get(Outbox).post(route, { spans: [], media }, { priority: "answer" }))
  await page
    .getByRole("figure")
    .filter({ hasText: "The new icon" })
    .getByRole("img", { name: "chart.png" })
    .waitFor()
  await page
    .getByRole("figure")
    .filter({ hasText: "Every timing" })
    .getByRole("link", { name: /timings.csv/ })
    .waitFor()
  await say("/board")
  await from("c3", "shop").waitFor()
  await inspect("files-and-board")

  // The header changes the model and the mode, and stops a turn.
  const sheet = page.getByRole("dialog")
  await page.getByTitle("Model and mode").click()
  await button("large", sheet).click()
  await sheet.getByRole("button", { name: "large", pressed: true }).waitFor()
  await sheet
    .getByRole("group", { name: "Mode", exact: true })
    .getByRole("button", { name: /^plan/i })
    .click()
  await page.getByTitle("Model and mode").getByText(/plan/i).waitFor()
  expect(broker.script.last.mode).toBe("plan")
  await inspect("steering")
  await button("Close").click()
  await say("Now the invoices")
  await button("Stop the agent").click()
  await page.locator(".thread-top").getByText("Ready", { exact: true }).waitFor()

  // A name must be free. An archived conversation comes back with its next answer.
  await button("Rename or archive").click()
  await sheet.getByLabel("Name").fill("WEB")
  await button("Rename").click()
  await sheet.getByText("Another conversation is named WEB.").waitFor()
  await inspect("rename")
  await sheet.getByLabel("Name").fill("Orders API")
  await button("Rename").click()
  await page.getByRole("heading", { name: "Orders API", level: 1 }).waitFor()
  await button("Rename or archive").click()
  await button("Archive").click()
  await page.getByRole("heading", { name: "Overview" }).waitFor()
  await page.getByRole("main").getByText("Orders API").waitFor({ state: "detached" })
  const list = await sideList()
  await list.getByText("Archived (1)").waitFor()
  await run(broker.get(Outbox).post(route, content("Done."), { priority: "answer" }))
  await list
    .getByRole("link", { name: /Orders API/ })
    .getByRole("img", { name: "Unread" })
    .waitFor()
  expect(await page.title()).toBe("(1) c3")
  await list.getByRole("link", { name: /Orders API/ }).click()
  await expect.poll(() => page.title(), { timeout: 20_000 }).toBe("Orders API · c3")
})

test("a long history keeps the reader's place, through a cut in the network too", async () => {
  const { page, context, broker, run, button, from, open } = await start("phone")
  const { route } = await run(broker.terminalIn("long"))
  const add = (number) =>
    broker
      .get(HistoryRepo)
      .add(route, `key-${number}`, { author: "agent", spans: [markdown(`Message ${number}.`)] }, [])
  await run(
    Effect.forEach(
      Array.from({ length: 400 }, (_, at) => at),
      add,
    ),
  )
  await open(route)
  await from("Agent", "Message 399.").waitFor()
  const scroller = page.getByRole("region", { name: "Messages" })
  const scrollUntil = (by, text) =>
    eventually(
      async () => {
        await scroller.evaluate((it, distance) => it.scrollBy(0, distance), by)
        return (await from("Agent", text).count()) > 0
      },
      { timeoutMs: 120_000 },
    )
  await scrollUntil(-600, "Message 200.")
  expect(await page.getByRole("article").count()).toBeLessThanOrEqual(120)
  const read = from("Agent", "Message 230.")
  await read.evaluate((it) => it.scrollIntoView())
  const place = await topOf(read)

  await context.setOffline(true)
  await page.getByText("Reconnecting…").waitFor()
  await run(add(400))
  const reloaded = page.waitForResponse(/again=/)
  await context.setOffline(false)
  await (await reloaded).finished()
  await page.getByText("Reconnecting…").waitFor({ state: "detached" })
  expect(await topOf(read)).toBeCloseTo(place, -1)
  await scrollUntil(600, "Message 350.")
  await button("Go to the newest message").click()
  await from("Agent", "Message 400.").waitFor()
  await button("Go to the newest message").waitFor({ state: "detached" })
})
