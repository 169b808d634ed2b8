// A hub's page in real Chromium, with a member that has scripted sessions and real git.
import { Members } from "@c3/machines/hub/Members"
import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { eventually } from "@c3/testkit/Waiting"
import { join } from "node:path"
import { expect, test } from "vitest"
import { useBrowser, WIDTHS } from "./WebScreens.ts"

const start = useBrowser()

test.each(WIDTHS)("on a %s, the overview shows and steers a member's work", async (width) => {
  const { page, broker, addMember, run, button, inspect, from } = await start(width, { isHub: true })
  const row = (name, text) =>
    page.getByRole("region", { name, exact: true }).getByRole("listitem").filter({ hasText: text })
  const sheet = page.getByRole("dialog")
  const home = () => page.evaluate(() => location.assign("#/"))
  const local = await run(broker.terminalIn("notes"))
  await row("Idle", "notes").waitFor()
  expect(await page.locator(".machine").count()).toBe(0)
  const devbox = await run(addMember("devbox"))
  await row("Idle", "notes").getByText(broker.get(Members).ownName(), { exact: true }).waitFor()
  const repo = repositoryAt(folderAt(devbox.project).path, { "README.md": "# Shop\n" })

  // An agent is made there, and the header changes its mode.
  await button("New agent").click()
  await sheet.getByLabel("Machine").selectOption("devbox")
  await sheet.getByLabel("Folder", { exact: true }).fill(devbox.project)
  await sheet.getByLabel(/^Name/).fill("shop")
  await inspect("machines-agent")
  await button("Create").click()
  await page.locator(".thread-top").getByText("Ready · devbox").waitFor()
  await page.getByTitle("Model and mode").click()
  await sheet.getByRole("button", { name: /^Plan/ }).click()
  await sheet.getByRole("button", { name: /^Plan/, pressed: true }).waitFor()
  await sheet.getByRole("button", { name: /^Ask/ }).click()
  await sheet.getByRole("button", { name: /^Ask/, pressed: true }).waitFor()
  await button("Close").click()
  await inspect("machines-chat")

  // Its files are read there.
  await page.getByRole("link", { name: "Files" }).click()
  await button("README.md").click()
  await page.getByText("# Shop").waitFor()

  // A task runs there.
  await home()
  await button("New task").click()
  await sheet.getByLabel("What to do").fill("Add a coupon field")
  await button("Start").click()
  const task = await eventually(() =>
    devbox.script.sessions.find(({ inputs }) => inputs[0]?.text.includes("coupon")),
  )
  await row("Running", "coupon").getByText("Running").waitFor()
  folderAt(task.launch.program.cwd).write({ "coupon.ts": "export const coupon = 10\n" })
  await run(task.finish("The checkout takes coupons now."))
  await row("Finished", "coupon").getByText("1 file +1 −0").waitFor()
  expect(broker.script.starts).toBe(0)

  // A terminal that waits at that desk is attached, and its card is answered on the overview.
  const desk = await run(devbox.session("desk", { label: "Claude Code", cwd: join(devbox.root, "infra") }))
  await run(desk.report({ _tag: "TurnStarted", origin: "keyboard" }))
  await run(desk.askPermission("apply", {}, "terraform apply"))
  await button("Attach infra on devbox").click()
  await page.getByRole("heading", { name: "infra", level: 1 }).waitFor()
  await from("Card", "terraform apply").waitFor()
  await home()
  await from("Card", /devbox.*terraform apply/s).waitFor()
  await page.locator(".toast:empty").waitFor({ state: "attached" })
  await inspect("machines")
  await button("✅ Allow").click()
  await from("Card", "terraform apply").waitFor({ state: "detached" })
  expect([desk.verdicts, local.verdicts]).toEqual([[{ choice: "allow" }], []])

  // The task is reviewed and merged, also after a reload.
  await page.getByRole("link", { name: /^Review Task .* on devbox/ }).click()
  await page.reload()
  await page.getByRole("group", { name: "coupon.ts" }).getByText("coupon = 10").waitFor()
  await button("Merge").click()
  await button("Merge", sheet).click()
  await sheet.getByText("Merged").waitFor()
  expect(repo.read("coupon.ts")).toBe("export const coupon = 10\n")

  // While it is away the page says so, and its work returns with it.
  await home()
  await run(devbox.cut)
  await page.getByText("devbox has been away since").waitFor()
  await inspect("machines-away")
  await row("Idle", "infra").getByRole("link").click()
  await page.getByRole("heading", { name: "devbox is away" }).waitFor()
  await run(devbox.connect)
  await page.locator(".thread-top").getByText("Working · devbox · Claude Code").waitFor()
})
