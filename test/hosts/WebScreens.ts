// Opens the web chat in Chromium on a broker in this process. With C3_SCREENSHOTS set to a folder, it saves each screen.
import { openBrowser } from "@c3/testkit/Browser"
import { makeWebBroker, makeWebHub } from "@c3/testkit/rigs/WebBroker"
import { axeViolations, openPage, SCREENS } from "@c3/testkit/rigs/WebPage"
import { Sandbox } from "@c3/testkit/Sandbox"
import { Effect, Exit, Scope } from "effect"
import { join } from "node:path"
import { afterAll, beforeAll, expect, onTestFinished } from "vitest"

export const WIDTHS = Object.keys(SCREENS)

/** Call it at the top of a file. Its tests share the browser, and each gets a broker of its own. */
export const useBrowser = (args = []) => {
  const box = new Sandbox()
  let browser
  beforeAll(async () => void (browser = await openBrowser(box, args)))
  afterAll(() => box.close())

  return async (
    width,
    { web = {}, config = { timezone: "UTC" }, context: options = {}, isHub = false } = {},
  ) => {
    const scope = Effect.runSync(Scope.make())
    const run = (effect) => Effect.runPromise(Scope.extend(effect, scope))
    onTestFinished(() => run(Scope.close(scope, Exit.void)))
    const { hub: broker, addMember } = isHub
      ? await run(makeWebHub(web, config))
      : { hub: await run(makeWebBroker(web, config)) }
    const opened = await openPage(browser, await run(broker.link), {
      ...SCREENS[width],
      timezoneId: "UTC",
      ...options,
    })
    const { page, context, faults } = opened
    onTestFinished(async ({ task }) => {
      if (task.result?.state === "fail") console.error(await page.locator("body").ariaSnapshot())
      await context.close()
      expect(faults).toEqual([])
    })
    const button = (name, within = page) => within.getByRole("button", { name, exact: true })
    const field = page.getByRole("textbox", { name: "Message" })
    return {
      ...opened,
      broker,
      addMember,
      run,
      button,
      box: field,
      from: (who, text) => page.getByRole("article", { name: who }).filter({ hasText: text }),
      open: async (id) => {
        await page.evaluate((hash) => location.assign(hash), `#/chat/${id}`)
        await page.locator(`aside [href="#/chat/${id}"][aria-current=true]`).waitFor({ state: "attached" })
      },
      say: async (text) => {
        await field.fill(text)
        await button("Send").click()
      },
      /** The list of conversations, which on a phone is behind the overview's menu. */
      sideList: async () => {
        if (width === "phone") {
          await page.evaluate(() => location.assign("#/"))
          await button("Menu").click()
        }
        return page.getByRole("navigation")
      },
      /** Checks what the page shows now for accessibility, and that nothing sticks out sideways. */
      inspect: async (name) => {
        await page.locator(".buttons > [aria-disabled]").first().waitFor({ state: "detached" })
        expect(await axeViolations(page), name).toEqual([])
        const tooWide = () =>
          [...document.querySelectorAll(".overview, .scroller, .sheet-body, header")].filter(
            (it) => it.scrollWidth > it.clientWidth,
          ).length
        expect(await page.evaluate(tooWide), name).toBe(0)
        for (const colorScheme of process.env.C3_SCREENSHOTS ? ["dark", "light"] : []) {
          await page.emulateMedia({ colorScheme })
          await page.screenshot({
            path: join(process.env.C3_SCREENSHOTS, `${name}-${width}-${colorScheme}.png`),
          })
        }
      },
    }
  }
}

/** Run it in the page. The browser's own push service is out of reach, so it is given this subscription. */
export const standInForService = (subscription) => {
  let current = null
  const made = { ...subscription, toJSON: () => subscription, unsubscribe: async () => (current = null) }
  PushManager.prototype.getSubscription = async () => current
  PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
    window.serverKey = applicationServerKey
    return (current = made)
  }
}
