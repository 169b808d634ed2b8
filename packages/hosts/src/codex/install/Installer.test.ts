import { Paths } from "@c3/core/runtime/Paths"
import { Effect } from "effect"
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { parse } from "smol-toml"
import { expect, onTestFinished, test } from "vitest"
import { codexInstaller } from "./Installer.ts"

const PATHS = { config: "/c", state: "/s", run: "/r", launcher: "/my c3/bin/c3.cjs", dist: "/d" }

const withConfig = (text) => {
  const home = mkdtempSync(join(tmpdir(), "c3-codex-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const file = join(home, "config.toml")
  writeFileSync(file, text, { mode: 0o640 })
  const run = (action, dryRun = false) =>
    codexInstaller[action]({ dryRun, env: { CODEX_HOME: home } }).pipe(
      Effect.match({ onSuccess: (lines) => lines[0], onFailure: ({ message }) => message }),
      Effect.provideService(Paths, PATHS),
      Effect.runPromise,
    )
  return { home, file, run, read: () => readFileSync(file, "utf8") }
}

test("installs once, keeps the person's changes to its table, and uninstalls without a trace", async () => {
  const before = '# mine\nmodel = "m"\n\n[mcp_servers.other] # keep\ncommand = "x"\n'
  const { home, file, run, read } = withConfig(before)
  expect(await run("install", true)).toMatch(/^Would write/)
  expect(read()).toBe(before)
  expect(await run("install")).toMatch(/^Wrote/)
  expect(parse(read()).mcp_servers.c3).toMatchObject({
    command: process.execPath,
    args: [PATHS.launcher, "adapter"],
    default_tools_approval_mode: "approve",
    env: { C3_CONFIG_DIR: "/c", C3_STATE_DIR: "/s", C3_RUN_DIR: "/r", C3_CODEX_HOME: home },
  })
  expect(statSync(file).mode & 0o777).toBe(0o640)

  const changed = read().replace('"approve"', '"prompt"')
  writeFileSync(file, changed)
  expect(await run("install")).toContain("already")
  expect(await run("uninstall", true)).toMatch(/^Would remove/)
  expect(read()).toBe(changed)
  expect(await run("uninstall")).toMatch(/^Removed/)
  expect(read()).toBe(before)
  expect(await run("uninstall")).toContain("not installed")
})

test("a byte order mark, CRLF and a missing final newline all survive", async () => {
  const before = '\uFEFF# mine\r\nmodel = "m"'
  const { run, read } = withConfig(before)
  expect(await run("install")).toMatch(/^Wrote/)
  await run("uninstall")
  expect(read()).toBe(before)
})

test.each([
  ["model = m\n", "not valid TOML at line 1"],
  ['[mcp_servers.c3]\ncommand = "c3-codex-adapter"\n', "codex mcp remove c3"],
])("leaves %j as it is", async (text, reason) => {
  const { run, read } = withConfig(text)
  expect(await run("install")).toContain(reason)
  await run("uninstall")
  expect(read()).toBe(text)
})
