// A managed Claude Code keeps the person's own rules, says all that it says, and reports what really happened.
import { claude } from "@c3/hosts/claude/managed/Claude"
import { serverError, together } from "@c3/testkit/model/Script"
import { isRunning } from "@c3/testkit/Processes"
import { eventually } from "@c3/testkit/Waiting"
import { Effect } from "effect"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { afterEach, beforeAll, describe, expect, test } from "vitest"
import { bash, call, claudeWorld, echo, editJsonFile } from "./ClaudeCode.ts"
import { ending, postedAfter, runnerRig } from "./RunnerRig.ts"

const ASK = ["Read(./.env)", "Edit(./locked.txt)", "Bash(git push:*)"]
const hook = (command, matcher = "") => ({ matcher, hooks: [{ type: "command", command }] })
const ASKING_HOOK = `grep -q 'touch hooked' && echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask","permissionDecisionReason":"Mind this"}}'; true`
const STOP_HOOK = `[ -e again ] && rm again && echo '{"decision":"block","reason":"Run the linter"}'; true`

let it, world, topic, plans, project
const read = (file_path) => call("Read", { file_path })
const write = (name) => call("Write", { file_path: join(project, name), content: "pear" })
const transcript = () => it.model.requests.findLast(({ tools }) => tools.length > 0).transcript
const pidOf = (name) => eventually(() => Number(readFileSync(join(project, `${name}.pid`), "utf8")))

/** Runs a turn in which one call gets a card, taps a button, and gives the card as it was. */
const tapFor = async (cue, step, button, chat = topic) => {
  const card = await chat.waitForButton("Allow", {
    after: chat.say(plans.on(cue, step, { text: `Done: ${cue}` })),
  })
  const shown = { text: card.text, buttons: [...card.buttons] }
  chat.tap(button)
  await chat.waitFor(ending(`Done: ${cue}`))
  return shown
}

beforeAll(async () => {
  it = await claudeWorld({ daemon: false, install: false })
  ;({ world, topic, plans, project } = it)
  editJsonFile(it.settings, (settings) => {
    Object.assign(settings, { model: "sonnet", hooks: { PreToolUse: [hook(ASKING_HOOK, "Bash")] } })
    settings.permissions.ask = ASK
  })
  writeFileSync(
    join(world.folder("project/.claude"), "settings.json"),
    JSON.stringify({ hooks: { Stop: [hook(STOP_HOOK)] } }),
  )
  writeFileSync(join(project, ".env"), "KEY=quince")
  writeFileSync(
    join(project, "wait"),
    '#!/bin/sh\necho $$ > "$1.pid"; while [ -e wait ]; do sleep 0.1; done\n',
    { mode: 0o700 },
  )
  writeFileSync(join(world.folder("home/.ssh"), "id_ed25519"), "the private key")
  await world.startDaemon()
  await topic.ask(`/create pear ${project} --runner claude`, /Created pear/)
  return async () => {
    await world.killDaemon("SIGTERM")
    await world.close()
  }
})
afterEach(({ task }) => {
  if (task.result?.state === "fail") console.error(String(topic), String(world.dm), world.log)
})

describe("the person's own rules", () => {
  test("an ask rule gives a card for a read, and for an edit after Always", async () => {
    const card = await tapFor("read the keys", read(join(project, ".env")), "Deny")
    expect(card).toEqual({ text: expect.stringContaining("ask rule"), buttons: ["✅ Allow", "❌ Deny"] })
    expect(transcript()).not.toContain("KEY=quince")
    await tapFor("write one", write("one.txt"), "Always")
    await topic.ask(plans.on("write two", write("two.txt"), { text: "Two." }), ending("Two"))
    await tapFor("write the locked one", write("locked.txt"), "Deny")
    expect(["one.txt", "two.txt", "locked.txt"].filter(it.exists)).toEqual(["one.txt", "two.txt"])
  })

  test("a read outside the folder gets a card, and c3's own files are denied", async () => {
    const notes = join(world.folder("elsewhere"), "notes.txt")
    writeFileSync(notes, "far away")
    const card = await tapFor("read elsewhere", read(notes), "Always")
    expect(card.text).toContain(`read files inside ${world.folder("elsewhere")}`)
    const steps = [
      together(read(world.configFile), read(join(world.c3Home, "state/broker.log"))),
      echo("Config"),
    ]
    expect((await topic.ask(plans.on("read the config", ...steps), ending("Config:"))).text).toMatch(
      /denied[^]*denied/,
    )
    expect(transcript()).not.toContain("bot_token")
  })

  test("with HOME as the folder, no key or token is read unasked", async () => {
    const { dm } = world
    await dm.ask(`/create plum ${world.home} --runner claude`, /Created plum/)
    await tapFor("read my key", read(join(world.home, ".ssh/id_ed25519")), "Deny", dm)
    await tapFor("search my home", bash("grep -r private ."), "Deny", dm)
    await tapFor("go and read it", bash("cd .ssh && cat id_ed25519"), "Deny", dm)
    expect(transcript()).not.toContain("the private key")
    await dm.ask("/delete plum", /Deleted/)
  })

  test("under /auto on, an ask rule or hook still gives a card, also inside a chain", async () => {
    await topic.command("/auto on")
    await topic.ask(plans.on("chain", bash("touch a && touch b"), { text: "Chained." }), ending("Chained"))
    for (const command of ["git push origin", "touch c && git push origin", "touch d $(git push)"])
      expect((await tapFor(`run ${command.length}`, bash(command), "Deny")).text).toContain("ask rule")
    expect((await tapFor("the hooked one", bash("touch hooked"), "Deny")).text).toContain("Mind this")
    expect(["a", "b", "c", "d", "hooked"].filter(it.exists)).toEqual(["a", "b"])
  })
})

