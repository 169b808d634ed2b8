import { EDIT_GAP_MS, QUIET_MS } from "@c3/core/outbound/Progress"
import { startBroker } from "@c3/testkit/rigs/TelegramBroker"
import { eventually } from "@c3/testkit/Waiting"
import { expect, it } from "vitest"

const tool = (detail) => ({ _tag: "ToolStarted", tool: "Bash", detail })
const words = (delta) => ({ _tag: "TextStreamed", delta })

const startTurn = async (place = "topic") => {
  const broker = await startBroker()
  const session = await broker.agent(broker[place])
  broker[place].say("go")
  await session.nextBatch()
  return { ...broker, session }
}

it("edits one silent message, writes nothing for a delta, and takes it away at the answer", async () => {
  const { telegram, topic, session, elapse, run, store } = await startTurn()
  await session.report(tool("npm test"))
  await elapse(QUIET_MS)
  const shown = await topic.waitFor("🔧 Bash npm test")
  expect(shown.silent).toBe(true)

  await eventually(async () => (await run(store.sql`select 1 from progress`)).length === 1)
  const writes = () => run(store.sql`select total_changes()`)
  const before = await writes()
  for (const delta of ["All ", "**green** ", "so far"]) await session.report(words(delta))
  await elapse(EDIT_GAP_MS)
  await topic.waitFor("All green so far")
  expect(shown).toMatchObject({ edits: 1, text: "⏳ Agent is working\n\nAll green so far" })
  expect(await writes()).toEqual(before)

  await session.finish("All green")
  await telegram.until(() => shown.deleted && topic.botTexts.at(-1) === "All green")
})

it("shows nothing for a quick turn, a keyboard turn, or with /verbose off", async () => {
  const { telegram, topic, session, adjust, elapse } = await startTurn()
  await session.report(words("Hi"))
  await adjust(QUIET_MS - 1)
  await session.finish("Hi")
  await session.report({ _tag: "TurnStarted", origin: "keyboard" })
  await session.report(tool("private"))
  await adjust(60_000)
  await session.finish("private")
  await topic.ask("/verbose loud", "Send /verbose off")
  await topic.ask("/verbose OFF", "Progress is off")
  topic.say("again")
  await session.nextBatch()
  await session.report(tool("hidden"))
  await adjust(60_000)
  await topic.ask("/verbose full", "Progress is full")
  expect(telegram.callsTo("sendMessage").filter(({ params }) => params.text.includes("⏳"))).toEqual([])

  for (const detail of ["one", "two"]) await session.report(tool(detail))
  await elapse(QUIET_MS)
  await topic.waitFor("Bash one\n🔧 Bash two")
})

it("lets an answer pass a progress edit that drew a 429, and waits that out in full", async () => {
  const { telegram, topic, session, elapse, post, channel, route, run } = await startTurn()
  await session.report(tool("one"))
  await elapse(QUIET_MS)
  const shown = await topic.waitFor("one")
  telegram.fail("editMessageText", { retryAfter: 95 }, { times: 1 })
  await session.report(tool("two"))
  await elapse(EDIT_GAP_MS)
  await eventually(async () => (await run(channel.progress.delay(route(topic), shown.id))) === 95_000)
  await post(topic, "the answer")
  await topic.waitFor("the answer")
  await elapse(95_000)
  await topic.waitFor("two")
})

it("removes a message whose send outlasts the turn, and tries again when that fails", async () => {
  const { telegram, topic, session, elapse, adjust } = await startTurn()
  const hold = telegram.hold("sendMessage", "after", { times: 1 })
  await session.report(tool("slow"))
  await elapse(QUIET_MS)
  await hold.reached()
  const shown = await topic.waitFor("slow")
  await session.finish("Done")
  await topic.waitFor("Done")
  telegram.fail("deleteMessage", "server-error", { times: 1 })
  hold.release()
  await telegram.until(() => telegram.callsTo("deleteMessage").some(({ error }) => error))
  // The failed call's own deadline is as long as the wait before the next try, so either may be what passes.
  await eventually(() => adjust(10_000).then(() => shown.deleted))
})

it("edits a message in a private chat too, as a draft would block the send button", async () => {
  const { telegram, dm, session, elapse } = await startTurn("dm")
  await session.report(words("Thinking"))
  await elapse(QUIET_MS)
  const shown = await dm.waitFor("Thinking")
  await session.report(words(" it over"))
  await elapse(EDIT_GAP_MS)
  expect(await dm.waitFor("Thinking it over")).toBe(shown)
  await session.finish("Done")
  await telegram.until(() => shown.deleted)
  expect(telegram.callsTo("sendMessageDraft")).toEqual([])
})

it("follows a session that reports to a topic, keeps the end of a long text, and ends with the session", async () => {
  const { telegram, topic, agent, route, elapse } = await startBroker()
  const task = await agent(undefined, { reportsTo: route(topic).id, label: "Task" })
  await task.report({ _tag: "TurnStarted", origin: "chat" })
  await task.report(words("```js\n"))
  for (let line = 0; line < 1000; line++) await task.report(words(`step(${line})\n`))
  await elapse(QUIET_MS)
  const shown = await topic.waitFor(/Task is working[^]*step\(999\)/)
  expect(shown.text.length).toBeLessThan(1600)
  expect(shown.styled).toEqual([["pre", expect.stringContaining("step(999)")]])
  await task.end()
  await telegram.until(() => shown.deleted)
})
