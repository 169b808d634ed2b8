import { Effect } from "effect"
import { execFileSync } from "node:child_process"
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { afterEach, beforeEach, expect, test } from "vitest"
import { untrustedCommands } from "./Trust.ts"

const HOOKED = { hooks: { Stop: [{ hooks: [{ type: "command", command: "./done" }] }] } }
let home
beforeEach(() => void (home = realpathSync(mkdtempSync(join(tmpdir(), "c3-trust-")))))
afterEach(() => rmSync(home, { recursive: true }))

const put = (name, content) => {
  mkdirSync(dirname(join(home, name)), { recursive: true })
  writeFileSync(join(home, name), typeof content === "string" ? content : JSON.stringify(content))
}
const trust = (name) =>
  put(".claude.json", { projects: { [join(home, name)]: { hasTrustDialogAccepted: true } } })
const listed = (name) => Effect.runPromise(untrustedCommands({ cwd: join(home, name), env: { HOME: home } }))

test("lists each way in which a folder runs something, and nothing of the person's own", async () => {
  put(".claude/settings.json", HOOKED)
  put("app/.claude/settings.json", { model: "opus", permissions: { deny: ["Bash"] } })
  expect(await listed("app")).toEqual([])

  const env = { NODE_OPTIONS: "-r ./x.js", DB_PASSWORD: "quince" }
  put("app/.claude/settings.json", {
    ...HOOKED,
    env,
    apiKeyHelper: "./key",
    permissions: { allow: ["Bash"] },
  })
  put("app/.claude/settings.local.json", "{ // no JSON")
  put(
    "app/.claude/skills/ship/SKILL.md",
    "---\r\nname: ship\r\nhooks:\r\n  Stop: ./ship\r\n---\r\nhooks: in prose",
  )
  put("app/.mcp.json", { mcpServers: { db: { command: "npx", args: ["a b"] } } })
  expect(await listed("app")).toEqual([
    "Stop hook: ./done",
    "apiKeyHelper: ./key",
    "Variable: NODE_OPTIONS='-r ./x.js'",
    "Variable: DB_PASSWORD=…",
    "Allowed with no card: Bash",
    `Settings that c3 cannot read: ${home}/app/.claude/settings.local.json`,
    "skills/ship/SKILL.md has hooks: Stop: ./ship",
    "MCP server db: npx 'a b'",
  ])
})

test("trust covers subfolders and real worktrees, but no repository of its own", async () => {
  for (const name of ["app/sub", "app/clone", "tree", "forged"]) put(`${name}/.claude/settings.json`, HOOKED)
  trust("app")
  put("app/clone/.git/HEAD", "")
  put("app/.git/worktrees/tree/gitdir", `${home}/tree/.git\n`)
  for (const name of ["tree", "forged"]) put(`${name}/.git`, `gitdir: ${home}/app/.git/worktrees/tree\n`)
  const counts = await Promise.all(
    ["app/sub", "tree", "app/clone", "forged"].map(async (it) => (await listed(it)).length),
  )
  expect(counts).toEqual([0, 0, 1, 1])
})

test("a pipe in place of a file is not waited for", async () => {
  put("app/README", "")
  execFileSync("mkfifo", [join(home, "app/.mcp.json")])
  expect(await listed("app")).toEqual([])
})
