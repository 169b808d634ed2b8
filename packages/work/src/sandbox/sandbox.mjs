// Runs one shell command in the sandbox: `node sandbox.mjs RULES COMMAND [ARGUMENT…]`.
// The library keeps global state, blocks, and runs proxies, so it gets a process of its own. This is plain
// JavaScript, so that Node can run it both from the source and from the build.
import { SandboxManager } from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-manager.js"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmdirSync, rmSync } from "node:fs"
import { constants, tmpdir } from "node:os"
import { join } from "node:path"

const CANNOT_START = 125

const [rules, command, ...args] = process.argv.slice(2)
const { writable, readOnly, readOnlyNames, reservedNames, unreadable, hosts } = JSON.parse(rules)
const quote = (word) => `'${word.replaceAll("'", String.raw`'\''`)}'`
const cwd = process.cwd()
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "c3-sandbox-")))
const temp = join(scratch, "tmp")
const inProject = (names) =>
  [...new Set([writable, cwd])].flatMap((it) => names.map((name) => join(it, name)))
const placeholders = inProject(reservedNames).filter((it) => !existsSync(it))
const blocked = new Set()
let child

const run = async () => {
  for (const folder of [temp, ...placeholders]) mkdirSync(folder, { recursive: true })
  // The library mounts /dev/null on names such as `.bashrc` in its own folder, and pytest fails when it meets those.
  process.chdir(scratch)
  process.env.CLAUDE_CODE_TMPDIR = temp
  const { errors, warnings } = SandboxManager.checkDependencies()
  // The one warning is that it cannot block Unix sockets, through which a command could leave.
  if (errors.length + warnings.length > 0) throw new Error([...errors, ...warnings].join(", "))
  await SandboxManager.initialize(
    {
      network: { allowedDomains: hosts, deniedDomains: [] },
      filesystem: {
        denyRead: unreadable,
        allowWrite: [writable, temp],
        denyWrite: [...inProject(readOnlyNames), ...readOnly].filter(existsSync),
      },
    },
    async ({ host }) => (blocked.add(host), false),
  )
  const line = ["/bin/sh", "-c", command, "sh", ...args].map(quote).join(" ")
  // These tools fail when they cannot write their cache.
  const caches = {
    GOCACHE: join(temp, "go"),
    UV_CACHE_DIR: join(temp, "uv"),
    npm_config_cache: join(temp, "npm"),
  }
  child = spawn(`exec ${await SandboxManager.wrapWithSandbox(line)}`, {
    cwd,
    shell: true,
    stdio: "inherit",
    // npm's look for its own update would be reported as a connection that the command needs.
    env: { ...process.env, ...caches, npm_config_update_notifier: "false" },
  })
  const [code, signal] = await once(child, "exit")
  if (code !== 0 && blocked.size > 0)
    console.error(`Error: the sandbox blocked connections to ${[...blocked].slice(0, 5).join(", ")}`)
  return code ?? 128 + constants.signals[signal]
}

const finish = async (code) => {
  SandboxManager.cleanupAfterCommand()
  await SandboxManager.reset().catch(() => {})
  try {
    rmSync(scratch, { recursive: true, force: true })
    for (const folder of placeholders) rmdirSync(folder)
  } finally {
    process.exit(code)
  }
}

process.on("SIGTERM", () => (child ? child.kill("SIGKILL") : finish(CANNOT_START)))
await finish(await run().catch(({ message }) => (console.error(message), CANNOT_START)))
