import { pass, settle } from "@c3/testkit/Idle"
import { streamPair } from "@c3/testkit/rigs/Machines"
import { it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { expect } from "vitest"
import { connectToMember } from "./Connection.ts"

const hubWith = Effect.fnUntraced(function* (handlers = {}) {
  const { ends } = streamPair()
  const heard = []
  ends[1].on("data", (chunk) => heard.push(JSON.parse(chunk.toString())))
  const link = yield* connectToMember(ends[0], handlers)
  const send = (frame) =>
    Effect.zipRight(
      Effect.sync(() => ends[1].write(`${JSON.stringify(frame)}\n`)),
      settle,
    )
  return { link, heard, send, other: ends[1] }
})
const request = (id: number, tag: string, payload = {}) => ({
  _tag: "Request",
  id: String(id),
  tag,
  payload,
  headers: [],
})
const toast = { tapId: "1", text: "" }

it.scoped("fails only the call that a newer release has added, or whose arguments are wrong", () =>
  Effect.gen(function* () {
    const { heard, send } = yield* hubWith({ Toast: () => Effect.void })
    yield* Effect.forEach(
      [
        request(1, "FromTheFuture"),
        request(2, "Toast"),
        { _tag: "News" },
        request(3, "Toast", { ...toast, more: 1 }),
      ],
      send,
    )
    expect(heard.map(({ requestId, exit }) => [requestId, exit._tag])).toEqual([
      ["1", "Failure"],
      ["2", "Failure"],
      ["3", "Success"],
    ])
  }),
)

it.scoped.each([
  ["text", "Welcome to the server\n", "not c3's"],
  ["a bad id", `${JSON.stringify({ _tag: "Exit", requestId: "x" })}\n`, "not c3's"],
  ["an endless line", "x".repeat(5 * 1024 ** 2), "too long"],
  [
    "a flood of calls",
    Array.from({ length: 600 }, (_, id) => `${JSON.stringify(request(id, "Toast", toast))}\n`).join(""),
    "too many",
  ],
])("ends the link on %s", ([, bytes, reason]) =>
  Effect.gen(function* () {
    const { link, other } = yield* hubWith({ Toast: () => Effect.never })
    other.write(bytes)
    expect(yield* link.ended).toContain(reason)
  }),
)

it.scoped("notices silence within 16 seconds, and fails the calls in flight", () =>
  Effect.gen(function* () {
    const { link } = yield* hubWith()
    const call = yield* Effect.fork(Effect.flip(link.client.Dismiss()))
    yield* pass("16 seconds")
    expect(yield* link.ended).toContain("stopped answering")
    expect((yield* Fiber.join(call))._tag).toBe("RpcClientError")
  }),
)
