import { FakeDcode } from "@c3/testkit/fakes/Dcode"
import { installedWorld } from "@c3/testkit/fakes/FakeAgent"
import { World } from "@c3/testkit/World"
import { expect, onTestFinished, test } from "vitest"

/** Runs in a process of its own: an ACP agent that has renamed the id of a tool call. */
const changedAgent = () => {
  const send = (frame) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`)
  const update = (it) => send({ method: "session/update", params: { sessionId: "s", update: it } })
  const lines = process.getBuiltinModule("node:readline").createInterface(process.stdin)
  lines.on("line", (line) => {
    const { id, method } = JSON.parse(line)
    if (method === "initialize") send({ id, result: { protocolVersion: 1 } })
    if (method === "session/new") send({ id, result: { sessionId: "s" } })
    if (method !== "session/prompt") return
    update({ sessionUpdate: "agent_message_chunk", content: { type: "image", data: "" } })
    update({ sessionUpdate: "tool_call", callId: "1" })
    update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: "All done." } })
    send({ id, result: { stopReason: "end_turn" } })
  })
}

test("when an agent's program changes, its topic and the doctor say what has stopped, and answers go on", async () => {
  const command = [process.execPath, "-e", `(${String(changedAgent)})()`]
  const world = await World.start({
    configure: (config) => Object.assign(config, { agents: { runners: { other: { command } } } }),
  })
  onTestFinished(() => world.close())
  const topic = world.topic()
  await topic.ask(`/create pear ${world.folder("project")} --runner other`, "pear")
  await topic.ask("Go", "All done.")
  await topic.waitFor('c3 does not understand "tool_call" in this version of other, so its progress')
  const { stdout } = await world.run(["doctor"])
  expect(stdout.match(/does not understand "\w+"/g)).toEqual(['does not understand "tool_call"'])
})

test("a hook's input of a new shape is reported to its terminal's topic", async () => {
  const world = await installedWorld("dcode")
  onTestFinished(() => world.close())
  const [topic, dcode] = [world.topic(), await FakeDcode.start(world)]
  dcode.conversation("thread", () => ({ text: "Unused" }))
  await dcode.opened()
  await topic.ask("/attach here", /project/)
  topic.tap(/project/)
  await topic.waitFor("Attached")
  await dcode.hook("Stop", { session_id: { id: "thread" } })
  await topic.waitFor("in this version of dcode, so its answers may not reach the chat")
})
