import { geminiContent } from "@c3/testkit/model/GeminiContent"
import { startModelServer } from "@c3/testkit/model/ModelServer"
import { Plans } from "@c3/testkit/model/Plans"
import { CHECKOUT } from "@c3/testkit/Sandbox"
import { World } from "@c3/testkit/World"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { call, echo } from "./grokBuild.ts"
import { managedStory } from "./ManagedStory.ts"

const SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
  privacy: { usageStatisticsEnabled: false },
  general: { defaultApprovalMode: "auto_edit" },
}

describe("Gemini CLI as a managed agent", () => {
  const story = managedStory({
    runner: "gemini",
    setUp: async () => {
      const plans = new Plans()
      const model = await startModelServer(geminiContent, plans.script)
      const gemini = {
        command: [join(CHECKOUT, "test/hosts/node_modules/.bin/gemini"), "-m", "gemini-2.5-flash"],
        env: { GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: model.url, GEMINI_CLI_NO_RELAUNCH: "true" },
      }
      const world = await World.start({
        configure: (config) => {
          config.channels.telegram.rate_limits = false
          config.agents = { runners: { gemini } }
        },
      })
      world.onClose(() => model.close())
      writeFileSync(join(world.folder("home/.gemini"), "settings.json"), JSON.stringify(SETTINGS))
      return { world, plans, model, project: world.folder("project") }
    },
    shell: (command) => call("run_shell_command", { command }),
    write: (file_path, content) => call("write_file", { file_path, content }),
  })

  test("c3's tools need no card, and no old answer is repeated", async () => {
    const { topic, plans } = story
    const steps = [call("mcp_c3_reply", { text: "By the tool." }), call("list_directory", { dir_path: "." })]
    await topic.ask(plans.on("use a tool", ...steps, echo("Found")), /Found:[^]*notes\.txt[^]*% context/)
    expect(topic.botTexts.filter((text) => /All ripe\.|^By the tool/.test(text))).toHaveLength(2)
  })

  test("the person's own allow rules still get a card, their denials hold, and an untrusted folder is asked about", async () => {
    const { plans, world } = story
    const { dm } = world
    const folder = world.folder("cloned")
    const security = { auth: SETTINGS.security.auth }
    const tools = { allowed: ["run_shell_command(git)"] }
    writeFileSync(join(world.home, ".gemini/settings.json"), JSON.stringify({ ...SETTINGS, security, tools }))
    const rule =
      '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "git push"\ndecision = "deny"\npriority = 500\n'
    writeFileSync(join(world.folder("home/.gemini/policies"), "own.toml"), rule)
    await dm.ask(`/create fig ${folder} --runner gemini`, /Trust the folder[^]*c3's own tools/)
    dm.tap("Allow")
    const git = (line) => call("run_shell_command", { command: `git ${line}` })
    const steps = [
      call("mcp_c3_reply", { text: "Fig has tools." }),
      git("reset --hard"),
      git("push"),
      echo("Pushed"),
    ]
    await dm.ask(plans.on("tidy up", ...steps), /Permission[^]*git reset --hard/)
    expect(dm.botTexts).toContain("Fig has tools.")
    dm.tap("Deny")
    await dm.waitFor(/Pushed:.*denied by policy/i)
  })
})
