import { expect, it } from "@effect/vitest"
import { Effect, Fiber, TestClock } from "effect"
import { appendFileSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { makeJobQueue } from "../../shared/JobQueue.ts"
import { makePush } from "./Push.ts"
import { makeReceipts } from "./Receipts.ts"
import { makeTurns } from "./Turns.ts"

/** A Claude Code with no mod, started with the channel flag. The real one refuses channels offline. */
const fakeHost = Effect.gen(function* () {
  const folder = mkdtempSync(join(tmpdir(), "c3-push-"))
  yield* Effect.addFinalizer(() => Effect.sync(() => rmSync(folder, { recursive: true })))
  const transcript = join(folder, "transcript.jsonl")
  const fake = { status: "idle", sent: [], events: [] }
  const host = {
    ...(yield* makeJobQueue),
    saved: {},
    save: Effect.void,
    launch: { interactive: true, channelOptedIn: true },
    status: () => ({ status: fake.status }),
    transcript: () => transcript,
    unconfirmed: Effect.succeed([]),
    report: (event) => Effect.sync(() => fake.events.push(event)),
    adapter: {
      hello: { env: { CLAUDE_CODE_MESSAGING_SOCKET: "unused" } },
      writeAsChild: () => Effect.sync(() => fake.sent.push("inbox")),
      notify: (method, { content }) => Effect.sync(() => fake.sent.push(`${method} ${content}`)),
    },
  }
  const receipts = makeReceipts(host.report)
  const turns = yield* makeTurns(host, receipts)
  yield* turns.follow(Effect.void)
  const push = makePush(host, { present: () => false, holds: () => false }, receipts, turns.wake)
  return Object.assign(fake, {
    deliver: (token) => Effect.fork(push.deliver({ token, text: `text ${token}`, items: [] })),
    write: (row) => appendFileSync(transcript, `${JSON.stringify(row)}\n`),
  })
})

const taken = (token) => ({
  type: "user",
  message: { content: `<channel source="c3">text ${token}</channel>` },
})

it.scoped("the channel takes over from a silent inbox, and then goes first", () =>
  Effect.gen(function* () {
    const host = yield* fakeHost
    const first = yield* host.deliver("A1")
    yield* TestClock.adjust("14 seconds")
    expect(host.sent).toEqual(["inbox"])
    yield* TestClock.adjust("2 seconds")
    host.write(taken("A1"))
    yield* TestClock.adjust("1 second")
    yield* Fiber.join(first)
    expect(host.events).toEqual([{ _tag: "Received", token: "A1", transport: "channel" }])

    yield* host.deliver("B2")
    yield* TestClock.adjust("1 second")
    expect(host.sent.slice(1)).toEqual(["A1", "B2"].map((id) => `notifications/claude/channel text ${id}`))
  }),
)

it.scoped("time in the queue of a busy host does not count, and the queue is no receipt", () =>
  Effect.gen(function* () {
    const host = yield* fakeHost
    host.status = "busy"
    yield* host.deliver("A1")
    yield* TestClock.adjust("1 second")
    host.write({ type: "queue-operation", operation: "enqueue", content: "text A1" })
    yield* TestClock.adjust("70 seconds")
    expect([host.sent, host.events]).toEqual([["inbox"], []])
    host.write(taken("A1"))
    yield* TestClock.adjust("1 second")
    expect(host.events).toEqual([{ _tag: "Received", token: "A1", transport: "inbox" }])
  }),
)

it.scoped(
  "a push that never reaches the queue fails even while the host is busy, and may be confirmed late",
  () =>
    Effect.gen(function* () {
      const host = yield* fakeHost
      host.status = "busy"
      const delivery = yield* host.deliver("A1")
      yield* TestClock.adjust("31 seconds")
      expect((yield* Effect.flip(Fiber.join(delivery))).message).toMatch(
        /^Claude Code did not take the message within 15 s\.$/,
      )
      expect(host.sent).toEqual(["inbox", expect.stringContaining("channel")])
      expect(host.events).toEqual([])
      host.write(taken("A1"))
      yield* TestClock.adjust("1 second")
      expect(host.events).toMatchObject([{ _tag: "Received", token: "A1" }])
    }),
)
