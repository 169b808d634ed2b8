// Measures the web chat in Chromium: frame times through a history of 20,000 messages and a diff of 5,000 lines,
// and opening a 1 MB answer.
// After a build, run: npx vite-node test/bench/web.ts
import { openBrowser } from "@c3/testkit/Browser"
import { McpHost } from "@c3/testkit/McpHost"
import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { freeAddress, LINK } from "@c3/testkit/rigs/WebChat"
import { openPage, SCREENS } from "@c3/testkit/rigs/WebPage"
import { Sandbox } from "@c3/testkit/Sandbox"
import Database from "better-sqlite3"
import { join } from "node:path"

const MESSAGES = 20_000
const FRAMES = 600
/** A brisk flick: 3,600 pixels a second. */
const PIXELS_PER_FRAME = 60

const answer = (number) =>
  `Step ${number} is **done**, and \`npm test\` passes.\n\n- It reads \`src/orders.ts\` once.\n- It keeps the order.` +
  (number % 10 === 1
    ? `\n\n\`\`\`ts\n${"const total = rows.reduce((sum, it) => sum + it.price, 0)\n".repeat(8)}\`\`\``
    : "")

const source = (word) =>
  Array.from(
    { length: 2500 },
    (_, at) => `  const item${at} = await ${word}("orchard/${at}", { retries: ${at % 7} })\n`,
  ).join("")

const box = new Sandbox()
const store = (route, bodies) => {
  const database = new Database(join(box.c3Home, "state/c3.db"))
  const insert = database.prepare("insert into web_messages (route, key, body, at) values (?, ?, ?, ?)")
  database.transaction(() => {
    for (const [author, text] of bodies)
      insert.run(
        route,
        crypto.randomUUID(),
        JSON.stringify({ author, spans: [{ style: "markdown", text }] }),
        Date.now(),
      )
  })()
  database.close()
}

/** Runs in the page. */
const scroll = async ([frames, step]) => {
  const scroller = document.querySelector(".rv-scroll, .scroller")
  const times = []
  for (let last = await new Promise(requestAnimationFrame); times.length < frames;) {
    scroller.scrollBy(0, step)
    const now = await new Promise(requestAnimationFrame)
    times.push(now - last)
    last = now
  }
  return times.toSorted((left, right) => left - right)
}

try {
  box.writeConfig({ schema_version: 1, channels: { web: { listen: await freeAddress() } } })
  await box.startDaemon()
  const route = (await box.json("status")).routes.find(({ name }) => name === "web").id
  store(
    route,
    Array.from({ length: MESSAGES }, (_, at) =>
      at % 2 ? ["agent", answer(at)] : ["you", `Do step ${at + 1}`],
    ),
  )
  const [link] = LINK.exec((await box.run(["web", "link", "--print"])).stdout)
  const { page, context, origin } = await openPage(await openBrowser(box), link, SCREENS.phone)
  await page.goto(`${origin}/#/chat/${route}`)
  await page.getByText(`Step ${MESSAGES - 1} is`).waitFor()

  const tools = await context.newCDPSession(page)
  await tools.send("Performance.enable", { timeDomain: "threadTicks" })
  const cpuMs = async () =>
    (await tools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value *
    1000
  const atMessage = async () => `message ${await page.getByRole("article").first().getAttribute("data-id")}`
  const report = async (name, frames, step, whereNow = atMessage) => {
    const before = await cpuMs()
    const times = await page.evaluate(scroll, [frames, step])
    const cpu = (((await cpuMs()) - before) / frames).toFixed(1)
    const [median, p95, p99] = [0.5, 0.95, 0.99].map((part) => times[Math.ceil(part * frames) - 1].toFixed(1))
    const place = await whereNow()
    console.log(
      `${name}: frames of ${median} ms, p95 ${p95}, p99 ${p99}; ${cpu} ms of page CPU each; now at ${place}`,
    )
  }
  await report("Up from the newest", FRAMES, -PIXELS_PER_FRAME)
  await report("Racing to the oldest", 6000, -10 * PIXELS_PER_FRAME)
  await report("Down again", FRAMES, PIXELS_PER_FRAME)

  store(route, [["agent", "Some **bold** words.\n\n".repeat(48_000)]])
  await page.reload()
  await page.getByText(/^Show all/).waitFor()
  // A new document starts the count afresh.
  console.log(`Loading with a 1 MB answer: ${Math.round(await cpuMs())} ms of page CPU`)

  const repo = repositoryAt(box.folder("orchard"), { "big.ts": source("fetch") })
  repo.write({ "big.ts": source("load") })
  await (await McpHost.start(box, { cwd: repo.path })).text("attach", { expr: "web" })
  await page.goto(`${origin}/#/diff?route=${route}`)
  await page.getByRole("button", { name: "big.ts" }).first().click()
  await page.getByText("item0 ").first().waitFor()
  const atPixel = () =>
    page.locator(".rv-scroll").evaluate((it) => `${it.scrollTop} of ${it.scrollHeight} px`)
  await report("Down a diff of 5,000 lines", 3000, PIXELS_PER_FRAME, atPixel)
} finally {
  await box.close()
}
