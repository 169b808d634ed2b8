// Each of the web chat's features in real Chromium, at both widths, with the real Claude Code.
import { openBrowser } from "@c3/testkit/Browser"
import { startPushService } from "@c3/testkit/rigs/PushService"
import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { freeAddress, LINK } from "@c3/testkit/rigs/WebChat"
import { axeViolations, openPage, SCREENS } from "@c3/testkit/rigs/WebPage"
import { eventually } from "@c3/testkit/Waiting"
import { once } from "node:events"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { call, claudeWorld } from "./ClaudeCode.ts"
import { BEFORE } from "./ReviewProject.ts"
import { standInForService, WIDTHS } from "./WebScreens.ts"

const USERS = "src/routes/users.ts"
const CODE = "const rows = await db.users.findMany({ where: { team }, take: 50 })"
const ANSWER = `## Capped\n\nSee \`${USERS}:10\`.\n\n\`\`\`ts\n${CODE}\n\`\`\``

test.each(WIDTHS)(
  "on a %s: attach, approve an edit, read, comment, steer, and merge a task",
  async (width) => {
    const [claude, service] = await Promise.all([claudeWorld({ daemon: false }), startPushService()])
    const { world, plans } = claude
    onTestFinished(async () => {
      await world.killDaemon("SIGTERM")
      service.close()
      await world.close()
    })
    world.config.channels.web = { listen: await freeAddress(), push_origins: [service.origin] }
    world.writeConfig(world.config)
    const repo = repositoryAt(claude.project, BEFORE)
    repo.git("config", "user.name", "Operator")
    repo.git("config", "user.email", "operator@example.com")
    await world.startDaemon()
    const [terminal, browser] = await Promise.all([claude.open(), openBrowser(world)])
    const [link] = LINK.exec((await world.run(["web", "link", "--print"])).stdout)
    const permissions = ["clipboard-read", "clipboard-write", "notifications"]
    const { page, faults } = await openPage(browser, link, { ...SCREENS[width], permissions })
    onTestFinished(async ({ task }) => {
      if (task.result?.state === "fail") console.error(await page.locator("body").ariaSnapshot(), world.log)
    })
    const button = (name, within = page) => within.getByRole("button", { name, exact: true })
    const from = (who, text) => page.getByRole("article", { name: who }).filter({ hasText: text })
    const sheet = page.getByRole("dialog")
    const home = () => page.evaluate(() => location.assign("#/"))
    const save = (name) =>
      process.env.C3_SCREENSHOTS &&
      page.screenshot({ path: join(process.env.C3_SCREENSHOTS, `${name}-${width}.png`) })
    const say = async (text) => {
      await page.getByRole("textbox", { name: "Message" }).fill(text)
      await button("Send").click()
    }

    // This device opts in to notifications, and the terminal is attached with one tap.
    const device = service.device()
    await page.evaluate(standInForService, device.subscription)
    await page.evaluate(() => navigator.serviceWorker.ready.then(() => undefined))
    if (width === "phone") await button("Menu").click()
    await page.getByRole("switch", { checked: false }).click()
    await page.getByRole("switch", { checked: true }).waitFor()
    await page.keyboard.press("Escape")
    await button("Attach project").click()
    await page.getByRole("main").getByText("Ready · Claude Code").waitFor()

    // An Edit card holds the diff view, in its conversation and on the overview.
    const file_path = join(repo.path, USERS)
    const edit = call("Edit", { file_path, old_string: "{ team } })", new_string: "{ team }, take: 50 })" })
    await say(plans.on("cap the list", call("Read", { file_path }), edit, { text: ANSWER }))
    const card = from("Card", USERS)
    for (const screen of ["chat", "overview"]) {
      if (screen === "overview") await home().then(() => page.locator(".open-card").waitFor())
      await card.locator(".rv-added .hljs-keyword").first().waitFor()
      expect(await card.locator(".rv-removed").innerText()).toContain("findMany({ where: { team } })")
      expect((await card.locator(".rv-added mark").allTextContents()).join("")).toContain("take: 50")
      expect(await card.locator(".rv-hunks").evaluate((it) => it.scrollWidth - it.clientWidth)).toBe(0)
      const allow = button("✅ Allow")
      const isInView = (it) => {
        const { bottom } = it.getBoundingClientRect()
        return bottom <= it.closest(".scroller, .overview").getBoundingClientRect().bottom
      }
      await eventually(() => allow.evaluate(isInView), { what: `Allow to be in view in the ${screen}` })
      expect(await page.getByRole("article", { name: "Card" }).count()).toBe(1)
      await save(`story-edit-${screen}`)
    }
    await page.locator(".buttons > [aria-disabled]").first().waitFor({ state: "detached" })
    expect(await axeViolations(page)).toEqual([])
    await button("✅ Allow").click()

    // The answer comes while the person looks elsewhere.
    const notice = await eventually(() => device.notices.find(({ body }) => body === "New answer"))
    expect(notice.title).toBe("project")
    expect(JSON.stringify(device.notices)).not.toMatch(/findMany|users/)
    expect(repo.read(USERS)).toContain(CODE)
    await page.getByRole("main").getByRole("link", { name: "project", exact: true }).click()
    const answer = from("Agent", "Capped")
    await answer.locator(".hljs-keyword").first().waitFor()
    await button("Copy", answer.locator(".code-block")).click()
    await eventually(async () => (await page.evaluate(() => navigator.clipboard.readText())) === CODE)
    await answer.getByRole("link", { name: `${USERS}:10` }).click()
    await page.locator(".rv-marked").getByText("take").waitFor()
    await page.goBack()

    // A comment on a line starts a turn, which the header stops.
    await terminal.idle()
    let isThinking = false
    plans.on("Why fifty?", (_, hangUp) => ((isThinking = true), once(hangUp, "abort").then(() => ({}))))
    await page.getByRole("link", { name: "Changes" }).click()
    await page.getByRole("group", { name: USERS }).locator(".rv-added").click()
    await page.getByRole("textbox", { name: /Your comment/ }).fill("Why fifty?")
    await button("Done").click()
    await button("Send 1 comment").click()
    await button("Send to the agent").click()
    await eventually(() => isThinking)
    await button("Back").click()
    await button("Stop the agent").click()
    await page.getByRole("main").getByText("Ready · Claude Code").waitFor()

    // The header shows the context, changes the mode, and renames and archives.
    await page.getByText(/\d+% context/).waitFor()
    await page.getByTitle("Model and mode").click()
    await sheet.getByRole("button", { name: /^Edits/ }).click()
    const note = await sheet.getByRole("status").filter({ hasText: "next tool call" }).boundingBox()
    expect(note.y + note.height, "the note is in view").toBeLessThanOrEqual(page.viewportSize().height)
    await save("story-mode")
    await button("Close").click()
    await button("Rename or archive").click()
    await sheet.getByLabel("Name").fill("Users API")
    await button("Rename").click()
    await page.getByRole("heading", { name: "Users API", level: 1 }).waitFor()
    await button("Rename or archive").click()
    await button("Archive").click()
    await page.getByRole("heading", { name: "Overview" }).waitFor()

    // Forms make an agent and a task, whose work is reviewed and merged.
    repo.git("commit", "-qam", "Cap the list")
    await button("New agent").click()
    await sheet.getByLabel("Folder", { exact: true }).fill(repo.path)
    await sheet.getByLabel(/^Name/).fill("api")
    await button("Create").click()
    await page.getByRole("heading", { name: "api", level: 1, exact: true }).waitFor()
    await home()
    const write = ({ transcript }) =>
      call("Write", {
        file_path: join(/made for it, (\S+)\. /.exec(transcript)[1], "NOTES.md"),
        content: "A page holds fifty.\n",
      })
    await button("New task").click()
    await sheet.getByLabel("What to do").fill(plans.on("note the cap", write, { text: "Noted." }))
    await button("Start").click()
    await page.getByRole("link", { name: "Review Task #1 (api)" }).click({ timeout: 90_000 })
    await page.getByRole("group", { name: "NOTES.md" }).getByText("A page holds fifty.").waitFor()
    await button("Merge").click()
    await button("Merge", sheet).click()
    await sheet.getByText("Merged").waitFor()
    expect(repo.read("NOTES.md")).toBe("A page holds fifty.\n")
    expect(faults).toEqual([])
  },
  240_000,
)
