import { connectClient } from "@c3/hosts/codex/protocol/Client"
import { sharedSocket } from "@c3/hosts/codex/protocol/Home"
import { overSocket } from "@c3/hosts/codex/protocol/Transports"
import { startModelServer } from "@c3/testkit/model/ModelServer"
import { openAiResponses } from "@c3/testkit/model/OpenAiResponses"
import { Plans } from "@c3/testkit/model/Plans"
import { CHECKOUT } from "@c3/testkit/Sandbox"
import { openTerminal } from "@c3/testkit/Terminal"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { Effect } from "effect"
import { existsSync, readdirSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"

const PACKAGES = join(CHECKOUT, "test/hosts/node_modules/@openai")

export const codexProgram = () => {
  const found = readdirSync(PACKAGES, { recursive: true, encoding: "utf8" }).find((it) =>
    it.endsWith("/bin/codex"),
  )
  if (!found) throw new Error("Codex is not installed. Run `node scripts/install-hosts.mjs`.")
  return join(PACKAGES, found)
}

const call = (name, input = {}) => ({ calls: [{ name, input }] })
export const codexSteps = {
  call,
  c3: (name, input = {}) => call(`mcp__c3.${name}`, input),
  /** By default Codex goes back to the model after 10 s, which would end a turn that a test means to hold open. */
  escalated: (cmd) =>
    call("exec_command", {
      cmd,
      sandbox_permissions: "require_escalated",
      justification: "To test",
      yield_time_ms: 30_000,
    }),
  patch: (body) =>
    call("exec_command", { cmd: `apply_patch <<'END'\n*** Begin Patch\n${body}\n*** End Patch\nEND` }),
}

/** A step at which the model waits until it is released. */
export const gate = (step = {}) => {
  let release
  return {
    step: () => new Promise((resolve) => (release = () => resolve(step))),
    reached: () => eventually(() => release, { what: "the model to reach the gate" }),
    release: () => release(),
  }
}

const settings = (url, project) => `# The person's own settings
model = "mock-model"
model_provider = "mock"
approval_policy = "on-request"
sandbox_mode = "read-only"
check_for_update_on_startup = false
thread_unload_delay_secs = 1 # 60 by default
mcp_optional_startup_grace_ms = 20000 # By default a turn begins without the tools of a server that is still starting

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
wire_api = "responses"

[projects."${project}"]
trust_level = "trusted"

[features]
plugins = false
apps = false
shell_snapshot = false
default_mode_request_user_input = true

[analytics]
enabled = false
`

/** Installs c3 in a Codex that talks to a scripted model. */
export const addCodex = async (world, { more = "" } = {}) => {
  const plans = new Plans()
  const originators = new Set()
  const format = (path, body, response, play) => {
    originators.add(response.req.headers.originator)
    return openAiResponses(path, body, response, play)
  }
  const model = await startModelServer(format, plans.script)
  world.onClose(() => model.close())
  const home = world.folder("home/.codex")
  const project = world.folder("codex-project")
  const codex = join(world.bin, "codex")
  symlinkSync(codexProgram(), codex)
  writeFileSync(join(home, "config.toml"), settings(model.url, project) + more)
  const { code, stdout, stderr } = await world.run(["install", "codex"])
  if (code !== 0) throw new Error(`c3 install codex failed:\n${stdout}${stderr}`)

  const locks = join(home, "thread-writer-locks")
  const openThreads = () =>
    (existsSync(locks) ? readdirSync(locks) : [])
      .filter((it) => !it.startsWith("."))
      .map((it) => it.replace(".lock", ""))

  const open = async (...args) => {
    const before = openThreads()
    const terminal = await openTerminal({ command: [codex, ...args], cwd: project, env: world.env })
    world.onClose(() => terminal.close())
    await terminal.waitFor("mock-model default")
    const thread = await eventually(() => openThreads().find((it) => !before.includes(it)))
    const idle = () => terminal.waitFor((screen) => !/esc to (interrupt|cancel)/.test(screen))
    // Typed key by key, a line is taken for a paste, and its Enter for a line break.
    const type = async (line) => {
      await terminal.press("-l", "--", `\x1b[200~${line}\x1b[201~`)
      await terminal.waitFor(line)
      await terminal.press("Enter")
    }
    return {
      ...terminal,
      thread,
      idle,
      type,
      attach: async (expr) => {
        const done = `Attached by ${expr}.`
        await type(plans.on(`attach ${expr} now`, codexSteps.c3("attach", { expr }), { text: done }))
        await terminal.waitFor(done)
      },
      allow: () => terminal.answer("Yes, proceed", "y"),
      quit: async () => {
        await terminal.close()
        await eventually(() => !openThreads().includes(thread), { what: "the thread to close" })
      },
      resume: () => open(...args.filter((it) => it.startsWith("--")), "resume", thread),
    }
  }

  /** Calls the shared server as one more client. */
  const ask = (method, params) =>
    connectClient(overSocket(sharedSocket(home)), () => {}).pipe(
      Effect.flatMap((client) => client.call(method, params)),
      Effect.scoped,
      Effect.runPromise,
    )

  return {
    ask,
    model,
    plans,
    project,
    home,
    open,
    originators,
    /** Waits until Codex's own queue holds this many messages for the desk's thread. */
    queued: ({ thread }, count) =>
      eventually(async () => (await ask("thread/queue/list", { threadId: thread })).data.length === count, {
        what: `${count} in Codex's queue`,
      }),
    exists: (name) => existsSync(join(project, name)),
    /** How often the model was given this chat message in the conversation as it stands. */
    timesTold: (text) => model.requests.at(-1).transcript.split(`${text}\n</c3-message>`).length - 1,
    /** Left to itself, the terminal would copy Codex into the home and start a server that outlives the test. */
    startServer: async () => {
      const started = Date.now() - 50
      const server = world.spawn(codex, ["app-server", "--listen", "unix://"])
      // Asked to stop, it would first wait for a turn that a failed test has left running.
      world.onClose(() => server.kill("SIGKILL"))
      await eventually(() => statSync(sharedSocket(home)).mtimeMs >= started)
      return server
    },
  }
}

export const codexWorld = async ({ more = "", topics = ["orchard"] } = {}) => {
  // These tests say more in a minute than Telegram lets a bot say in a group.
  const world = await World.start({
    topics,
    configure: ({ channels }) => void (channels.telegram.rate_limits = false),
  })
  return { world, topic: world.topic(), ...(await addCodex(world, { more })) }
}
