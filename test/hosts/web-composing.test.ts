// Writing, switching conversations and logging out, in real Chromium.
import { eventually } from "@c3/testkit/Waiting"
import { expect, test } from "vitest"
import { useBrowser } from "./WebScreens.ts"

const start = useBrowser(["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"])

test("the address names the conversation, and what is being put together stays in its own", async () => {
  const { page, broker, run, button, box, from, open, say } = await start("desktop")
  const [api, shop] = [await run(broker.terminalIn("api")), await run(broker.terminalIn("shop"))]
  await open(api.route)
  const client = await run(broker.logIn)
  await client.send({ conversation: shop.route, text: "newer" })
  await page.reload()
  await page.getByRole("heading", { name: "api", level: 1 }).waitFor()

  // Safari's Enter that only confirms a word.
  await box.fill("にほん")
  await box.dispatchEvent("keydown", { key: "Enter", keyCode: 229, isComposing: false })
  expect(await box.inputValue()).toBe("にほん")
  await box.fill("")

  await button("Record a voice note").press("Enter")
  await page.getByText(/Recording 00:0[1-9]/).waitFor()
  await open(shop.route)
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "plan.txt", mimeType: "text/plain", buffer: Buffer.from("Plan") })
  await box.fill("read this")
  expect(await page.getByText(/Recording|Voice note/).count()).toBe(0)
  await open(api.route)
  await page.getByText(/Voice note of \d+ s, not sent/).waitFor()
  expect([await box.inputValue(), await page.getByText("plan.txt").count()]).toEqual(["", 0])
  expect((await client.history(api.route)).filter(({ author }) => author === "you")).toEqual([])
  await button("Send this voice note").click()
  await page.locator("audio").waitFor()
  await open(shop.route)
  await say(await box.inputValue())
  await from("You", /read this.*plan.txt.*(Saved|Taken in)/).waitFor()
})

test("logging out says when it failed, and clears what was written", async () => {
  const { page, context, broker, run, button, box, open, sideList, inspect } = await start("phone")
  await open((await run(broker.terminalIn("api"))).route)
  await box.fill("a private draft")
  await sideList()
  await context.setOffline(true)
  await button("Log out").click()
  await page.getByRole("alert").filter({ hasText: "You are still logged in." }).waitFor()
  await context.setOffline(false)
  await page.getByText("Reconnecting…").waitFor({ state: "detached" })
  await sideList()
  await button("Log out").click()
  await page.locator(".login:not([aria-busy=true])").waitFor()
  await eventually(async () => !(await page.evaluate(() => JSON.stringify(localStorage))).includes("private"))
  // The web chat is the first channel here, as it is with no Telegram.
  expect(await page.getByRole("main").textContent()).not.toContain("Telegram")
  await inspect("login")
})

test("a conversation with no agent keeps saying what to do, in words that work", async () => {
  const { page, broker, run, from, say, sideList, inspect } = await start("phone")
  for (const name of ["2024", "create api", 'the "old" one']) {
    await (await sideList()).getByLabel("New conversation").fill(name)
    await page.keyboard.press("Enter")
    await page.getByRole("heading", { name, level: 1 }).waitFor()
    await say("anyone there?")
    await from("You", "Saved").waitFor()
    const command = await page.locator("code", { hasText: "/c3:attach" }).last().textContent()
    if (name === "2024") await inspect("no-agent")
    const label = "An agent with a name so long that it fills the whole line of a phone"
    const session = await run(broker.session(name, { label }))
    expect(await run(session.attach(command.replace("/c3:attach ", "")))).toMatchObject({
      kind: "attached",
      route: { name },
    })
    await page.getByText("No agent is here yet").waitFor({ state: "detached" })
    if (name !== "2024") continue
    await from("You", "Taken in").waitFor()

    const request = {
      kind: "permission",
      tool: "Bash",
      input: "npm test",
      always: "npm test, saved in settings.json",
    }
    await run(session.askPermission("test", { request }))
    await page
      .getByRole("main")
      .getByText(/^Waiting for you · An agent/)
      .waitFor()
    await from("Card", "saved in").waitFor()
    await inspect("card")
    await page.getByRole("button", { name: "✅ Allow", exact: true }).click()
    expect(await from("Card", "Allowed by").textContent()).not.toContain("Always")
  }
})

test("the first load is under 80 kB, compressed", async () => {
  const { page, origin } = await start("phone")
  await page.getByRole("region", { name: "Idle" }).waitFor()
  const loaded = await page.evaluate(() =>
    [...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")]
      .filter(({ name }) => !name.includes("/api/"))
      .map(({ name, encodedBodySize }) => ({ name, encodedBodySize })),
  )
  expect(loaded.map(({ name }) => name)).toEqual(
    expect.arrayContaining([`${origin}/app.css`, expect.stringContaining("part-base")]),
  )
  expect(Math.min(...loaded.map((it) => it.encodedBodySize))).toBeGreaterThan(0)
  expect(loaded.reduce((sum, it) => sum + it.encodedBodySize, 0)).toBeLessThan(80_000)
})
