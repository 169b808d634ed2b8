import { anthropicMessages } from "@c3/testkit/model/AnthropicMessages"
import { startModelServer } from "@c3/testkit/model/ModelServer"
import { Plans } from "@c3/testkit/model/Plans"
import { CHECKOUT } from "@c3/testkit/Sandbox"
import { openTerminal } from "@c3/testkit/Terminal"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { isAlive } from "@c3/util/Processes"
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"

const PACKAGES = join(CHECKOUT, "test/hosts/node_modules/@anthropic-ai")
const KEY = "dummy-key"

const executable = () => {
  const found = readdirSync(PACKAGES)
    .map((name) => join(PACKAGES, name, "claude"))
    .find((path) => existsSync(path))
  if (!found) throw new Error("Claude Code is not installed. Run `node scripts/install-hosts.mjs`.")
  return found
}

export const bash = (command, more = {}) => ({ calls: [{ name: "Bash", input: { command, ...more } }] })
export const call = (name, input = {}) => ({ calls: [{ name, input }] })
export const c3Tool = (name, input = {}) => call(`mcp__plugin_c3_c3__${name}`, input)
/** A step in which the model repeats what its tools returned. */
export const echo = (label) => (request) => ({
  text: `${label}: ${request.results.map(({ text }) => text).join(" ")}`,
})

export const editJsonFile = (path, change) => {
  const value = JSON.parse(readFileSync(path, "utf8"))
  change(value)
  writeFileSync(path, JSON.stringify(value))
}

/** A world in which the pinned Claude Code is on PATH and talks to a scripted model. */
export const claudeWorld = async ({
  install = true,
  daemon = true,
  open = false,
  mode = "manual",
  mod = true,
  subscription = false,
} = {}) => {
  const world = await World.start({
    daemon,
    configure: ({ channels: { telegram } }) => {
      // These tests say more in a minute than Telegram lets a bot say in a group.
      telegram.rate_limits = false
      for (const group of Object.values(telegram.groups)) group.open = open
    },
  })
  const plans = new Plans()
  const model = await startModelServer(anthropicMessages, plans.script)
  world.onClose(() => model.close())
  const config = world.folder("home/.claude")
  const project = world.folder("project")
  const claude = join(world.bin, "claude")
  const settings = join(config, "settings.json")
  symlinkSync(executable(), claude)
  Object.assign(world.env, {
    CLAUDE_CONFIG_DIR: config,
    CLAUDE_CODE_TMPDIR: world.env.TMPDIR,
    ANTHROPIC_BASE_URL: model.url,
    ...(!subscription && { ANTHROPIC_API_KEY: KEY }),
    CLAUDE_CODE_QUESTION_PREVIEW_FORMAT: "markdown",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
    DISABLE_AUTOUPDATER: "1",
  })
  writeFileSync(
    join(config, ".claude.json"),
    JSON.stringify({
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [KEY] },
      projects: { [project]: { hasTrustDialogAccepted: true } },
    }),
  )
  if (subscription) {
    const tokens = { accessToken: KEY, refreshToken: KEY, expiresAt: Date.now() + 86_400_000 }
    const claudeAiOauth = { ...tokens, scopes: ["user:inference", "user:profile"], subscriptionType: "max" }
    writeFileSync(join(config, ".credentials.json"), JSON.stringify({ claudeAiOauth }), { mode: 0o600 })
  }
  // `./hold NAME` is a tool call that runs until the test lets it go.
  const hold =
    'echo $$ > "$1.pid"; touch "$1.started"; while [ -e hold ] && [ ! -e "$1.released" ]; do sleep 0.05; done'
  writeFileSync(join(project, "hold"), `#!/bin/sh\n${hold}\n`, { mode: 0o700 })
  writeFileSync(settings, JSON.stringify({ permissions: { allow: ["Bash(./hold free*)"] } }))
  if (install) {
    const { code, stdout, stderr } = await world.run(["install", "claude"])
    if (code !== 0) throw new Error(`c3 install claude failed:\n${stdout}${stderr}`)
  }

  const plugin = join(world.c3Home, "state/claude-plugin/c3")
  if (!mod) editJsonFile(join(plugin, "hooks/hooks.json"), (hooks) => delete hooks.modules)

  const exists = (name) => existsSync(join(project, name))
  return {
    world,
    topic: world.topic(),
    model,
    plans,
    project,
    settings,
    plugin,
    exists,
    started: (name) => eventually(() => exists(`${name}.started`), { what: `${name} to start` }),
    isHeld: (name) => isAlive(Number(readFileSync(join(project, `${name}.pid`), "utf8"))),
    release: (name) => writeFileSync(join(project, `${name}.released`), ""),
    /** The text of every transcript that Claude Code has written. */
    transcripts: () =>
      readdirSync(join(config, "projects"), { recursive: true, encoding: "utf8" })
        .filter((path) => path.endsWith(".jsonl"))
        .map((path) => readFileSync(join(config, "projects", path), "utf8"))
        .join(""),
    /** How often the model was given this chat message in the conversation as it stands. */
    timesTold: (text) =>
      model.requests.findLast(({ tools }) => tools.length > 0).transcript.split(`${text}\n</c3-message>`)
        .length - 1,

    run: (...args) => {
      // As from another session's shell tool, whose variables must not make this one look interactive.
      const env = { CLAUDECODE: "1", CLAUDE_CODE_ENTRYPOINT: "cli" }
      const running = world.spawn(claude, args, { cwd: project, env })
      running.child.stdin.end()
      return running.finished
    },

    open: async (...args) => {
      const command = [claude, "--permission-mode", mode, ...args] as const
      const terminal = await openTerminal({ command, cwd: project, env: world.env })
      world.onClose(() => terminal.close())
      await terminal.waitFor(/mode on|Do you want to/)
      const status = () => JSON.parse(readFileSync(join(config, "sessions", `${terminal.pid}.json`), "utf8"))
      const reaches = (wanted) => eventually(() => status().status === wanted, { what: `status ${wanted}` })
      return {
        ...terminal,
        conversation: () => status().sessionId,
        idle: () => reaches("idle"),
        /** Presses a key in a dialog until it closes: a dialog ignores keys for its first moments. */
        choose: async (key) => {
          await reaches("waiting")
          await eventually(async () => {
            if (status().status !== "waiting") return true
            await terminal.press(key)
            return eventually(() => status().status !== "waiting", { timeoutMs: 1500 })
          })
        },
        attach: async () => {
          plans.on("exactly this text", c3Tool("attach", { expr: "orchard" }))
          await eventually(async () => (await world.run(["sessions"])).stdout.includes("Claude Code"))
          await terminal.enter("/c3:attach orchard")
          // The mod attaches by itself, and without it the model does.
          await terminal.waitFor(/Called plugin:c3:c3|⎿.*Attached/)
          await reaches("idle")
        },
      }
    },
  }
}
