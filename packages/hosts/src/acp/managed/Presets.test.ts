import { it } from "@effect/vitest"
import { Effect } from "effect"
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { parse } from "smol-toml"
import { expect, onTestFinished } from "vitest"
import { runners } from "../../Hosts.ts"

const setUp = (name, files) => {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "c3-presets-")))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const write = (path, content) => {
    mkdirSync(dirname(join(home, path)), { recursive: true })
    writeFileSync(join(home, path), typeof content === "string" ? content : JSON.stringify(content))
  }
  for (const [path, content] of Object.entries({ "project/.git/HEAD": "", ...files })) write(path, content)
  const program = { cwd: join(home, "project"), env: { HOME: home, C3_STATE_DIR: join(home, "state") } }
  return { home, write, program, preset: runners.find((it) => it.name === name) }
}

it.scoped("Gemini's allow rules become requests, and keep their places among its denials", () =>
  Effect.gen(function* () {
    const { preset, program } = setUp("gemini", {
      ".gemini/settings.json": '{ // mine\n "tools": { "allowed": ["run_shell_command(git)"] } }',
      ".gemini/policies/own.toml":
        '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "git push"\ndecision = "deny"\npriority = 500\n',
    })
    const { args } = yield* preset.prepare({ program })
    const { rule } = parse(readFileSync(join(args[1], "c3.toml"), "utf8"))
    expect(
      rule.toSorted((a, b) => b.priority - a.priority).map((it) => [it.commandPrefix, it.decision]),
    ).toEqual([
      ["git push", "deny"],
      ["git", "ask_user"],
      [undefined, "deny"],
    ])
  }),
)

it.scoped("Gemini's nearest rule decides whether a folder is trusted", () =>
  Effect.gen(function* () {
    const { preset, program, write, home } = setUp("gemini", {
      "project/.gemini/settings.json": { mcpServers: { helper: { command: "./serve" } } },
    })
    write(".gemini/trustedFolders.json", { [home]: "TRUST_FOLDER" })
    expect(yield* preset.untrustedCommands(program)).toEqual([])
    write(".gemini/trustedFolders.json", { [home]: "TRUST_FOLDER", [program.cwd]: "DO_NOT_TRUST" })
    expect((yield* preset.untrustedCommands(program)).join()).toMatch(/c3's own tools.*helper: \.\/serve/)
    expect((yield* preset.prepare({ program, skipFolderSettings: true })).env).toEqual({})
  }),
)

it.scoped("Cursor gets the person's settings without their allow rules, and keeps its conversations", () =>
  Effect.gen(function* () {
    const { preset, program, write } = setUp("cursor", {
      ".cursor/cli-config.json": {
        approvalMode: "unrestricted",
        permissions: { allow: ["Shell(git)"], deny: ["Read(.env)"] },
      },
      ".cursor/permissions.json": { terminalAllowlist: ["git"] },
      ".cursor/chats/one": "hello",
    })
    const folder = (yield* preset.prepare({ program })).env.CURSOR_CONFIG_DIR
    expect(readdirSync(folder).sort()).toEqual(["chats", "cli-config.json"])
    expect(JSON.parse(readFileSync(join(folder, "cli-config.json"), "utf8"))).toMatchObject({
      approvalMode: "allowlist",
      permissions: { allow: [], deny: ["Read(.env)"] },
    })
    write("project/.cursor/cli.json", { permissions: { allow: ["Shell(rm)"] } })
    expect((yield* preset.untrustedCommands(program)).join()).toContain("Shell(rm)")
    expect((yield* Effect.flip(preset.prepare({ program, skipFolderSettings: true }))).message).toContain(
      "not trusted",
    )
  }),
)
