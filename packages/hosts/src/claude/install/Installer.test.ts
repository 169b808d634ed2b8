import { Paths } from "@c3/core/runtime/Paths"
import { Effect } from "effect"
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { claudeInstaller } from "./Installer.ts"
import { marketplaceFolder, planMarketplace } from "./Marketplace.ts"

test("a plugin that runs a launcher which is gone is pointed at the current one", async () => {
  const home = mkdtempSync(join(tmpdir(), "c3-claude-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  mkdirSync(join(home, "claude-plugin"))
  const paths = { config: home, state: join(home, "state"), run: home, dist: home, launcher: "/new/c3.cjs" }
  const old = planMarketplace({ ...paths, launcher: "/old/c3.cjs" })
  await Effect.runPromise(Effect.flatMap(old, ({ write }) => write))

  const repoint = claudeInstaller
    .repoint({ HOME: home, CLAUDE_CONFIG_DIR: home }, (path) => path.startsWith("/old/"))
    .pipe(Effect.provideService(Paths, paths))
  expect([await Effect.runPromise(repoint), await Effect.runPromise(repoint)]).toEqual([true, false])
  expect(readFileSync(join(marketplaceFolder(paths), "c3", ".mcp.json"), "utf8")).toContain("/new/c3.cjs")
})
