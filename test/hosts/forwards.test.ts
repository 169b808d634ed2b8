import { eventually } from "@c3/testkit/Waiting"
import { once } from "node:events"
import { expect, onTestFinished, test } from "vitest"
import { claudeWorld } from "./ClaudeCode.ts"
import { codexWorld } from "./Codex.ts"

/** The model is still thinking about the comment when its forward arrives. */
const sumUp = async ({ topic, plans }, story) => {
  let thinking = false
  const think = async (_, hangUp) => {
    thinking = true
    await once(hangUp, "abort")
    return { text: "There is nothing to sum up." }
  }
  const comment = topic.say(plans.on(`Sum up ${story}`, think))
  await eventually(() => thinking, { what: "the first request" })
  const answer = ({ said }) => ({
    text: said.includes(`Sum up ${story}`) ? `In short, ${story}.` : "Which one?",
  })
  topic.sendRaw({
    text: plans.on(`The whole of ${story}`, answer),
    date: comment.wire.date,
    forward_origin: { type: "hidden_user", sender_user_name: "A colleague", date: comment.wire.date },
  })
  await topic.waitFor(`In short, ${story}.`)
  expect(String(topic)).not.toMatch(/Stopped|waiting for that turn|nothing to sum up|Which one/)
}

test("Claude Code gives one answer to a comment and its forward, managed and attached", async () => {
  const it = await claudeWorld({ daemon: false })
  onTestFinished(() => it.world.close())
  await it.world.startDaemon()
  await it.topic.ask(`/create pear ${it.project} --runner claude`, /Created pear/)
  await sumUp(it, "the harvest")
  await (await it.open()).attach()
  await sumUp(it, "the frost")
})

test("Codex gives one answer to a comment and its forward, managed and attached", async () => {
  const it = await codexWorld()
  onTestFinished(() => it.world.close())
  await it.topic.ask(`/create pear ${it.project} --runner codex`, /Created pear/)
  await sumUp(it, "the harvest")
  await it.startServer()
  const desk = await it.open()
  await desk.attach("orchard")
  await desk.idle()
  await sumUp(it, "the frost")
})
