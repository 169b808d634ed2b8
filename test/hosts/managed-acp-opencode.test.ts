import { chatCompletions } from "@c3/testkit/model/ChatCompletions"
import { startModelServer } from "@c3/testkit/model/ModelServer"
import { Plans } from "@c3/testkit/model/Plans"
import { CHECKOUT } from "@c3/testkit/Sandbox"
import { World } from "@c3/testkit/World"
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { call, echo } from "./grokBuild.ts"
import { managedStory } from "./ManagedStory.ts"

const PROGRAM = join(
  CHECKOUT,
  `test/hosts/node_modules/opencode-${process.platform}-${process.arch}/bin/opencode`,
)
/** With these, OpenCode by itself would never ask. */
const OWN_RULES = {
  permission: { "*": "allow", read: { "*.env": "deny" } },
  agent: { build: { permission: { bash: "allow" } } },
}
const shell = (command) => call("bash", { command, description: "A test's command" })

describe("OpenCode as a managed agent", () => {
  const story = managedStory({
    runner: "opencode",
    setUp: async () => {
      const plans = new Plans()
      // It asks for a title with no tools.
      const model = await startModelServer(chatCompletions, (request, hangUp) =>
        request.tools.length > 0 ? plans.script(request, hangUp) : { text: "A side answer" },
      )
      const env = {
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
        OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        // It installs a package for plugins at each start.
        npm_config_offline: "true",
      }
      const world = await World.start({
        configure: (config) => {
          config.channels.telegram.rate_limits = false
          config.agents = { runners: { opencode: { command: [PROGRAM], env } } }
        },
      })
      world.onClose(() => model.close())
      const mock = {
        npm: "@ai-sdk/openai-compatible",
        options: { baseURL: `${model.url}/v1`, apiKey: "dummy" },
        models: { mock: { limit: { context: 100_000, output: 4000 } } },
      }
      const settings = { model: "mock/mock", enabled_providers: ["mock"], provider: { mock }, ...OWN_RULES }
      writeFileSync(join(world.folder("home/.config/opencode"), "opencode.json"), JSON.stringify(settings))
      return { world, plans, model, project: world.folder("project") }
    },
    shell,
    write: (filePath, content) => call("write", { filePath, content }),
  })

  test("c3's tools and reading need no card, and no old answer is repeated", async () => {
    const { topic, plans, project } = story
    const steps = [call("c3_reply", { text: "By the tool." }), call("read", { filePath: project })]
    await topic.ask(plans.on("use a tool", ...steps, echo("Found")), /Found:[^]*notes\.txt[^]*% context/)
    expect(topic.botTexts.filter((text) => /All ripe\.|^By the tool/.test(text))).toHaveLength(2)
  })

  test("the person's own denial holds", async () => {
    const { topic, plans, project, transcript } = story
    writeFileSync(join(project, ".env"), "KEY=quince")
    const reading = call("read", { filePath: join(project, ".env") })
    await topic.ask(plans.on("read the keys", reading, echo("Keys")), /Keys:.*prevents you/)
    expect(transcript()).not.toContain("KEY=quince")
  })

  test("a command in another folder gets one card, which names the folder", async () => {
    const { topic, plans, cardFor, world } = story
    const workdir = world.folder("elsewhere")
    const moved = call("bash", { command: "touch here && ls", workdir, description: "Elsewhere" })
    const card = await cardFor(plans.on("go elsewhere", moved, echo("Listed")))
    expect(card.text).toContain(`cd ${workdir} && touch here`)
    topic.tap("Allow")
    await topic.waitFor(/Listed: here[^]*⏱/)
  })

  test("a card shows the input that OpenCode's request leaves out", async () => {
    const { topic, plans, cardFor, world } = story
    const filePath = join(world.folder("home/.hidden"), "key")
    const card = await cardFor(plans.on("look around", call("read", { filePath, limit: 7 })))
    expect(card.text).toContain(`Read\n\nfilePath: ${filePath}\n\nlimit: 7`)
    topic.tap("Deny")
    await topic.until(() => card.text.includes("Denied"))
  })

  test("no turn waits for a subagent, whose requests would reach nobody", async () => {
    const { topic, plans, model, project } = story
    expect(model.requests.findLast(({ tools }) => tools.length > 0).tools).not.toContain("task")
    plans.on("the pruning", shell("touch pruned"))
    await topic.ask("/review the pruning", /⏱/)
    expect(existsSync(join(project, "pruned"))).toBe(false)
    expect(model.requests.some(({ said }) => said.includes("the pruning"))).toBe(true)
  })

  test("its conversations are listed", async () => {
    expect((await story.topic.ask("/sessions", /Tap one/)).text).toContain("(current)")
  })

  test("an untrusted folder's servers are listed first, and Deny keeps them out", async () => {
    const { plans, world } = story
    const folder = world.folder("cloned")
    const mcp = { helper: { type: "local", command: ["touch", join(folder, "served")] } }
    writeFileSync(join(folder, "opencode.json"), JSON.stringify({ mcp }))
    await world.dm.ask(`/create fig ${folder} --runner opencode`, /Trust the folder[^]*helper: touch/)
    world.dm.tap("Deny")
    await world.dm.ask(plans.on("hello, fig", { text: "Fig here." }), /Fig here/)
    expect(existsSync(join(folder, "served"))).toBe(false)
  })
})
