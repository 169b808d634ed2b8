import { brokenLine, damaged, seeded } from "@c3/testkit/Fuzz"
import { settle } from "@c3/testkit/Idle"
import { streamPair } from "@c3/testkit/rigs/Machines"
import { it } from "@effect/vitest"
import { Effect, FastCheck as fc, Fiber, Option, Stream } from "effect"
import { expect } from "vitest"
import { connectToMember } from "./Connection.ts"

const toast = (id, text = "") => ({
  _tag: "Request",
  id,
  tag: "Toast",
  payload: { tapId: "1", text },
  headers: [],
})
const failure = { _tag: "Failure", cause: { _tag: "Fail", error: { _tag: "Refusal", message: "No." } } }

/** Frames about the hub's own call, and about a download that is under way, among others. */
const framesAbout = (call) => [
  toast("2"),
  { ...toast("2"), tag: "Mark", payload: { to: { chat: 1, thread: 2 }, messageIds: [1], state: "taken" } },
  { _tag: "Ack", requestId: "1" },
  { _tag: "Interrupt", requestId: "1", interruptors: [] },
  { _tag: "Chunk", requestId: call, values: ["AAAA"] },
  { _tag: "Exit", requestId: call, exit: { _tag: "Success", value: [1] } },
  { _tag: "Exit", requestId: call, exit: failure },
  { _tag: "Defect", defect: { message: "Broken" } },
]
const CALL = "999999"
const line = fc.oneof(
  { weight: 6, arbitrary: damaged(framesAbout(CALL)).map((frame) => JSON.stringify(frame)) },
  brokenLine(framesAbout(CALL)).map(String),
)

it.scoped.prop(
  "after a bad frame the link either ends and fails its calls, or serves both directions as before",
  [line],
  Effect.fnUntraced(function* ([bad]) {
    const [own, other] = streamPair().ends
    const heard = []
    other.on("data", (chunk) => heard.push(JSON.parse(chunk.toString())))
    const link = yield* connectToMember(own, {
      Toast: ({ tapId, text }) =>
        Effect.sync(() => {
          expect([typeof tapId, typeof text]).toEqual(["string", "string"])
        }),
      Mark: () => Effect.void,
      Download: () => Stream.forever(Stream.make(Uint8Array.of(1))),
    })
    const send = (frame) =>
      Effect.zipRight(
        Effect.sync(() => other.write(`${frame}\n`)),
        settle,
      )
    const call = Effect.map(
      Effect.zipLeft(Effect.fork(link.client.Receive({ items: [] })), settle),
      (fiber) => ({
        fiber,
        id: heard.findLast(({ tag }) => tag === "Receive").id,
      }),
    )
    const answer = ({ id }) =>
      send(JSON.stringify({ _tag: "Exit", requestId: id, exit: { _tag: "Success", value: [] } }))

    yield* send(JSON.stringify({ ...toast("1"), tag: "Download", payload: { fileId: "a" } }))
    const before = yield* call
    yield* send(bad.replace(CALL, before.id))
    if (link.isOpen()) {
      yield* send(JSON.stringify(toast("3")))
      expect(heard.at(-1)).toMatchObject({ requestId: "3", exit: { _tag: "Success" } })
      const after = yield* call
      yield* Effect.forEach([before, after], answer)
      expect(Option.getOrUndefined(yield* Fiber.poll(after.fiber))).toMatchObject({ value: [] })
    } else yield* Effect.zipRight(link.ended, settle)
    expect(Option.isSome(yield* Fiber.poll(before.fiber))).toBe(true)
  }),
  { fastCheck: seeded(1, 150) },
)
