// Turns that Claude Code starts by itself. Its timers take a minute or two, so these tests wait side by side.
import { usageLimit } from "@c3/testkit/model/Script"
import { test } from "vitest"
import { bash, call, claudeWorld } from "./ClaudeCode.ts"

const PATIENCE = { timeoutMs: 200_000 }

const attached = async (onTestFinished, options) => {
  const it = await claudeWorld(options)
  onTestFinished(() => it.world.close())
  const terminal = await it.open()
  await terminal.attach()
  return { ...it, terminal }
}

test.concurrent(
  "the turn that a chat turn's timer starts is posted, and a timer that is lost is mentioned",
  { timeout: 300_000 },
  async ({ onTestFinished }) => {
    const { topic, plans, terminal } = await attached(onTestFinished)
    const timer = (cron, prompt) => call("CronCreate", { cron, prompt, recurring: false })
    const steps = [
      timer("* * * * *", "check the build"),
      { text: "I will check." },
      { text: "The build is green." },
    ]
    await topic.ask(plans.on("check again in a minute", ...steps), "I will check.")
    await topic.waitFor("The build is green.", PATIENCE)

    const month = ((new Date().getMonth() + 2) % 12) + 1
    await topic.ask(plans.on("and much later", timer(`0 9 1 ${month} *`, "look"), { text: "Set." }), "Set.")
    await terminal.close()
    await topic.waitFor(/nothing will come of the timer/)
  },
)

test.concurrent(
  "at a usage limit there is one notice, messages wait, and the continued turn is posted",
  { timeout: 300_000 },
  async ({ expect, onTestFinished }) => {
    const { topic, plans } = await attached(onTestFinished, { subscription: true })
    let resetsAt
    const limit = () => usageLimit((resetsAt = Date.now() + 8000))
    topic.say(plans.on("the big job", { ...bash("pwd"), text: "Halfway there." }, limit))
    const notice = await topic.waitFor("usage limit")
    expect(notice.text).toMatch(/Halfway there.*\d:\d\d.*goes on/s)

    let askedAt
    plans.on("usage limit has reset", { text: "The big job is done." })
    topic.say(plans.on("one more thing", () => ((askedAt = Date.now()), { text: "That is done too." })))
    await topic.waitFor("The big job is done.", PATIENCE)
    await topic.waitFor("That is done too.")
    expect(askedAt).toBeGreaterThanOrEqual(resetsAt)
    expect(topic.botTexts.filter((text) => /has met a usage limit|error/.test(text))).toEqual([notice.text])
  },
)
