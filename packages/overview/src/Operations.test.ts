import { Prompts } from "@c3/core/prompts/Prompts"
import { settle } from "@c3/testkit/Idle"
import { repositoryAt } from "@c3/testkit/rigs/Repository"
import { makeWebBroker } from "@c3/testkit/rigs/WebBroker"
import { eventually } from "@c3/testkit/Waiting"
import { Audience } from "@c3/webchat/Audience"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"

const setUp = Effect.gen(function* () {
  const broker = yield* makeWebBroker()
  const client = yield* broker.logIn
  const operate = (name, input, headers = {}) =>
    Effect.zipLeft(
      Effect.promise(() => client.ask(`/api/operations/${name}`, input, headers)),
      settle,
    )
  const read = Effect.suspend(() => broker.get(Audience).overview)
  const session = yield* broker.session("one")
  yield* session.attach("api")
  yield* broker.say("go on")
  return { broker, operate, read, session }
})

it.scoped("only a logged-in page of this origin runs operations, and only those that are marked for it", () =>
  Effect.gen(function* () {
    const { operate } = yield* setUp
    expect((yield* operate("overview/choices", {})).status).toBe(200)
    for (const half of ["cookie", "x-c3-key"])
      expect((yield* operate("overview/choices", {}, { [half]: undefined })).status).toBe(401)
    expect((yield* operate("overview/choices", {}, { origin: undefined })).status).toBe(403)
    for (const name of ["link", "logout", "ca", "status"])
      expect((yield* operate(name, { print: true })).status).toBe(404)
    for (const name of ["agents/list", "web/link", "cli/status"])
      expect((yield* operate(name, { print: true })).status).toBe(400)
  }),
)

it.scoped("a verdict from the topic wins over a later one from the overview", () =>
  Effect.gen(function* () {
    const { broker, operate, read, session } = yield* setUp
    yield* session.askPermission("push")
    const [{ id, buttons }] = (yield* read).cards
    yield* broker.tap(broker.posts("git push")[0], "Deny")
    const late = yield* operate("overview/answer", {
      card: id,
      step: 0,
      answer: { data: buttons[0][0].data },
    })
    expect(late.json.message).toContain("Denied by Operator")
    expect(session.verdicts).toEqual([{ choice: "deny" }])
    expect((yield* read).cards).toEqual([])
  }),
)

it.scoped("typed words answer only the question that was shown", () =>
  Effect.gen(function* () {
    const { operate, read, session } = yield* setUp
    const questions = ["Which port?", "Which name?"].map((text) => ({
      text,
      options: [{ label: "Any" }],
      multiple: false,
    }))
    yield* session.askPermission("ask", { request: { kind: "questions", questions, skippable: false } })
    const [card] = (yield* read).cards
    expect(JSON.stringify(card.spans)).not.toContain("reply to this message")
    const answer = (step, text) => operate("overview/answer", { card: card.id, step, answer: { text } })
    yield* answer(0, "8080")
    expect((yield* answer(0, "8080")).json.message).toContain("Read the next one")
    yield* answer(1, "shop")
    expect(session.verdicts).toEqual([{ choice: "answer", answers: [["8080"], ["shop"]] }])
  }),
)

it.scoped(
  "a desk turn's prompt stays off the overview until it has a card, and a huge card has no buttons there",
  () =>
    Effect.gen(function* () {
      const { broker, read, session } = yield* setUp
      yield* session.finishTurn("Done.")
      yield* session.report({ _tag: "TurnStarted", origin: "keyboard" })
      yield* session.askPermission("desk", {}, "cat diary.txt")
      expect(yield* broker.get(Prompts).waiting).toHaveLength(1)
      expect(JSON.stringify(yield* read)).not.toContain("diary")
      yield* session.finishTurn("Done.")
      yield* broker.say("again")
      yield* session.askPermission("huge", {}, "echo ".repeat(10_000))
      expect((yield* read).cards).toMatchObject([{ buttons: [] }])
    }),
)

it.scoped("Attach refuses a terminal that is no longer where the page showed it", () =>
  Effect.gen(function* () {
    const { operate, read, session } = yield* setUp
    const { terminal, where } = (yield* read).entries.find((entry) => entry.terminal)
    yield* session.attach("web app")
    expect((yield* operate("overview/attach", { terminal, leaves: where.route })).json.message).toContain(
      "has moved",
    )
    const { route: leaves } = session.connection.session
    const { conversation } = (yield* operate("overview/attach", { terminal, leaves })).json
    expect((yield* read).entries.find((entry) => entry.terminal).where).toMatchObject({
      route: conversation,
      isWeb: true,
    })
  }),
)

it.scoped("a loop that waits for a verdict needs the person, and can be approved from the overview", () =>
  Effect.gen(function* () {
    const { broker, operate, read } = yield* setUp
    repositoryAt(broker.project)
    broker.script.answer = "Is this it?"
    yield* operate("overview/create", { folder: broker.project, name: "", purpose: "" })
    yield* broker.cli("loop", { agent: "project", goal: "tune the colours", doneWhen: "I approve" })
    const loop = Effect.map(read, ({ entries }) => entries.find(({ task }) => task))
    const waiting = yield* Effect.promise(() =>
      eventually(() => Effect.runPromise(loop).then((found) => found?.stage === "waiting" && found)),
    )
    expect(waiting).toMatchObject({
      title: "Loop #1 (project)",
      state: "Waiting for your approval",
      detail: expect.stringMatching(/^try 1 of/),
    })
    for (const name of ["overview/cancel", "overview/approve"])
      expect((yield* operate(name, { task: 1, version: "older" })).status).toBe(400)
    expect(
      (yield* operate("overview/approve", { task: 1, version: waiting.task.version })).json.note,
    ).toContain("Approved")
    expect(yield* loop).toMatchObject({ stage: "finished", state: "Done" })
  }),
)
