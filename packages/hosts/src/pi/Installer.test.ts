import { Paths } from "@c3/core/runtime/Paths"
import { Effect } from "effect"
import { mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { piInstaller } from "./Installer.ts"

test("an extension that loads a c3 which is gone is pointed at the current one", async () => {
  const home = mkdtempSync(join(tmpdir(), "c3-pi-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const env = { HOME: home }
  const from = (root, effect, run = home) => {
    const paths = { config: home, state: home, run, dist: home, launcher: `${root}/bin/c3.cjs` }
    return Effect.runPromise(Effect.provideService(effect, Paths, paths))
  }
  const repoint = piInstaller.repoint(env, (path) => path.startsWith("/old/"))
  await from("/old", piInstaller.install({ env }))

  expect(await from("/new", repoint, "/another/run")).toBe(false)
  expect([await from("/new", repoint), await from("/new", repoint)]).toEqual([true, false])
  const text = readFileSync(join(home, ".pi/agent/extensions/c3.js"), "utf8")
  expect(text).toContain("file:///new/dist/pi-extension.mjs")
  expect(text).not.toContain("/old/")
})
