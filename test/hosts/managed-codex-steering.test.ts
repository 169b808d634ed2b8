// A managed Codex takes messages into its running turn, plans, changes its model and runs skills.
import { codex } from "@c3/hosts/codex/managed/Codex"
import { CONTEXT_OVERFLOW } from "@c3/testkit/model/OpenAiResponses"
import { eventually } from "@c3/testkit/Waiting"
import { Effect } from "effect"
import { readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { codexSteps, codexWorld, gate } from "./Codex.ts"
import { withCodex } from "./CodexRunner.ts"
import { runnerRig } from "./RunnerRig.ts"

const { call, escalated } = codexSteps
const run = Effect.runPromise
const proposal = (text) => ({ text: `<proposed_plan>\n${text}\n</proposed_plan>` })

test("one conversation is steered in every way", async () => {
  const it = await codexWorld()
  const { world, plans, model, home, project } = it
  onTestFinished(() => world.close())
  const skill = "---\nname: fix-issue\ndescription: Fixes an issue\n---\nAlways write a failing test first."
  writeFileSync(join(world.folder("home/.codex/skills/fix-issue"), "SKILL.md"), skill)
  const released = () =>
    eventually(() => readdirSync(join(home, "thread-writer-locks")).every((name) => name.startsWith(".")))

  const cards = []
  const waitForTap = (request) =>
    Effect.async((resume) => void cards.push({ request, tap: (it) => resume(Effect.succeed(it)) }))
  const nextCard = () => eventually(() => cards.shift())
  const launch = { effort: "low", approve: waitForTap, ask: waitForTap }

  await withCodex(it, launch, async ({ events, turn, conversation }) => {
    const { controls } = conversation
    const facts = () => Object.assign({}, ...events.map((event) => event.facts))
    const input = (text, isCommand = false) => ({ token: crypto.randomUUID(), text, isCommand })
    const endAfter = ({ token }) =>
      eventually(() =>
        events
          .slice(events.findIndex((it) => it.token === token))
          .find(({ _tag }) => _tag === "TurnFinished"),
      )
    const command = async (text) => {
      const sent = input(text, true)
      await run(conversation.send(sent))
      return endAfter(sent)
    }
    const timesTold = (text) => model.requests.at(-1).transcript.split(text).length - 1

    // Before the first turn.
    await run(controls.setMode("plan"))
    expect(facts()).toMatchObject({ mode: "plan", model: { id: "mock-model" }, effort: "low" })
    plans.on("use tabs", proposal("Second plan"))
    plans.on("approved the plan", { text: "Built." })
    const planned = turn(plans.on("plan the shed", proposal("First plan")))
    const firstPlan = await nextCard()
    expect(firstPlan.request).toEqual({ kind: "plan", markdown: "First plan\n" })
    firstPlan.tap({ choice: "deny", feedback: "use tabs" })
    ;(await nextCard()).tap({ choice: "allow" })
    expect([(await planned).text, facts().mode]).toEqual(["Built.", "ask"])
    expect(events.filter(({ _tag }) => _tag === "Said").map(({ text }) => text)).toEqual(["Built."])

    // The model keeps at work, so the turn ends only once the message has joined it.
    const work = Array.from({ length: 500 }, () => call("exec_command", { cmd: "true" }))
    const digging = turn(plans.on("dig a hole", escalated("touch hole"), ...work))
    const card = await nextCard()
    expect(card.request).toMatchObject({
      description: "To test",
      action: { command: "touch hole", prefixes: ["touch hole"] },
    })
    const aside = input(plans.on("make it deeper", { text: "Deeper." }))
    const joined = run(conversation.join(aside))
    card.tap({ allow: true })
    await joined
    expect(await endAfter(aside)).toBe(await digging)
    expect([(await digging).text, timesTold("make it deeper")]).toEqual(["Deeper.", 1])
    plans.on("dig a hole")

    // An interrupt drops what was steered, which then starts the next turn.
    const stopped = turn(plans.on("dig another", escalated("touch never")))
    await nextCard()
    const late = input(plans.on("fill it in", { text: "Filled." }))
    const rejoined = run(conversation.join(late))
    await run(controls.interrupt)
    await rejoined
    expect([(await stopped).outcome, (await endAfter(late)).text]).toEqual(["interrupted", "Filled."])
    expect(timesTold("fill it in")).toBe(1)

    expect(await run(controls.hostCommands)).toEqual(expect.arrayContaining(["review", "fix-issue"]))
    const plan = [{ step: "Mend it", status: "in_progress" }]
    plans.on("$fix-issue 12", call("update_plan", { plan }), { text: "Fixed." })
    expect((await command("/Fix_issue 12")).text).toBe("Fixed.")
    expect(timesTold("Always write a failing test first.")).toBe(1)
    expect(facts()).toMatchObject({
      todos: [{ text: "Mend it", state: "doing" }],
      contextPercent: 0,
      limits: [
        { window: "5-hour", percent: 12 },
        { window: "weekly", percent: 34 },
      ],
    })
    const reviewing = gate({ text: "No faults." })
    plans.on("mind the locks", call("exec_command", { cmd: "true" }), reviewing.step)
    const review = command("/review mind the locks")
    await reviewing.reached()
    const behind = input(plans.on("/banana split", { text: "Just words." }))
    const waiting = run(conversation.join(behind))
    reviewing.release()
    await waiting
    expect([(await review).text, (await endAfter(behind)).text]).toEqual(["No faults.", "Just words."])
    expect(await run(controls.recentTurns(3))).toMatchObject([
      { prompt: "$fix-issue 12", typedAtDesk: false },
      { prompt: "/review", answer: "No faults." },
      { prompt: "/banana split", answer: "Just words.", tools: 0 },
    ])

    // The choice outlives the closing of the thread between turns.
    expect((await run(controls.models)).find(({ id }) => id === "gpt-5.5").efforts).toContain("high")
    for (const wrong of [{ model: "banana" }, { model: "gpt-5.5", effort: "ultra" }])
      expect((await run(Effect.flip(controls.setModel(wrong)))).message).toMatch(/has no (model|effort)/)
    await run(controls.setModel({ model: "mock-2", effort: "high" }))
    await run(controls.setMode("plan"))
    await released()
    const full = await turn(plans.on("too much", { status: 400, error: CONTEXT_OVERFLOW }))
    expect([full.overflow, model.requests.at(-1).model]).toEqual([true, "mock-2"])
    expect(facts()).toMatchObject({ mode: "plan", model: { id: "mock-2" }, effort: "high" })

    const abandoned = turn(plans.on("plan again", proposal("Third plan")))
    await nextCard()
    await run(controls.interrupt)
    expect((await abandoned).outcome).toBe("interrupted")
  })
  expect(await runnerRig(codex, it).withProgram(codex.recentFolders)).toMatchObject([{ path: project }])
})
