import { World } from "@c3/testkit/World"
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { call, echo } from "./grokBuild.ts"
import { managedStory } from "./ManagedStory.ts"
import { addOpenCode, OFFLINE, PROGRAM, shell } from "./OpenCode.ts"

/** With these, OpenCode by itself would never ask. */
const OWN_RULES = {
  permission: { "*": "allow", read: { "*.env": "deny" } },
  agent: { build: { permission: { bash: "allow" } } },
}

describe("OpenCode as a managed agent", () => {
  const story = managedStory({
    runner: "opencode",
    setUp: async () => {
      const world = await World.start({
        configure: (config) => {
          config.channels.telegram.rate_limits = false
          config.agents = { runners: { opencode: { command: [PROGRAM], env: OFFLINE } } }
        },
      })
      return addOpenCode(world, OWN_RULES)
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

  test("the installed plugin stays out of it", async () => {
    expect(await story.world.json("sessions")).toHaveLength(1)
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
