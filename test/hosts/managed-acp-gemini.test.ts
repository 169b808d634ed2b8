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

describe.runIf(process.env.C3_TEST_MORE_HOSTS)("Gemini CLI as a managed agent", () => {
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
})
