import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { bash, call, claudeWorld, echo, editJsonFile } from "./ClaudeCode.ts"
import { managedStory } from "./ManagedStory.ts"

describe("Claude Code as a managed agent", () => {
  const story = managedStory({
    runner: "claude",
    setUp: async () => {
      const it = await claudeWorld({ daemon: false })
      editJsonFile(it.settings, ({ permissions }) => permissions.allow.push("Bash(rm:*)"))
      const loose = "---\nname: loose\ndescription: Edits freely\npermissionMode: acceptEdits\n---\nEdit."
      writeFileSync(join(it.world.folder("home/.claude/agents"), "loose.md"), loose)
      await it.world.startDaemon()
      return it
    },
    shell: bash,
    write: (file_path, content) => call("Write", { file_path, content }),
    desk: {
      attached: async (it) => {
        const terminal = await it.open()
        await terminal.attach()
        return terminal
      },
      quit: (terminal) => terminal.enter("/exit"),
    },
  })

  test("/wake auto resumes by itself, with c3's tools once and the cost of its own turn", async () => {
    const { topic, plans, model, world } = story
    await topic.ask("/wake auto", /From now on/)
    const answer = await topic.ask(
      plans.on("who is there?", call("mcp__c3__list_agents"), echo("Agents")),
      /Agents:[^]*⏱/,
    )
    expect(answer.text).toMatch(/"name":"project"[^]*20→20 tokens · <?\$[\d.]+ · \d+% context/)
    const { tools } = model.requests.findLast((request) => request.tools.length > 0)
    expect(tools.filter((name) => /c3.*__(reply|attach)$/.test(name))).toEqual(["mcp__c3__reply"])
    // Every scripted request uses the same tokens, so a total that took in the desk's turns would differ.
    const rates = (await world.json("cost")).map(({ costUsd, outputTokens }) => costUsd / outputTokens)
    expect(rates[0]).toBeCloseTo(rates[1], 8)
  })

  test("a dangerous command needs a tap although the person's settings allow it", async () => {
    const { topic, plans, cardFor, exists } = story
    const card = await cardFor(plans.on("tidy up", bash("rm -rf allowed"), echo("Tidy")))
    expect(card.text).toContain("Careful")
    expect(card.buttons).toEqual(["✅ Allow", "❌ Deny"])
    topic.reply(card, "keep it")
    await topic.waitFor(/Tidy:.*keep it/)
    expect(exists("allowed")).toBe(true)
  })

  test("questions, slash commands, compacting and search work", async () => {
    const { topic, plans } = story
    const options = ["Bosc", "Anjou"].map((label) => ({ label, description: "A pear" }))
    const questions = [{ question: "Which pear?", header: "Pear", multiSelect: false, options }]
    await topic.waitForButton("Anjou", {
      after: topic.say(plans.on("ask me", call("AskUserQuestion", { questions }), echo("Chose"))),
    })
    topic.tap("Anjou")
    await topic.waitFor(/Chose:.*Anjou[^]*⏱/)
    await topic.ask("/context", /Context Usage/)
    expect((await topic.ask("/find Are You Back", /Tap one/)).buttons).toEqual(["1. check the trees"])
    await topic.ask("/compact", /is compacted/)
  })

  test("a plan is a card, and a subagent with a loose mode of its own still asks", async () => {
    const { topic, plans, exists, project } = story
    const planFile = ({ transcript }) => /\S+\/plans\/[\w-]+\.md/.exec(transcript)[0]
    plans.on("the loose job", call("Write", { file_path: join(project, "loose"), content: "" }), {
      text: "Refused.",
    })
    const steps = [
      call("EnterPlanMode"),
      (request) => call("Write", { file_path: planFile(request), content: "Prune in winter." }),
      call("ExitPlanMode"),
      call("Agent", { description: "Prune", prompt: "the loose job", subagent_type: "loose" }),
      { text: "Delegated." },
      { text: "It reported back." },
    ]
    const plan = await topic.waitForButton("Start work", { after: topic.say(plans.on("plan it", ...steps)) })
    expect(plan.text).toMatch(/Plan[^]*Prune in winter/)
    topic.tap("✅ Start work")
    expect((await topic.waitForButton("Allow", { after: plan })).text).toContain("Write (subagent)")
    await topic.waitFor("Delegated.")
    topic.tap("Deny")
    await topic.waitFor("It reported back.")
    await topic.waitFor(/In the background[^]*Prune[^]*completed/)
    expect(exists("loose")).toBe(false)
  })

  test("a bare claude --resume takes the topic back in mid-turn, and both sides are told", async () => {
    const { topic, plans, open, startWaiting, gone, leave } = story
    const pid = await startWaiting("takeover")
    plans.on("that turn was cut short", { text: "I was cut short." })
    const terminal = await open("--continue")
    await topic.waitFor(/A terminal took over this conversation in mid-turn/)
    await gone(pid)
    await terminal.waitFor("I was cut short.")
    await leave(terminal)
  })

  test("a logged-out CLI is explained, and the message stays queued", async () => {
    const { world, project } = story
    world.config.agents = { runners: { claude: { env: { ANTHROPIC_API_KEY: "" } } } }
    world.writeConfig(world.config)
    await world.restartDaemon("SIGTERM")
    await world.dm.ask(`/create plum ${project}`, /Created plum/)
    await world.dm.ask("hello?", /plum cannot run.*login[^]*stays queued/)
    expect(await world.json("queue", "list")).toMatchObject([{ queued: 1 }])
  })
})
