import { it } from "@effect/vitest"
import { Effect, Fiber, TestClock } from "effect"
import { expect } from "vitest"
import { connectClient } from "./Client.ts"

/** A server that answers every call with `{}`, once it has no more `errors` to give. */
const connect = Effect.fnUntraced(function* (options) {
  const [sent, changes, errors] = [[], [], []]
  let receive
  const transport = ({ received }) =>
    Effect.sync(() => {
      receive = (frame) => received(JSON.stringify(frame))
      return (text) => {
        const frame = JSON.parse(text)
        if (frame.method === undefined) sent.push(frame)
        else if (errors.length > 0) receive({ id: frame.id, error: { message: errors.shift() } })
        else if (frame.id !== undefined) receive({ id: frame.id, result: { userAgent: "codex" } })
      }
    })
  const unreadable = (change) => void changes.push(change)
  const client = yield* connectClient(transport, () => {}, { ...options, unreadable })
  return { client, receive, sent, changes, errors }
})

const changedRequest = { id: 7, method: "item/fileChange/requestApproval", params: { threadId: "t" } }

it.scoped("a request that c3 cannot read is left to the desk, or refused where there is none", () =>
  Effect.gen(function* () {
    const [shared, alone] = [yield* connect({}), yield* connect({ isOnlyClient: true })]
    for (const { receive, changes } of [shared, alone]) {
      receive(changedRequest)
      expect(changes).toMatchObject([{ part: "cards", conversation: "t" }])
    }
    expect(shared.sent).toEqual([])
    expect(alone.sent).toMatchObject([{ id: 7, error: { code: -32601 } }])
  }),
)

it.scoped("an answer of a new shape fails its call, and names the part that has stopped", () =>
  Effect.gen(function* () {
    const { client, changes } = yield* connect({})
    expect((yield* Effect.flip(client.call("model/list", {}))).message).toContain("cannot read")
    expect(changes).toMatchObject([{ part: "settings", name: "model/list" }])
  }),
)

it.scoped("a thread that Codex is still saving is asked for again, and any other refusal stands", () =>
  Effect.gen(function* () {
    const { client, errors } = yield* connect({})
    errors.push("paginated_threads is not supported yet", "thread not found", "never asked for")
    const refused = yield* Effect.fork(Effect.flip(client.call("thread/resume", { threadId: "t" })))
    yield* TestClock.adjust("1 second")
    expect((yield* Fiber.join(refused)).message).toBe("Codex said: thread not found")
  }),
)
