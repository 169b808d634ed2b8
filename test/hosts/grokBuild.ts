import { chatCompletions } from "@c3/testkit/model/ChatCompletions"
import { startModelServer } from "@c3/testkit/model/ModelServer"
import { Plans } from "@c3/testkit/model/Plans"
import { CHECKOUT } from "@c3/testkit/Sandbox"
import { openTerminal } from "@c3/testkit/Terminal"
import { eventually } from "@c3/testkit/Waiting"
import { World } from "@c3/testkit/World"
import { existsSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { brotliDecompressSync } from "node:zlib"

const START_TRIES = 3

const PACKAGE = join(
  CHECKOUT,
  `test/hosts/node_modules/@xai-official/grok-${process.platform}-${process.arch}`,
)

/** The package holds it compressed, and its own launcher would unpack it again in every private home. */
const executable = () => {
  const path = join(PACKAGE, "bin/grok")
  if (existsSync(path)) return path
  if (!existsSync(`${path}.br`))
    throw new Error("Grok Build is not installed. Run `node scripts/install-hosts.mjs`.")
  writeFileSync(`${path}.${process.pid}`, brotliDecompressSync(readFileSync(`${path}.br`)), { mode: 0o755 })
  renameSync(`${path}.${process.pid}`, path)
  return path
}

export const call = (name, input = {}) => ({ calls: [{ name, input }] })
export const shell = (command) => call("run_terminal_command", { command, description: "A test's command" })
export const c3Tool = (name, input = {}) => call("use_tool", { tool_name: `c3__${name}`, tool_input: input })
export const echo = (label) => (request) => ({
  text: `${label}: ${request.results.map(({ text }) => text).join(" ")}`,
})

/** Puts the pinned Grok Build on a world's PATH, with c3 installed in it and a scripted model behind it. */
export const addGrok = async (world: World, { settings = "", install = true } = {}) => {
  const plans = new Plans()
  // Grok's own requests, for a title or a suggestion, offer one tool at most or forbid them.
  const model = await startModelServer(chatCompletions, (request, hangUp) =>
    request.tools.length > 1 && !request.said.includes("Do NOT call any tools")
      ? plans.script(request, hangUp)
      : { text: "A side answer" },
  )
  const home = world.folder("home/.grok")
  const project = world.folder("project")
  const grok = join(world.bin, "grok")
  const read = (name) => (existsSync(join(home, name)) ? readFileSync(join(home, name), "utf8") : "")
  world.onClose(async () => {
    // The leader outlives its terminals.
    const pid = Number.parseInt(read("leader.lock"))
    if (pid > 1) process.kill(pid, "SIGKILL")
    await model.close()
  })
  symlinkSync(executable(), grok)
  writeFileSync(
    join(home, "config.toml"),
    `models.default = "mock"\nfeatures.remote_fetch = false\n` +
      `[model.mock]\nmodel = "mock"\nbase_url = "${model.url}/v1"\napi_key = "dummy"\n` +
      `[cli]\nauto_update = false\n${settings}\n`,
  )
  if (install) {
    const { code, stderr } = await world.run(["install", "grok"])
    if (code !== 0) throw new Error(`c3 install grok failed:\n${stderr}`)
  }

  const sessions = async () =>
    (await world.json<Array<Record<string, never>>>("sessions")).filter(({ host }) => host === "grok")

  const open = (...args) => start(args, START_TRIES)
  const start = async (args, triesLeft) => {
    const terminal = await openTerminal({ command: [grok, ...args], cwd: project, env: world.env })
    world.onClose(() => terminal.close())
    const conversation = () =>
      JSON.parse(read("active_sessions.json")).find(({ pid }) => pid === terminal.pid).session_id
    const id = await eventually(conversation).catch(() => undefined)
    if (id === undefined) {
      // Only Grok's own race is retried: a terminal that reconnects to its leader at start opens nothing.
      const raced = new RegExp(`"pid":${terminal.pid},.*leader.ipc.reconnected`).test(
        read("logs/unified.jsonl"),
      )
      if (!raced || triesLeft === 1)
        throw new Error(`Grok opened no conversation:\n${await terminal.screen()}`)
      await terminal.close()
      return start(args, triesLeft - 1)
    }
    await terminal.waitFor("❯")
    await eventually(async () => (await sessions()).some(({ pid }) => pid === terminal.pid))
    const choose = async (option) => {
      const [, key] = new RegExp(`(\\d) \\(.\\) ${option}`).exec(await terminal.waitFor(option))!
      await terminal.answer(option, key)
    }
    return {
      ...terminal,
      conversation,
      choose,
      type: (line) => terminal.enter(line),
      idle: () => terminal.waitFor((screen) => !screen.includes("[stop]")),
      allow: () => choose("Yes, proceed"),
      quit: () => terminal.close(),
      resume: () => open("--resume", id),
      attach: async (name = "orchard") => {
        await terminal.enter(
          plans.on(`join ${name} please`, c3Tool("attach", { name }), { text: "Now attached." }),
        )
        await terminal.waitFor("Now attached.")
      },
    }
  }

  return {
    world,
    topic: world.topic(),
    model,
    plans,
    project,
    grok,
    open,
    sessions,
    /** Grok tells the model only how many tools a server has, and logs which. */
    offeredTools: () => {
      const folder = join(home, "sessions")
      const log = readdirSync(folder, { recursive: true, encoding: "utf8" }).find((it) =>
        it.endsWith("/events.jsonl"),
      )
      return JSON.parse(/"tools":(\[.*?\])/.exec(readFileSync(join(folder, log!), "utf8"))![1])
    },
    exists: (name) => existsSync(join(project, name)),
    /** How often the model was given this chat message in the conversation as it stands. */
    timesTold: (text) =>
      model.requests.findLast(({ tools }) => tools.length > 1)!.transcript.split(`${text}\n</c3-message>`)
        .length - 1,
  }
}

export const quietWorld = ({ open = false } = {}) =>
  World.start({
    configure: ({ channels: { telegram } }) => {
      // These tests say more in a minute than Telegram lets a bot say in a group.
      Object.assign(telegram, { rate_limits: false })
      for (const group of Object.values(telegram.groups)) Object.assign(group, { open })
    },
  })
