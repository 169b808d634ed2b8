// The overview and its forms in real Chromium, with scripted sessions and real git.
import { Sessions } from "@c3/core/sessions/Sessions"
import { PLACES } from "@c3/testkit/rigs/FakeChannel"
import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { eventually } from "@c3/testkit/Waiting"
import { join } from "node:path"
import { expect, test, vi } from "vitest"
import { useBrowser, WIDTHS } from "./WebScreens.ts"

const start = useBrowser()

const todos = (done, ...texts) => ({
  _tag: "FactsChanged",
  facts: {
    todos: texts.map((text, at) => ({ text, state: at < done ? "done" : at === done ? "doing" : "open" })),
  },
})
const EDIT = {
  kind: "permission",
  tool: "Edit",
  input: "{}",
  changes: [
    {
      path: "src/orders.ts",
      diff: "@@ -41,3 +41,4 @@\n export const listOrders = (query) => {\n-  const limit = query.limit\n+  const limit = Math.min(query.limit, 100)\n+  const after = decode(query.cursor)\n   return db.orders.find({ limit })\n",
    },
  ],
}

test.each(WIDTHS)("on a %s, the overview shows all the work, and starts more", async (width) => {
  const { page, broker, run, button, inspect, from, sideList } = await start(width, {
    config: { timezone: "Asia/Tokyo" },
  })
  const section = (name) => page.getByRole("region", { name, exact: true })
  const row = (name, text) => section(name).getByRole("listitem").filter({ hasText: text })
  const sheet = page.getByRole("dialog")
  const home = () => page.evaluate(() => location.assign("#/"))
  vi.stubEnv("HOME", broker.root)
  const repo = repositoryAt(folderAt(broker.project).path, { "README.md": "# Shop\n" })
  await page.getByText("Your work will show here.").waitFor()
  await inspect("empty")

  // A form makes an agent, and says what is wrong with a folder.
  await button("New task").click()
  await button("Create an agent").click()
  await sheet.getByLabel("Folder", { exact: true }).fill("~/nowhere")
  await button("Create").click()
  await sheet.getByRole("alert").filter({ hasText: "nowhere" }).waitFor()
  await sheet.getByLabel("Folder", { exact: true }).fill("~/project")
  await sheet.getByRole("alert").waitFor({ state: "detached" })
  await sheet.getByLabel("Name").fill("shop")
  await inspect("new-agent")
  await button("Create").click()
  await page.locator(".thread-top").getByText("Ready", { exact: true }).waitFor()
  await page.getByRole("heading", { name: "shop is ready" }).waitFor()

  // A task runs, shows its steps, and then awaits review.
  await home()
  const startTask = async (goal) => {
    await button("New task").click()
    await sheet.getByLabel("What to do").fill(goal)
    if (broker.script.starts === 0) await inspect("new-task")
    await button("Start").evaluate((it) => [it.click(), it.click()])
    const task = await eventually(() =>
      broker.script.sessions.find(({ inputs }) => inputs[0]?.text.includes(goal)),
    )
    // The runner notes its input before it reports the turn's start.
    const isAtWork = ({ info, working }) => working && info.cwd === task.launch.program.cwd
    await eventually(() => broker.get(Sessions).all().some(isAtWork))
    return task
  }
  const first = await startTask("Add a coupon field to the checkout")
  folderAt(first.launch.program.cwd).write({
    "coupon.ts": "export {}\n".repeat(48),
    "README.md": "# Coupons\n",
  })
  await run(first.finish("The checkout takes coupons now."))
  await row("Finished", "Task #1").getByText("2 files +49 −1").waitFor()
  const second = await startTask("Move the image resizing to a background queue")
  await run(second.report(todos(2, "Read", "Add the queue", "Move the resizing", "Test", "Document")))
  await row("Running", "Task #2").getByText("2 of 5 · Move the resizing").waitFor()

  // A desk turn is counted, and what it does stays private.
  const desk = await run(broker.session("desk", { label: "Codex", cwd: join(broker.root, "docs-site") }))
  await run(desk.report({ _tag: "TurnStarted", origin: "keyboard" }))
  await run(desk.report(todos(1, "Read the contract", "Draft the private letter", "Send")))
  await row("Running", "docs-site").getByText("1 of 3", { exact: true }).waitFor()
  const waiting = await run(
    broker.session("waiting", { label: "Claude Code", cwd: join(broker.root, "infra") }),
  )
  await run(waiting.report({ _tag: "TurnStarted", origin: "keyboard" }))
  await run(waiting.askPermission("apply", {}, "terraform apply private.plan"))
  await row("Needs you", "infra").getByText("Waiting at the desk").waitFor()
  expect(await page.content()).not.toContain("private")

  // A card in another channel's topic is answered here, and ends there.
  const api = await run(broker.session("api", { label: "Claude Code", cwd: join(broker.root, "api") }))
  await run(api.attach("api"))
  await run(api.report({ _tag: "FactsChanged", facts: { model: { id: "opus", label: "Opus" } } }))
  await run(broker.command("/remind every weekday at 9am | Look at last night's failed jobs"))
  await run(broker.say("Add pagination to /orders", { place: PLACES.api }))
  await eventually(() => api.connection.session.working)
  await run(api.report(todos(1, "Read", "Cap the page size", "Test")))
  await run(api.askPermission("edit", { request: EDIT }))
  await from("Card", "src/orders.ts").getByText("decode").waitFor()
  await row("Scheduled", "failed jobs")
    .getByText(/\b0?0:00/)
    .waitFor()
  await page.getByText("use Asia/Tokyo. This device uses UTC.").waitFor()
  await inspect("zone")
  await button("Use UTC").click()
  await row("Scheduled", "failed jobs")
    .getByText(/\b0?9:00/)
    .waitFor()
  await expect.poll(() => page.title(), { timeout: 20_000 }).toBe("(2) c3")
  await page.locator(".toast:empty").waitFor({ state: "attached" })
  await page.locator(".overview").evaluate((it) => it.scrollTo(0, 0))
  await inspect("overview")
  const [card] = broker.posts("src/orders.ts")
  const asShown = { ...card }
  await button("✅ Allow").click()
  await eventually(() => card.text.includes("Allowed by operator"))
  await run(broker.tap(asShown, "Deny"))
  expect(api.verdicts).toEqual([{ choice: "allow" }])
  await from("Card", "src/orders.ts").waitFor({ state: "detached" })

  // Typed words refuse a call.
  await run(api.askPermission("push"))
  await from("Card", "git push").getByRole("textbox").fill("not before the tests pass")
  await page.keyboard.press("Enter")
  await eventually(() => api.verdicts[1])
  expect(api.verdicts[1]).toEqual({ choice: "deny", feedback: "not before the tests pass" })

  // Attaching a terminal brings its dialog.
  await button("Attach a terminal").click()
  await sheet.getByText("It will leave api on Telegram").waitFor()
  await inspect("attach")
  await sheet.getByRole("button", { name: /^infra/ }).click()
  await page.getByRole("heading", { name: "infra", level: 1 }).waitFor()
  await from("Card", "terraform apply").waitFor()
  await home()
  await button("Attach docs-site").click()
  await page.getByRole("heading", { name: "docs-site", level: 1 }).waitFor()
  await page.getByRole("main").getByText("Working · Codex").waitFor()

  // Stopping a task and cancelling a schedule each ask first.
  await home()
  await button("Stop Task #2 (shop)").click()
  await inspect("confirm")
  await button("Stop it").click()
  await row("Running", "Task #2").waitFor({ state: "detached" })
  await button("Cancel reminder 1").click()
  await button("Cancel it").click()
  await section("Scheduled").waitFor({ state: "detached" })

  // A loop that waits for a verdict gets it here.
  broker.script.answer = "Is this it?"
  await run(broker.cli("loop", { agent: "shop", goal: "Tune the colours", doneWhen: "I approve" }))
  await button("Approve Loop #3 (shop)").click()
  await button("Approve it").click()
  await row("Finished", "Loop #3").getByText("Done").waitFor()

  // Review opens the task's diff, and closes to where it was opened from.
  await page.getByRole("link", { name: "Review Task #1 (shop)" }).click()
  expect(page.url()).toContain("#/diff?task=1")
  await page.getByRole("main").getByRole("button", { name: "Back" }).click()
  await row("Finished", "Task #1").waitFor()
  expect(repo.read("coupon.ts")).toBeUndefined()
  await sideList()
  await inspect("menu")
})