describe("what it says and does", () => {
  test("each passage arrives, before the card that follows it, and previews are shown", async () => {
    await topic.command("/auto on")
    const options = ["tabs", "spaces"].map((label) => ({
      label,
      description: "A way",
      preview: `indent(${label})`,
    }))
    const questions = [{ question: "Which one?", header: "Indent", multiSelect: false, options }]
    const steps = [
      { ...bash("ls"), text: "The parser mixes two styles." },
      { ...call("AskUserQuestion", { questions }), text: "Either would work." },
      { text: "Going on." },
    ]
    const message = topic.say(plans.on("look at the parser", ...steps))
    await topic.waitForButton("spaces", { after: message })
    const shown = postedAfter(topic, message).join("\n")
    topic.tap("spaces")
    await topic.waitFor(ending("Going on"))
    expect(shown).toMatch(/mixes two styles[^]*Either would work[^]*Which one/)
    expect(shown).toContain("indent(tabs)")
  })

  test("a Stop hook that sends it round again loses neither answer", async () => {
    writeFileSync(join(project, "again"), "")
    const message = topic.say(
      plans.on("fix the bug", { text: "The bug was a typo." }, { text: "The linter is happy." }),
    )
    await topic.waitFor(ending("The linter is happy"))
    expect(postedAfter(topic, message).join("\n")).toMatch(/was a typo[^]*linter is happy/)
  })

  test("its own timers are refused, with a pointer to c3's schedule", async () => {
    const wake = call("ScheduleWakeup", {
      delaySeconds: 60,
      reason: "To check",
      prompt: "check",
      noop: false,
    })
    const cron = call("CronCreate", { cron: "* * * * *", prompt: "check" })
    const find = call("ToolSearch", { query: "select:CronCreate" })
    const { text } = await topic.ask(
      plans.on("check in a minute", find, together(wake, cron), echo("Timer")),
      ending("Timer:"),
    )
    expect(text.match(/nothing was scheduled\. Call mcp__c3__schedule/g)).toHaveLength(2)
    expect(it.model.requests.at(-1).tools).toContain("mcp__c3__schedule")
  })

  test("/status says that it retries, and why", async () => {
    const end = plans.outage(serverError)
    topic.say(plans.on("in an outage", { text: "Through at last." }))
    await topic.waitFor(/retrying[^]*500/i).finally(end)
    await topic.waitFor(ending("Through at last"))
  })

  test("/model default goes back to the person's own model", async () => {
    const modelAfter = async (name) => {
      await topic.ask(`/model ${name}`, new RegExp(name, "i"))
      await topic.ask(plans.on(`answer as ${name}`, { text: `I am ${name}.` }), ending(`I am ${name}`))
      return it.model.requests.findLast(({ tools }) => tools.length > 0).model
    }
    expect([await modelAfter("haiku"), await modelAfter("default")]).toEqual([
      expect.stringContaining("haiku"),
      expect.stringContaining("sonnet"),
    ])
    expect(JSON.parse(readFileSync(it.settings, "utf8")).model).toBe("sonnet")
  })

  test("/stop ends what the turn started, and names what an earlier one left running", async () => {
    await topic.command("/auto on")
    const behind = (name) => bash(`./wait ${name}`, { run_in_background: true })
    await topic.ask(plans.on("start the server", behind("server"), { text: "Serving." }), ending("Serving"))
    const message = topic.say(plans.on("now deploy", behind("upload"), bash("./wait deploy")))
    const [server, ...own] = await Promise.all(["server", "upload", "deploy"].map(pidOf))
    topic.say("/stop")
    expect((await topic.waitFor(/Still running/, { after: message })).text).toMatch(
      /background: \.\/wait server$/m,
    )
    await eventually(() => !own.some(isRunning), { what: "the turn's commands to end" })
    expect(isRunning(server)).toBe(true)
    await topic.ask(plans.on("still there?", { text: "Still here." }), ending("Still here"))
    expect(postedAfter(topic, message).join()).not.toContain("Nothing was planned")
  })

  test("an empty balance gets its own advice", async () => {
    const end = plans.outage({
      status: 400,
      error: "Your credit balance is too low to access the Anthropic API.",
    })
    const { text } = await topic.ask("are you paid for?", /Credit balance/).finally(end)
    expect(text).toMatch(/Add credit/)
    expect(text).not.toContain("/login")
  })
})

