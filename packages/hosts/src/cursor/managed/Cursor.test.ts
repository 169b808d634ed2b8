import { makeProgram } from "@c3/agents/Launcher"
import { it } from "@effect/vitest"
import { Effect, Queue } from "effect"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished } from "vitest"
import { cursor } from "./Cursor.ts"

/** Runs in a process of its own. A prompt lists the chunks to send, or names a request whose result it then says. */
const fakeCursor = () => {
  const send = (frame) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`)
  let turn = 0
  const finish = (chunks) => {
    for (const text of chunks) {
      const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text } }
      send({ method: "session/update", params: { sessionId: "s", update } })
    }
    send({ id: turn, result: { stopReason: "end_turn" } })
  }
  const lines = process.getBuiltinModule("node:readline").createInterface(process.stdin)
  lines.on("line", (line) => {
    const { id, method, params, result, error } = JSON.parse(line)
    if (method === "initialize") send({ id, result: { protocolVersion: 1 } })
    else if (method === "session/new") send({ id, result: { sessionId: "s" } })
    else if (method === "session/prompt") {
      turn = id
      const order = JSON.parse(params.prompt[0].text)
      if (Array.isArray(order)) finish(order)
      else send({ id: "ask", ...order })
    } else if (id === "ask") finish([JSON.stringify(result ?? error)])
  })
}

const start = Effect.gen(function* () {
  const home = mkdtempSync(join(tmpdir(), "c3-cursor-"))
  onTestFinished(() => rmSync(home, { recursive: true }))
  const [ends, verdicts] = [yield* Queue.unbounded(), yield* Queue.unbounded()]
  const [events, cards] = [[], []]
  const env = { HOME: home, C3_STATE_DIR: join(home, "state") }
  const conversation = yield* cursor.start({
    program: yield* makeProgram({ path: process.execPath, cwd: home, env }, [
      "-e",
      `(${String(fakeCursor)})()`,
    ]),
    report: (event) =>
      Effect.sync(() => (event._tag === "TurnFinished" ? ends.unsafeOffer(event) : events.push(event))),
    ask: (card) =>
      Effect.zipRight(
        Effect.sync(() => cards.push(card)),
        verdicts.take,
      ),
  })
  const send = (order) => conversation.send({ token: "t", text: JSON.stringify(order), isCommand: false })
  const turn = (order) => Effect.zipRight(send(order), ends.take)
  const request = (method, params, verdict) =>
    Effect.map(
      Effect.zipRight(verdicts.offer(verdict), turn({ method, params })),
      ({ text }) => JSON.parse(text).outcome,
    )
  return { send, turn, request, events, cards }
})

it.scopedLive("its questions and plans become cards", () =>
  Effect.gen(function* () {
    const { request, cards } = yield* start
    const options = ["Medlar", "Damson"].map((label, index) => ({ id: `o${index}`, label }))
    const questions = [{ id: "q", prompt: "Which trees?", options, allowMultiple: true }]
    const ask = (verdict) => request("cursor/ask_question", { toolCallId: "1", questions }, verdict)
    expect(yield* ask({ choice: "answer", answers: [["Damson", "Medlar"]] })).toEqual({
      outcome: "answered",
      answers: [{ questionId: "q", selectedOptionIds: ["o1", "o0"] }],
    })
    expect(cards[0].questions).toEqual([
      { text: "Which trees?", options: [{ label: "Medlar" }, { label: "Damson" }], multiple: true },
    ])
    expect((yield* ask({ choice: "answer", answers: [["A quince"]] })).reason).toContain(
      "Which trees?\nA quince",
    )
    expect(yield* ask({ choice: "skip" })).toMatchObject({ outcome: "skipped" })

    const plan = (verdict) =>
      request("cursor/create_plan", { name: "Prune", plan: "1. Cut", todos: [] }, verdict)
    expect(yield* plan({ choice: "allow" })).toEqual({ outcome: "accepted" })
    expect(cards.at(-1)).toEqual({ kind: "plan", markdown: "# Prune\n\n1. Cut" })
    expect(yield* plan({ choice: "deny", feedback: "In winter" })).toEqual({
      outcome: "rejected",
      reason: "In winter",
    })
    expect(yield* plan(undefined)).toEqual({ outcome: "cancelled" })
    expect(yield* request("cursor/create_plan", { novel: 1 }, { choice: "allow" })).toMatchObject({
      outcome: "rejected",
    })
  }),
)

it.scopedLive("an error that it sends as text fails the turn, and a model's words about one do not", () =>
  Effect.gen(function* () {
    const { send, turn, events } = yield* start
    const quota = "\n\nUpgrade your plan to continue"
    expect(yield* Effect.flip(send([quota]))).toMatchObject({ reason: "usage-limit" })
    expect(yield* Effect.flip(send(["\n\nPlease sign in to continue"]))).toMatchObject({
      reason: "logged-out",
    })
    // With no receipt, the message stays queued.
    expect(events.map(({ _tag }) => _tag)).not.toContain("Received")

    expect(yield* turn(["Half done.", quota])).toMatchObject({
      outcome: "failed",
      problem: { reason: "usage-limit" },
    })
    expect(events.at(-1)).toEqual({ _tag: "Said", text: "Half done." })
    expect(yield* turn(["\n\nError: T: [unavailable] Error"])).toMatchObject({
      outcome: "failed",
      problem: undefined,
    })
    const quoted = ["It prints:", "\n\nError: no such file", " when run."]
    expect(yield* turn(quoted)).toMatchObject({ outcome: "answered", text: quoted.join("") })
  }),
)
