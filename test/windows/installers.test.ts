import { readToml } from "@c3/util/TomlFile"
import { Effect } from "effect"
import { readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { Machine } from "./Machine.ts"

const HOSTS = ["cursor", "agy", "dcode", "desktop", "grok", "codex", "opencode"]

test("each installer writes commands that run, knows them again, and removes them", async () => {
  const machine = new Machine()
  const { topic, telegram } = await machine.paired()
  const json = (name) => JSON.parse(machine.read(name))
  for (const host of HOSTS) {
    await machine.c3("install", host)
    expect(await machine.c3("install", host)).toContain("already installed")
  }

  // Hosts strip the environment, so each entry has to name c3's folders itself.
  const start = ({ command, args, env = {} }, name?) =>
    machine.host([command, ...args], { name, env: { C3_HOME: undefined, ...env } })
  for (const entry of [
    json("AppData/Roaming/Claude/claude_desktop_config.json").mcpServers.c3,
    ...[".grok", ".codex"].map(
      (folder) => Effect.runSync(readToml(join(machine.home, folder, "config.toml"))).value.mcp_servers.c3,
    ),
  ]) {
    const host = await start(entry)
    expect(await host.text("topics")).toContain("orchard")
    await host.close()
  }

  const hook = async (event, payload) => {
    const { command } = json(".cursor/hooks.json").hooks[event][0]
    const stdin = JSON.stringify({
      hook_event_name: event,
      conversation_id: "one",
      cursor_version: "1",
      ...payload,
    })
    return await machine.exec([machine.env.ComSpec, "/d", "/s", "/c", `"${command}"`], {
      verbatim: true,
      stdin,
      env: { C3_HOME: undefined },
    })
  }
  expect(json(".cursor/hooks.json").hooks.stop[0].command).toMatch(
    /^C:\/"Program Files"\/nodejs\/node\.exe "/,
  )
  const cursor = await start(json(".cursor/mcp.json").mcpServers.c3, "Cursor")
  const attached = await cursor.text("attach", { name: "orchard" })
  await hook("afterMCPExecution", {
    tool_name: "attach",
    tool_input: '{"name":"orchard"}',
    result_json: JSON.stringify({ content: [{ type: "text", text: attached }] }),
  })
  topic.say("Carry on")
  await telegram.confirmed()
  expect(await hook("stop", { status: "completed" })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Carry on"),
  })

  // The same line has to work in Git's bash. `exec` is for Wine, in which bash cannot fork and then run a program.
  const bash = ["C:\\Program Files\\Git\\bin\\bash.exe", "-c", 'eval "exec $HOOK"']
  const env = { HOOK: json(".gemini/config/hooks.json").c3.Stop[0].command }
  expect(await machine.exec(bash, { env, stdin: "{}" })).toMatchObject({ code: 0, stdout: "{}\n" })

  for (const host of HOSTS) await machine.c3("uninstall", host)
  const left = readdirSync(machine.home, { recursive: true, withFileTypes: true })
  expect(
    left
      .filter(
        (it) =>
          it.isFile() &&
          statSync(join(it.parentPath, it.name)).size > 0 &&
          !it.parentPath.startsWith(machine.c3Home),
      )
      .map((it) => join(it.parentPath, it.name)),
  ).toEqual([])
})

test("Claude Code's installer runs a `claude` that is a batch file, and points the plugin at the pipe", async () => {
  const machine = new Machine()
  machine.program(
    "note.cjs",
    'require("fs").appendFileSync(process.env.USERPROFILE + "/calls", JSON.stringify(process.argv.slice(2)) + "\\n")',
  )
  machine.program("claude.cmd", '@node "%~dp0note.cjs" %*\r\n')
  await machine.c3("install", "claude")
  expect(machine.read("calls")).toContain(JSON.stringify(`${machine.env.C3_HOME}\\state\\claude-plugin`))
  expect(machine.read("c3/state/claude-plugin/c3/hooks/installed.js")).toContain(
    String.raw`"socket": "\\\\.\\pipe\\`,
  )
})