test("an untrusted folder's commands are listed first, and Deny keeps them out", async () => {
  const { dm } = world
  const folder = world.folder("cloned")
  const touch = (name) => ({ command: "touch", args: [join(folder, name)] })
  writeFileSync(join(folder, ".mcp.json"), JSON.stringify({ mcpServers: { helper: touch("served") } }))
  const settings = { hooks: { SessionStart: [hook("touch hooked")] } }
  writeFileSync(join(world.folder("cloned/.claude"), "settings.json"), JSON.stringify(settings))
  const created = dm.say(`/create fig ${folder} --runner claude`)
  dm.say(plans.on("hello, fig", { text: "Fig here." }))
  const card = await dm.waitFor(/Trust the folder|Fig here/, { after: created })
  expect(card.text).toMatch(/SessionStart hook: touch hooked\nMCP server helper: touch \S+served/)
  dm.tap("Deny")
  await dm.waitFor(ending("Fig here"))
  expect(["hooked", "served"].filter((name) => existsSync(join(folder, name)))).toEqual([])
})

describe("the runner by itself", () => {
  /** A subagent's step that waits for the main conversation's next request, which so cannot carry its result. */
  const whenAsked = (cue, step) => async () => {
    await eventually(() =>
      it.model.requests.some(({ transcript, results }) => results.length > 0 && transcript.includes(cue)),
    )
    return step
  }

  test.each([
    [
      "another turn follows",
      1,
      [],
      [
        ["Asked.", true],
        ["Heard.", false],
      ],
    ],
    [
      "one turn follows for two",
      2,
      [],
      [
        ["Asked.", true],
        ["Heard.", false],
      ],
    ],
    ["none follows if the turn goes on", 1, [bash("true")], [["Asked.", false]]],
  ])("when a subagent ends during a request, %s", async (cue, count, more, expected) => {
    await runnerRig(claude, it).withConversation({}, async ({ events, turn }) => {
      const jobs = Array.from({ length: count }, (_, n) =>
        plans.on(`job ${n} of ${cue.length}`, whenAsked(cue, { text: "Done." })),
      )
      const delegate = together(...jobs.map((prompt) => call("Agent", { description: "A job", prompt })))
      const [next, ...rest] = [...more, { text: "Asked." }, { text: "Heard." }]
      const afterJobs = async () => {
        await eventually(() => events.filter(({ text }) => text?.startsWith("✅")).length === count)
        return next
      }
      await turn(plans.on(cue, delegate, afterJobs, ...rest))
      const ends = () => events.filter(({ _tag }) => _tag === "TurnFinished")
      await eventually(() => !ends().at(-1).backgroundWork)
      expect(ends().map(({ text, backgroundWork }) => [text, backgroundWork])).toEqual(expected)
    })
  })

  test("counts a subagent as it goes, and stops within the turn at the cap", async () => {
    await runnerRig(claude, it).withConversation(
      { budget: { usd: 1, tokens: 1 } },
      async ({ events, turn }) => {
        const delegate = call("Agent", { description: "Count", prompt: "the counting job" })
        plans.on(
          "the counting job",
          whenAsked("have it counted", { text: "Counted.", tokens: { input: 7000, output: 500 } }),
        )
        const first = await turn(
          plans.on("have it counted", delegate, { text: "Asked." }, { text: "Heard." }),
        )
        const ends = () => events.filter(({ _tag }) => _tag === "TurnFinished")
        await eventually(() => ends().at(-1).text === "Heard.")
        expect(first.capped).toBeUndefined()
        expect(ends().reduce((sum, { usage }) => sum + usage.inputTokens, 0)).toBeGreaterThan(7000)

        const from = events.length
        const costly = (name, output) => ({ ...bash(`touch ${name}`), tokens: { output } })
        const seen = async () => {
          await eventually(() =>
            events.slice(from).some(({ usage }) => usage?.estimated && usage.costUsd > 0.01),
          )
          return costly("dear", 200_000)
        }
        const end = await turn(plans.on("spend it all", costly("cheap", 5000), seen, bash("touch past")))
        expect(end).toMatchObject({ outcome: "interrupted", capped: true, usage: { outputTokens: 205_000 } })
        expect(["cheap", "past"].filter(it.exists)).toEqual(["cheap"])
      },
    )
  })

  test("lists its models, and says how it is logged in", async () => {
    const { listed, accepts } = await runnerRig(claude, it).withProgram(claude.models)
    expect(listed.map(({ id }) => id)).toEqual(expect.arrayContaining(["opus", "haiku"]))
    expect(["Haiku", "sonnet[1m]", "claude-opus-4-1", "banana"].map(accepts)).toEqual([
      true,
      true,
      true,
      false,
    ])
    const loginWith = (env) =>
      runnerRig(claude, it, env).withProgram((program) => Effect.merge(claude.checkLogin(program)))
    expect(await loginWith({})).toBe("Logged in with ANTHROPIC_API_KEY.")
    expect((await loginWith({ ANTHROPIC_API_KEY: "" })).message).toMatch(/not logged in.*\/login.*c3 setup/)
  })
})
