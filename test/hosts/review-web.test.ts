// The review screens in real Chromium, at a phone's width and a desktop's, with the real Claude Code.
import { openBrowser } from "@c3/testkit/Browser"
import { ghIn } from "@c3/testkit/fakes/Gh"
import { folderAt, repositoryAt } from "@c3/testkit/rigs/Repository"
import { freeAddress, LINK } from "@c3/testkit/rigs/WebChat"
import { axeViolations, openPage, SCREENS } from "@c3/testkit/rigs/WebPage"
import { copyFileSync } from "node:fs"
import { join } from "node:path"
import { beforeAll, expect, test } from "vitest"
import { call, claudeWorld } from "./ClaudeCode.ts"
import { AFTER, BEFORE } from "./ReviewProject.ts"

let claude, world, browser, repo, remote, gh, topicId

beforeAll(async () => {
  claude = await claudeWorld({ install: false, daemon: false })
  ;({ world } = claude)
  world.config.channels.web = { listen: await freeAddress() }
  world.writeConfig(world.config)
  world.env.GIT_ALLOW_PROTOCOL = "file"
  gh = ghIn(world.bin)
  repo = repositoryAt(world.folder("orchard-api"), BEFORE)
  remote = folderAt(world.folder("remote.git"))
  remote.git("init", "-q", "--bare")
  repo.git("config", "user.name", "Operator")
  repo.git("config", "user.email", "operator@example.com")
  repo.git("config", `url.${remote.path}.insteadOf`, "git@github.com:orchard/api.git")
  repo.git("remote", "add", "origin", "git@github.com:orchard/api.git")
  repo.git("push", "-qu", "origin", "main")
  await world.startDaemon()
  await world.topic().ask(`/create api ${repo.path} --runner claude`, /Created/)
  topicId = (await world.json("status")).routes.find(({ name }) => name === "orchard").id
  browser = await openBrowser(world)
  return async () => {
    await world.killDaemon("SIGTERM")
    await world.close()
  }
})

const open = async (screen, address) => {
  const [link] = LINK.exec((await world.run(["web", "link", "--print"])).stdout)
  const { page, faults, origin } = await openPage(browser, link, screen)
  const go = (to) => page.goto(`${origin}/#/${to}`)
  await go(address)
  const button = (name, within = page) => within.getByRole("button", { name, exact: true })
  const sheet = page.getByRole("dialog")
  const file = (path) => page.getByRole("group", { name: path })
  const comment = async (path, code, text) => {
    await file(path).getByText(code).last().click()
    await page.getByRole("textbox", { name: /Your comment/ }).fill(text)
    await button("Done").click()
  }
  const check = async (name) => {
    const folder = process.env.C3_SCREENSHOTS
    for (const colorScheme of folder ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme })
      await page.screenshot({ path: join(folder, `review-${name}-${colorScheme}.png`) })
    }
    expect(await axeViolations(page)).toEqual([])
    const overflows = await page.locator(".rv-scroll").evaluate((it) => it.scrollWidth > it.clientWidth)
    expect([overflows, faults]).toEqual([false, []])
  }
  return { page, go, button, sheet, file, comment, check }
}

test("on a phone: read a checkout's changes, comment, commit, open a pull request and browse", async () => {
  repo.write({ ...AFTER, ".env": "DATABASE=orchard\n" })
  const { page, go, button, sheet, file, comment, check } = await open(SCREENS.phone, `diff?route=${topicId}`)
  const users = file("src/routes/users.ts")
  await page.getByRole("heading", { name: "4 files changed +13 −5" }).waitFor()
  await users.locator(".rv-added .hljs-keyword").first().waitFor()
  expect(await users.locator(".rv-added mark").allTextContents()).toEqual(
    expect.arrayContaining(["one page", ", skip, take"]),
  )
  await check("phone-top")
  await button("Show anyway", file("package-lock.json")).click()
  await file("package-lock.json").getByText('"orchard"').waitFor()

  await comment("users.ts", "pageOf(request.query)", "What if size is negative?")
  await comment("paging.ts", "500", "Make this 100.")
  await page.reload()
  await users.getByText("What if size is negative?").waitFor()
  await page.getByRole("button", { name: "users.ts" }).first().click()
  await check("phone-comments")
  await button("Send 2 comments").click()
  await check("phone-send")
  claude.plans.on("What if size is negative?", { text: "I will clamp it." })
  await button("Send to the agent").click()
  await world.topic().waitFor("I will clamp it.")
  expect(JSON.stringify(claude.model.requests)).toContain(
    String.raw`src/routes/paging.ts:1\n> const MAX_SIZE = 500\nMake this 100.\n\nsrc/routes/users.ts:11\n> const { skip, take }`,
  )
  await button("Send 2 comments").waitFor({ state: "detached" })

  const hostile = '<img src=x onerror="alert(1)">'
  repo.write({ [`${hostile}.html`]: `${hostile}\n${"long".repeat(100)}\n` })
  await button("Commit").click()
  await sheet.getByText("has changed since").waitFor()
  await button("Refresh the changes").click()
  await page.getByRole("heading", { name: "5 files changed" }).waitFor()
  await page.getByRole("button", { name: hostile }).first().click()
  await file(hostile).getByText("longlong").waitFor()
  expect(await page.locator("main img").count()).toBe(0)
  await button("Commit").click()
  await sheet.getByRole("textbox", { name: "Message" }).fill("Page the list of users")
  await check("phone-commit")
  await button("Commit", sheet).click()
  await sheet.getByText(/Committed \w+ on main/).waitFor()
  await button("Done").click()
  await page.getByText("From 1 commit not in origin/main").waitFor()
  await button("Pull request").click()
  await button("Push and open").click()
  await sheet.getByRole("link", { name: "https://github.com/orchard/api/pull/1" }).waitFor()
  expect(gh.pulls()).toMatchObject([{ head: "page-list-of-users", title: "Page the list of users" }])
  expect(remote.git("rev-parse", "page-list-of-users")).toBe(repo.git("rev-parse", "HEAD"))
  await button("Done").click()

  copyFileSync("apps/web/src/chat/static/icon.png", join(repo.path, "logo.png"))
  await button("Browse the files").click()
  await button("src").waitFor()
  await check("phone-folder")
  for (const name of ["src", "routes", "users.ts"]) await button(name).click()
  await page.locator(".hljs-keyword").first().waitFor()
  await button("orchard-api").click()
  await button("logo.png").click()
  await page.getByRole("img", { name: "logo.png" }).and(page.locator("[width]")).waitFor()
  await go(`files?route=${topicId}&path=src/routes/users.ts:11`)
  await page.locator(".rv-marked").getByText("pageOf").waitFor()
  await check("phone-file")
  await go(`files?route=${topicId}&path=.env`)
  await button("Show it").click()
  await page.getByText("DATABASE").waitFor()
  await go(`files?route=${topicId}&path=${world.configFile}`)
  await page.getByText("c3's own files").waitFor()
  repo.write({ "leak.txt": `token ${world.telegram.token}\n` })
  await go(`files?route=${topicId}&path=leak.txt`)
  await page.getByText("c3's own secrets").waitFor()
  await go(`diff?route=${topicId}`)
  await file("leak.txt").getByText("token ⟨secret⟩").waitFor()
  repo.git("clean", "-fq")
  repo.git("switch", "-q", "main")
  repo.git("reset", "-q", "--hard", "origin/main")
}, 240_000)

