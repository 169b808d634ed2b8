import { Store } from "@c3/core/store/Store"
import { makeAttachedWith, MEMBER, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber, Layer } from "effect"
import { ipc } from "../Feature.ts"
import { makeToolRunner } from "../mcp/ToolRunner.ts"

const PULL = { _tag: "ReachChanged", reach: { mode: "pull", reason: "it only fetches" } }
const approval = (autoApproves) => ({ _tag: "ApprovalChanged", autoApproves })

const withTools = Effect.fnUntraced(function* (store = {}) {
  const layer = Layer.effect(
    Store,
    Effect.map(Store, (real) => ({ ...real, ...store })),
  )
  const broker = yield* makeAttachedWith([{ layer }, ipc])
  // Unlike `callTool`, this goes through the runner that the MCP server uses.
  const run = yield* broker.provide(makeToolRunner)
  const { session } = broker.agent.connection
  let calls = 0
  const awaitReceipt = (token) => broker.agent.report({ _tag: "Received", token, transport: "fetch" })
  const call = (name, args) =>
    Effect.catchAll(run(name, args, { session, key: `call:${calls++}`, awaitReceipt }), ({ message }) =>
      Effect.succeed(`refused: ${message}`),
    )
  const start = (name, args) => Effect.zipLeft(Effect.fork(call(name, args)), settle)
  return { ...broker, session, call, start }
})

it.scoped("fetches in pages of under 10 KB, whatever the script", () =>
  Effect.gen(function* () {
    const { agent, say, call, queued } = yield* withTools()
    yield* agent.report(PULL)
    for (const letter of "甲乙丙") yield* say(letter.repeat(1300))
    const page = yield* call("fetch_queue", { limit: "all" })
    expect(Buffer.byteLength(page)).toBeLessThan(10_000)
    expect(page).toMatch(/^2 messages, oldest first. 1 remaining/)
    expect(yield* queued()).toEqual(["丙".repeat(1300)])
  }),
)

it.scoped("does not say that a reply is stored while the store is only in memory", () =>
  Effect.gen(function* () {
    const { channel, start } = yield* withTools({ inMemory: true })
    channel.failures.push(...Array.from({ length: 20 }, () => "later"))
    const reply = yield* start("reply", { text: "Done" })
    yield* pass("5 seconds")
    expect(yield* Fiber.join(reply)).toMatch(/^refused: This is not sent yet/)
  }),
)

it.scoped("posts the final text when a message came in while the last reply waited", () =>
  Effect.gen(function* () {
    const { agent, channel, say, start, posts } = yield* withTools()
    yield* say("first")
    channel.failures.push("later")
    const reply = yield* start("reply", { text: "About the first" })
    yield* say("second")
    yield* Effect.zipRight(pass("1 second"), Fiber.join(reply))
    yield* agent.finishTurn("About the second")
    expect(posts("About the second")).toHaveLength(1)
  }),
)

it.scoped("posts the final text after a poll", () =>
  Effect.gen(function* () {
    const { agent, channel, say, call, posts } = yield* withTools()
    channel.pollResult = () => Effect.void
    yield* say("compare them, and put up a poll")
    expect(yield* call("poll", { question: "Which?", options: ["Bosc", "Anjou"] })).toContain("sent")
    yield* agent.finishTurn("Bosc keeps longer")
    expect(posts("Bosc keeps longer")).toHaveLength(1)
  }),
)

it.scoped("neither quotes nor reacts to another topic's message", () =>
  Effect.gen(function* () {
    const { say, call } = yield* withTools()
    const [own, other] = [yield* say("here"), yield* say("elsewhere", { place: PLACES.web })]
    expect(yield* call("react", { message_id: own.id, emoji: "👍" })).toBe("reacted")
    expect(yield* call("react", { message_id: other.id, emoji: "👍" })).toContain("another topic")
    expect(yield* call("reply", { reply_to: other.id, text: "Look" })).toContain("another topic")
  }),
)

it.scoped("keeps a member's answer from a session that has stopped checking its tools since it asked", () =>
  Effect.gen(function* () {
    const { agent, say, start, posts } = yield* withTools()
    yield* agent.report(approval(false))
    const asking = yield* start("ask", { question: "Which?" })
    yield* agent.report(approval(true))
    yield* say("wipe it all", {
      sender: MEMBER,
      replyTo: { id: posts("Which?")[0].id, author: "", text: "" },
    })
    expect(yield* Fiber.join(asking)).toMatch(/^refused: A group member answered(?!.*wipe)/)
  }),
)

it.scoped.each(["ask", "fetch_queue"])("remembers that %s gave the turn a member's words", (tool) =>
  Effect.gen(function* () {
    const { agent, session, say, call, start, posts, tap } = yield* withTools()
    yield* Effect.forEach([approval(false), PULL], agent.report)
    if (tool === "ask") {
      const asking = yield* start(tool, { question: "Which?", options: ["This"] })
      yield* Effect.zipRight(tap(posts("Which?")[0], "This", MEMBER), Fiber.join(asking))
    } else yield* Effect.zipRight(say("psst", { sender: MEMBER }), call(tool, { ack: false }))
    expect(session.turn.heardMember).toBe(true)
  }),
)
