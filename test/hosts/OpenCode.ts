import { chatCompletions } from "@c3/testkit/model/ChatCompletions"
import { startModelServer } from "@c3/testkit/model/ModelServer"
import { Plans } from "@c3/testkit/model/Plans"
import { CHECKOUT } from "@c3/testkit/Sandbox"
import { openTerminal } from "@c3/testkit/Terminal"
import { eventually } from "@c3/testkit/Waiting"
import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { call, quietWorld } from "./grokBuild.ts"

export const PROGRAM = join(
  CHECKOUT,
  `test/hosts/node_modules/opencode-${process.platform}-${process.arch}/bin/opencode`,
)

export const OFFLINE = {
  OPENCODE_DISABLE_AUTOUPDATE: "1",
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
  OPENCODE_DISABLE_MODELS_FETCH: "1",
  // It installs a package for plugins at each start.
  npm_config_offline: "true",
}

/** Its 200 MB take a while to start on a busy machine. */
const STARTING = { timeoutMs: 90_000 }

export const shell = (command) => call("bash", { command, description: "A test's command" })
export const c3Tool = (name, input = {}) => call(`c3_${name}`, input)

const sideAnswer = ({ said }) => {
  const topic = said.includes("Generate a title") && /<c3-message.*\n(.*)/.exec(said)?.[1]
  return topic ? `About ${topic}` : "A side answer"
}

/** Puts a scripted model behind a world's OpenCode, and installs c3 in it. */
export const addOpenCode = async (world, settings) => {
  const plans = new Plans()
  // It asks for a title, and for a summary, with no tools.
  const model = await startModelServer(chatCompletions, (request, hangUp) =>
    request.tools.length > 0 ? plans.script(request, hangUp) : { text: sideAnswer(request) },
  )
  world.onClose(() => model.close())
  const mock = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${model.url}/v1`, apiKey: "dummy" },
    models: { mock: { name: "Mock Model", limit: { context: 100_000, output: 4000 } } },
  }
  writeFileSync(
    join(world.folder("home/.config/opencode"), "opencode.json"),
    JSON.stringify({ model: "mock/mock", enabled_providers: ["mock"], provider: { mock }, ...settings }),
  )
  const { code, stderr } = await world.run(["install", "opencode"])
  if (code !== 0) throw new Error(`c3 install opencode failed:\n${stderr}`)
  return { world, plans, model, project: world.folder("project") }
}

export const openCodeWorld = async (settings = {}) => {
  const added = await addOpenCode(await quietWorld(), {
    permission: { bash: "ask", edit: "ask" },
    ...settings,
  })
  const { world, project } = added

  const logs = world.folder("home/.local/share/opencode/log")
  const starts = () =>
    readdirSync(logs).flatMap(
      (it) => readFileSync(join(logs, it), "utf8").match(/c3's tools.*connected/g) ?? [],
    ).length

  const open = async (...args) => {
    const before = starts()
    const terminal = await openTerminal({
      command: [PROGRAM, ...args],
      cwd: project,
      env: { ...world.env, ...OFFLINE },
    })
    world.onClose(() => terminal.close())
    await eventually(() => starts() > before, { ...STARTING, what: "OpenCode to start with c3's tools" })
    await terminal.waitFor("ctrl+p")
    return {
      ...terminal,
      type: (line) => terminal.enter(line),
      idle: () => terminal.waitFor((screen) => !/esc (again to )?interrupt/.test(screen)),
      allow: () => terminal.answer("Allow once", "Enter"),
      quit: () => terminal.close(),
      resume: () => open("--continue"),
    }
  }
  return { ...added, topic: world.topic(), open }
}
