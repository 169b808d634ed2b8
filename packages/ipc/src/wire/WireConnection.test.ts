import type { MessageEvent } from "@c3/core/ports/Message"
import { makeBroker, pass, settle } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect, Queue } from "effect"
import type { Frame, Line } from "./Frames.ts"
import { serveAdapter } from "./WireConnection.ts"

const event: MessageEvent = { kind: "reaction", added: ["🔥"], removed: [] }

/** An adapter attached to `api`, with a queue in place of the socket, so that time can be moved. */
const attached = Effect.fnUntraced(function* (hello: object = {}) {
  const broker = yield* makeBroker
  const lines = yield* Queue.unbounded<Line | undefined>()
  const got: Array<Frame> = []
  const wire = {
    read: Queue.take(lines),
    send: (frame: Frame) => got.push(frame) > 0,
    bytesRead: () => 0,
    close: () => {},
  }
  yield* Effect.forkScoped(broker.provide(serveAdapter(wire, () => ({}))))
  const send = (op: string, fields: object = {}) =>
    Effect.zipRight(Queue.offer(lines, { text: JSON.stringify({ op, ...fields }), offset: 0 }), settle)
  yield* send("hello", { cli: "quill", pid: process.pid, cwd: "/srv/api", ...hello })
  yield* send("attach", { name: "api" })
  const frames = (op: string) => got.filter((frame) => frame.op === op)
  const ack = () =>
    send("inbound_delivered", { ...frames("inbound").at(-1), op: "inbound_delivered", ok: true, count: 1 })
  return { ...broker, send, frames, ack, hangUp: Effect.zipRight(Queue.offer(lines, undefined), settle) }
})

it.scoped("a push with no ack is held after 15 s, and a late ack still counts", () =>
  Effect.gen(function* () {
    const { say, posts, frames, ack, queued } = yield* attached()
    yield* say("one")
    yield* say("two")
    yield* pass("14999 millis")
    expect(posts("Held")).toHaveLength(0)
    yield* pass("1 millis")
    expect(posts("Held")).toHaveLength(1)
    expect(frames("inbound")).toHaveLength(1)
    yield* ack()
    expect(yield* queued()).toEqual(["two"])
    expect(frames("inbound")[1]).toMatchObject({ inbound: { Text: "two" } })
  }),
)

it.scoped("a fetch with no frame after it is held again after 60 s", () =>
  Effect.gen(function* () {
    const { say, send, frames, command, queued } = yield* attached({ cannot_render_channels: true })
    yield* say("one")
    yield* send("fetch_queue", { id: "f", ack: true })
    yield* send("error", { err: "I could not read that" })
    expect(frames("fetch_queue_result")).toMatchObject([{ messages: [{ Text: "one" }], remaining: 0 }])
    yield* pass("59 seconds")
    expect(yield* command("/status")).toContain("1 on the way")
    yield* pass("1 seconds")
    expect(yield* command("/status")).toContain("1 queued")
    expect(yield* queued()).toEqual(["one"])
  }),
)

it.scoped("an event retires with the ack behind it, or once the adapter has outlived it", () =>
  Effect.gen(function* () {
    const { say, frames, ack, queued, hangUp } = yield* attached()
    yield* say("first")
    yield* say("liked", { event })
    yield* say("second")
    yield* ack()
    expect(frames("inbound").slice(1).map(Object.keys)).toEqual([
      ["op", "inbound"],
      expect.arrayContaining(["delivery_token"]),
    ])
    yield* pass("1 seconds")
    expect(yield* queued()).toEqual(["liked", "second"])
    yield* ack()

    yield* say("seen", { event })
    yield* pass("500 millis")
    yield* say("unseen", { event })
    yield* hangUp
    yield* pass("500 millis")
    expect(frames("inbound")).toHaveLength(5)
    expect(yield* queued()).toEqual(["unseen"])
  }),
)

it.scoped("a question times out after 10 minutes", () =>
  Effect.gen(function* () {
    const { send, frames, posts } = yield* attached()
    yield* send("ask_register", { ask_id: "a", question: "Ship it?", options: ["yes"] })
    yield* pass("10 millis")
    expect(frames("ask_registered")).toMatchObject([{ ok: true, message_id: posts("Ship it?")[0]?.id }])
    yield* pass("10 minutes")
    expect(frames("ask_result")).toEqual([{ op: "ask_result", ask_id: "a", answer: { timed_out: true } }])
  }),
)

it.scoped("a claim outlasts its socket while the process lives, but a restart by only a minute", () =>
  Effect.gen(function* () {
    const { hangUp, command, restart } = yield* attached()
    yield* hangUp
    yield* pass("2 minutes")
    expect(yield* command("/status")).toContain("quill")
    yield* restart
    yield* pass("61 seconds")
    expect(yield* command("/status")).not.toContain("quill")
  }),
)
