import { Paths } from "@c3/core/runtime/Paths"
import { installers } from "@c3/hosts/Hosts"
import { LAUNCHER, Sandbox } from "@c3/testkit/Sandbox"
import { Effect } from "effect"
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs"
import { dirname, join } from "node:path"
import { expect, onTestFinished, test } from "vitest"

const JSON_FILE = `{\r\n\t// Mine\r\n\t"mcpServers": {\r\n\t\t"other": { "command": "é", "args": [1.0] } // also mine\r\n\t},\r\n\t"theme": "dark",\r\n}\r\n`
const TOML_FILE = `# Mine\nmodel = "é"  # also mine\n\n[mcp_servers.other]\ncommand = 'x'\n`
const APPS = process.platform === "darwin" ? "Library/Application Support" : ".config"

const CONFIGS = {
  codex: ".codex/config.toml",
  grok: ".grok/config.toml",
  cursor: ".cursor/mcp.json",
  agy: ".gemini/config/mcp_config.json",
  dcode: ".deepagents/.mcp.json",
  desktop: `${APPS}/Claude/claude_desktop_config.json`,
}

const start = () => {
  const sandbox = new Sandbox()
  onTestFinished(() => sandbox.close())
  const at = (name) => join(sandbox.home, name)
  return {
    sandbox,
    at,
    put: (name, text) => {
      mkdirSync(dirname(at(name)), { recursive: true })
      writeFileSync(at(name), text)
    },
    /** Every folder and file under HOME, with each file's mode and bytes. */
    home: () =>
      Object.fromEntries(
        readdirSync(sandbox.home, { recursive: true }).map((name) => {
          const stats = statSync(at(name))
          return [
            name,
            stats.isFile() ? `${stats.mode.toString(8)} ${readFileSync(at(name), "latin1")}` : "folder",
          ]
        }),
      ),
    /** Runs an installer in this process, which is far quicker than the command. */
    c3: async (verb, host, { dryRun = false } = {}) => {
      const [state, run] = ["state", "run"].map((name) => join(sandbox.c3Home, name))
      const paths = { config: sandbox.c3Home, state, run, launcher: LAUNCHER, dist: "" }
      const running = installers.find((it) => it.host === host)[verb]({ dryRun, env: sandbox.env })
      return (await Effect.runPromise(Effect.provideService(running, Paths, paths))).join("\n")
    },
  }
}

test.each(Object.entries(CONFIGS))("the installer for %s keeps every rule", async (host, name) => {
  const { sandbox, at, put, home, c3 } = start()
  const own = name.endsWith(".toml") ? TOML_FILE : JSON_FILE
  const refuses = async (verb, text, reason) => {
    put(name, text)
    const before = home()
    const refusal = await c3(verb, host).catch((error) => error.message)
    expect(refusal).toContain(at(name))
    expect(refusal).toMatch(reason)
    expect(home()).toEqual(before)
  }
  for (const verb of ["install", "uninstall"]) await refuses(verb, `${own}“oops”`, /line \d/)
  await refuses("install", Buffer.from(own, "latin1"), /UTF-8/)
  await refuses("install", own.replace("other", "c3"), /already has another/)

  put(name, own)
  chmodSync(at(name), 0o640)
  const before = home()
  expect(await c3("install", host, { dryRun: true })).toMatch(/^Would /)
  expect(home()).toEqual(before)

  await c3("install", host)
  const installed = home()
  expect(installed[name]).toMatch(/^100640 [^]*Mine[^]*also mine[^]*c3\.cjs/)
  expect(await sandbox.run([`install-${host}`])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("already"),
  })
  expect(await c3("uninstall", host, { dryRun: true })).toMatch(/^Would /)
  expect(home()).toEqual(installed)

  await c3("uninstall", host)
  expect(home()).toEqual(before)
  expect(await c3("uninstall", host)).toContain("not installed")
})

test("hooks join the person's own, and a command or a link of theirs is left alone", async () => {
  const { at, put, home, c3 } = start()
  put(".cursor/hooks.json", '{"version":1,"hooks":{"stop":[{"command":"node /opt/c3/bin/c3.cjs ping"}]}}')
  put(".cursor/commands/c3-fetch.md", "# My own")
  put("dotfiles/mcp.json", '{ "mcpServers": {} }\n')
  symlinkSync(at("dotfiles/mcp.json"), at(".cursor/mcp.json"))
  const before = home()

  expect(await c3("install", "cursor")).toContain(`Kept your own ${at(".cursor/commands/c3-fetch.md")}`)
  const { hooks } = JSON.parse(readFileSync(at(".cursor/hooks.json"), "utf8"))
  expect(hooks.stop.map(({ command }) => /ping|hook cursor stop/.exec(command)[0])).toEqual([
    "ping",
    "hook cursor stop",
  ])
  expect(lstatSync(at(".cursor/mcp.json")).isSymbolicLink()).toBe(true)
  await c3("uninstall", "cursor")
  expect(home()).toEqual(before)
})

test("permissions are added, and those that the person had or added since outlast uninstalling", async () => {
  const { sandbox, at, put, c3 } = start()
  const file = ".cursor/cli-config.json"
  const permissions = () => JSON.parse(readFileSync(at(file), "utf8")).permissions
  put(file, '{"permissions":{"allow":["Mcp(c3:*)"]}}')
  await c3("install", "cursor")
  expect(permissions()).toEqual({
    allow: ["Mcp(c3:*)", `Read(${sandbox.c3Home}/state/downloads/**)`],
    deny: [],
  })
  put(file, JSON.stringify({ permissions: { ...permissions(), deny: ["Shell(rm)"] } }))
  await c3("uninstall", "cursor")
  expect(permissions()).toEqual({ allow: ["Mcp(c3:*)"], deny: ["Shell(rm)"] })
})

test("a bad second file stops the first from being written, and an empty home is left empty", async () => {
  const { sandbox, put, home, c3 } = start()
  await c3("install", "cursor")
  await c3("uninstall", "cursor")
  expect(home()).toEqual({})

  put(".cursor/hooks.json", '{"hooks":{"stop":{}}}')
  const before = home()
  expect(await sandbox.run(["install", "Cursor"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("hooks.stop must be a list"),
  })
  expect(home()).toEqual(before)
})

test("installing again from another place updates the entry, and keeps what the person added to it", async () => {
  const { at, put, c3 } = start()
  const old = {
    command: "/old/node",
    args: ["/old/bin/c3.cjs", "adapter"],
    env: { MINE: "1" },
    disabled: true,
  }
  put(CONFIGS.agy, JSON.stringify({ mcpServers: { c3: old } }))
  await c3("install", "agy")
  const { mcpServers } = JSON.parse(readFileSync(at(CONFIGS.agy), "utf8"))
  expect(mcpServers.c3).toMatchObject({ command: process.execPath, env: { MINE: "1" }, disabled: true })
  expect(mcpServers.c3.args[0]).not.toContain("/old/")
})