test("at a desk: review a task, send it back, merge what was shown, and discard another", async () => {
  const worktreeIn = ({ transcript }) => [...transcript.matchAll(/made for it, (\S+)\. /g)].at(-1)[1]
  const write = (name, content) => (request) =>
    call("Write", { file_path: join(worktreeIn(request), name), content })
  const paging = AFTER["src/routes/paging.ts"]
  const goal = claude.plans.on("add paging", write("src/paging.ts", paging), { text: "Added." })
  const first = await world.topic().ask(`/dispatch api ${goal}`, /\) done/)
  const { page, go, button, sheet, file, comment, check } = await open(SCREENS.desktop, "diff?task=1")
  await comment("src/paging.ts", "500", "Say why in a note.")
  await check("desktop")
  await button("Send 1 comment").click()
  claude.plans.on("Say why in a note.", write("NOTES.md", "A page of 500 fits one packet.\n"), {
    text: "Noted.",
  })
  const stale = await open(SCREENS.desktop, "diff?task=1")
  await stale.button("Merge").click()
  await button("Send to the task").click()
  await world.topic().waitFor(/\) done[^]*Noted/, { after: first })
  await stale.button("Merge", stale.sheet).click()
  await stale.sheet.getByText("out of date").waitFor()
  expect(repo.read("src/paging.ts")).toBeUndefined()

  await button("Refresh").click()
  await button("Open the whole file", file("NOTES.md")).click()
  await page.getByRole("heading", { name: "NOTES.md" }).waitFor()
  await page.getByText("fits one packet").waitFor()
  await page.goBack()
  await button("Merge").click()
  await check("desktop-merge")
  await button("Merge", sheet).click()
  await sheet.getByText("Merged").waitFor()
  expect(repo.read("src/paging.ts")).toBe(paging)

  const other = claude.plans.on("try a cache", write("cache.ts", "export {}\n"), { text: "Tried." })
  await world.topic().ask(`/dispatch api ${other}`, /\) done/)
  await go("diff?task=2")
  await button("Discard").click()
  await button("Discard", sheet).click()
  await sheet.getByText("Discarded").waitFor()
}, 240_000)

test("a 5,000-line diff is drawn as it is scrolled, and any of many files can be reached", async () => {
  const source = (word) =>
    Array.from(
      { length: 2500 },
      (_, at) => `  const item${at} = await ${word}("orchard/${at}", { retries: ${at % 7} })\n`,
    ).join("")
  repo.commit({ "big.ts": source("fetch") })
  repo.write({ "big.ts": source("load") })
  repo.write(
    Object.fromEntries(
      Array.from({ length: 120 }, (_, at) => [`many/f${at}.txt`, `file ${at}\n`.repeat(30)]),
    ),
  )
  const { page, file } = await open(SCREENS.phone, `diff?route=${topicId}`)
  await page.getByRole("button", { name: "big.ts" }).first().click()
  await file("big.ts").getByText("item0 ").first().waitFor()
  expect(await page.locator(".rv-line").count()).toBeLessThan(500)
  await page.mouse.wheel(0, 1)
  await file("big.ts").locator(".rv-block").last().scrollIntoViewIfNeeded()
  await file("big.ts").locator(".rv-added").filter({ hasText: "item2499 " }).locator("mark").waitFor()

  await page.getByRole("searchbox", { name: "Find a file" }).fill("F99")
  await page.getByRole("button", { name: "f99.txt" }).first().click()
  await file("many/f99.txt").getByText("file 99").first().waitFor()
  await page.getByText("Files 101 to 121 of 121").waitFor()
}, 240_000)
