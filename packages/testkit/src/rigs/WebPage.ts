// Drives the web chat's page in Chromium: logging in at a screen's size, and checking accessibility.
import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import type { Browser, BrowserContextOptions, Page } from "playwright-core"

export const SCREENS = {
  phone: { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true },
  desktop: { viewport: { width: 1280, height: 800 } },
} satisfies Record<string, BrowserContextOptions>

/** Logs in from a new browser profile. `faults` gathers the page's errors and breaches of its security policy. */
export const openPage = async (browser: Browser, link: string, options: BrowserContextOptions) => {
  const context = await browser.newContext({ locale: "en-GB", ...options })
  const page = await context.newPage()
  const faults: Array<unknown> = []
  page.on("pageerror", (error) => faults.push(error))
  page.on("console", (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()))
  await page.goto(link)
  await page.getByRole("heading", { name: "Overview" }).waitFor()
  return { page, context, faults, origin: new URL(link).origin }
}

interface Violation {
  readonly id: string
  readonly impact: string
  readonly nodes: ReadonlyArray<{ readonly html: string; readonly failureSummary: string }>
}

/** The serious and critical findings of axe-core on what the page shows now, light and dark. */
export const axeViolations = async (page: Page): Promise<ReadonlyArray<string>> => {
  if (await page.evaluate("window.axe === undefined"))
    await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"))
  const found: Array<string> = []
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme })
    const run = "axe.run({ preload: false, resultTypes: ['violations'] }).then((it) => it.violations)"
    for (const { id, impact, nodes } of await page.evaluate<ReadonlyArray<Violation>>(run))
      if (impact === "serious" || impact === "critical")
        found.push(
          ...nodes.map((it) => `${colorScheme}: ${id}: ${it.html.slice(0, 200)}: ${it.failureSummary}`),
        )
  }
  return found
}
