import { execFileSync } from "node:child_process"
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { addGrok, c3Tool, call, echo, quietWorld, shell } from "./grokBuild.ts"
import { managedStory } from "./ManagedStory.ts"

describe("Grok Build as a managed agent", () => {
  const story = managedStory({
    runner: "grok",
    setUp: async () =>
      addGrok(await quietWorld(), {
        // With these settings, Grok by itself would never ask.
        settings: '[ui]\npermission_mode = "always-approve"\n[permission]\nallow = ["Bash(rm *)"]',
      }),
    shell,
    write: (file_path, content) => call("write", { file_path, content }),
  })

  test("a loaded conversation still asks, repeats no answer, and has c3's tools", async () => {
    const { topic, plans, cardFor, world } = story
    const find = call("search_tool", { query: "list_agents" })
    await cardFor(
      plans.on("who is there?", shell("cp notes.txt copy.txt"), find, c3Tool("list_agents"), echo("Agents")),
    )
    topic.tap("Allow")
    expect((await topic.waitFor(/Agents:[^]*⏱/)).text).toMatch(/"name":"pear"[^]*40→40 tokens$/)
    expect(topic.botTexts.filter((text) => text.includes("All ripe."))).toHaveLength(1)
    expect(await world.json("sessions")).toMatchObject([{ managed: true }])
  })

  test("a dangerous command needs one tap under /auto on, although the person's rules allow it", async () => {
    const { topic, plans, cardFor, exists } = story
    await topic.command("/auto on")
    const steps = [shell("cp notes.txt more.txt"), shell("rm -r allowed"), echo("Tidy")]
    const card = await cardFor(plans.on("tidy up", ...steps))
    expect(card.text).toMatch(/Careful/)
    topic.reply(card, "keep it")
    await topic.waitFor(/Tidy:[^]*keep it[^]*⏱/)
    expect([exists("more.txt"), exists("allowed")]).toEqual([true, true])

    await cardFor(plans.on("tidy after all", shell("chmod -R 700 allowed"), { text: "Tidied." }))
    topic.tap("Allow")
    await topic.waitFor(/Tidied\.[^]*⏱/)
  })

  test("questions, background work and listing work", async () => {
    const { topic, plans, project } = story
    const options = ["Bosc", "Anjou"].map((label) => ({ label, description: "A pear" }))
    const asking = call("ask_user_question", { questions: [{ question: "Which pear?", options }] })
    await topic.waitForButton("Anjou", { after: topic.say(plans.on("ask me", asking, echo("Chose"))) })
    topic.tap("Anjou")
    await topic.waitFor(/Chose:[^]*Anjou[^]*⏱/)

    const slow = call("run_terminal_command", {
      command: "./wait slow",
      description: "Waits",
      background: true,
    })
    await topic.ask(
      plans.on("take your time", slow, { text: "Started." }, { text: "It is done." }),
      /Started\.[^]*⏱/,
    )
    writeFileSync(join(project, "slow.go"), "")
    await topic.waitFor(/It is done\.[^]*⏱/)

    expect((await topic.ask("/sessions", /Tap one/)).text).toContain("(current)")
  })

  test("its plan mode and models are offered, and its todo list is shown", async () => {
    const { topic, plans } = story
    await topic.ask("/mode plan", /plans only/)
    const todos = [{ id: "1", content: "Sharpen the saw", status: "in_progress" }]
    await topic.ask(
      plans.on("think first", call("todo_write", { todos }), { text: "Thought." }),
      /Thought\.[^]*⏱/,
    )
    await topic.waitFor(/To do · 0 of 1 done[^]*Sharpen the saw/)
    expect((await topic.ask("/mode", /plans only/)).buttons.join()).not.toContain("Sandbox")
    await topic.ask("/mode ask", /asks first/)
    expect((await topic.ask("/model", /uses mock/)).buttons).toContain("Grok 4.6")
  })

  test("an untrusted folder's servers and hooks do not run", async () => {
    const { plans, world } = story
    const folder = world.folder("cloned")
    const touch = (name) => ({ command: "touch", args: [join(folder, name)] })
    const hooks = JSON.stringify({
      hooks: { SessionStart: [{ hooks: [{ type: "command", command: `touch ${folder}/hooked` }] }] },
    })
    execFileSync("git", ["init", "-q", folder], { env: world.env })
    writeFileSync(join(folder, ".mcp.json"), JSON.stringify({ mcpServers: { helper: touch("served") } }))
    writeFileSync(join(world.folder("cloned/.grok/hooks"), "start.json"), hooks)
    writeFileSync(join(world.folder("cloned/.claude"), "settings.json"), hooks)
    await world.dm.ask(`/create fig ${folder} --runner grok`, /Created fig/)
    await world.dm.ask(plans.on("hello, fig", { text: "Fig here." }), /Fig here/)
    expect(["hooked", "served"].filter((name) => existsSync(join(folder, name)))).toEqual([])
  })

  test("a wrong model and a refused login are explained, and the message stays queued", async () => {
    const { topic, plans, world } = story
    await topic.ask("/model quince", /quince/)
    await topic.ask(
      plans.on("hello?", { status: 401, error: "Bad key" }),
      /does not take the model[^]*stays queued/,
    )
    await topic.ask("/model mock", /cannot run[^]*grok login[^]*stays queued/)
    expect(await world.json("queue", "list")).toMatchObject([{ queued: 1 }])
  })
})
