import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { say } from "@c3/core/ports/Content"
import { OPERATOR, pass, PLACES, settle, skip } from "@c3/testkit/rigs/CoreBroker"
import { GROUP } from "@c3/testkit/rigs/FakeChannel"
import { makeAttachedMember, makeHub } from "@c3/testkit/rigs/Machines"
import { it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { expect } from "vitest"
import { Members } from "./hub/Members.ts"
import { Moves } from "./hub/Moves.ts"
import { Membership } from "./member/Membership.ts"

const BUSY = { _tag: "ReachChanged", reach: { mode: "pull", reason: "it is busy" } }
const READY = { _tag: "ReachChanged", reach: { mode: "push", transport: "test" } }
const isExit = (line) => line.includes('"_tag":"Exit"')

/** A possible repeat ends in a question mark. */
const got = ({ batches }) =>
  batches.flatMap(({ items }) => items.map((it) => it.message.text + (it.possibleRepeat ? "?" : "")))

/** A new terminal on `broker` takes the topic api, with an operator's tap. */
const takeOver = Effect.fnUntraced(function* (hub, broker, wait = "0 seconds") {
  const session = yield* broker.session("successor")
  const attaching = yield* Effect.zipLeft(Effect.fork(session.attach("api")), settle)
  yield* pass(wait)
  yield* hub.tap(hub.posts("Move api").at(-1), "Allow")
  yield* pass(wait)
  yield* Fiber.join(attaching)
  return session
})

it.scoped("marks a message that a member's session was offered, and no other, when its topic moves", () =>
  Effect.gen(function* () {
    const { hub, addMember, agent } = yield* makeAttachedMember
    agent.behaviour = "slow"
    yield* Effect.forEach(["offered", "behind it"], (text) => hub.say(text))
    expect(got(yield* takeOver(hub, yield* addMember("laptop")))).toEqual(["offered?", "behind it"])
  }),
)

it.scoped("marks a message that the hub's own session was offered", () =>
  Effect.gen(function* () {
    const { hub, addMember } = yield* makeHub()
    const local = yield* hub.session("local")
    yield* local.attach("api")
    local.behaviour = "slow"
    yield* Effect.forEach(["offered", "behind it"], (text) => hub.say(text))
    expect(got(yield* takeOver(hub, yield* addMember("laptop")))).toEqual(["offered?", "behind it"])
  }),
)

it.scoped("marks a message whose confirmation was lost, when its topic moves while the member is away", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    devbox.faults().lose = isExit
    yield* hub.say("unconfirmed")
    yield* devbox.cut
    yield* pass("1 second")
    yield* hub.say("never sent")
    yield* hub.command("/new")
    const local = yield* takeOver(hub, hub)
    expect([got(agent), got(local)]).toEqual([["unconfirmed"], ["unconfirmed?", "never sent"]])
  }),
)

it.scoped("delivers once and in order when the hub took messages back but the move came to nothing", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    yield* agent.connection.end
    yield* Effect.forEach(["one", "two"], (text) => hub.say(text))
    devbox.faults().lose = isExit
    const moving = yield* Effect.fork(
      Effect.either(hub.get(Moves).acquire(hub.routeId(PLACES.api), undefined, true)),
    )
    yield* settle
    yield* devbox.cut
    yield* Fiber.join(moving)
    yield* devbox.restart
    yield* hub.say("three")

    yield* devbox.connect
    const next = yield* devbox.session("next")
    yield* next.attach("api")
    expect(got(next)).toEqual(["one", "two", "three"])
    expect(yield* devbox.get(InboxRepo).list(devbox.routeId(devbox.here(PLACES.api)), "aside")).toEqual([])
  }),
)

it.scoped("goes on when a member that still beats never answers, and holds up no other topic", () =>
  Effect.gen(function* () {
    const { hub, addMember, devbox } = yield* makeAttachedMember
    const laptop = yield* addMember("laptop")
    devbox.faults().lose = (line) => !line.includes("Ping")
    yield* hub.say("stuck")
    const seizing = yield* Effect.fork(hub.get(Moves).seize(hub.routeId(PLACES.api)))
    yield* settle
    yield* (yield* laptop.session("other")).attach("web app")
    yield* pass("70 seconds")
    yield* Fiber.join(seizing)
    expect([hub.get(Members).linkTo("devbox"), yield* hub.queued()]).toEqual([undefined, ["stuck"]])
  }),
)

it.scoped("takes a topic from a member that does not answer the request for it", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    yield* agent.report(BUSY)
    yield* hub.say("waiting")
    devbox.faults().lose = (line) => line.includes('"tag":"Release"')
    expect(got(yield* takeOver(hub, hub, "11 seconds"))).toEqual(["waiting"])
    yield* agent.report(READY)
    expect(got(agent)).toEqual([])
  }),
)

it.scoped("sets aside an old message that a member hands back after the move", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    yield* hub.say("yes, delete it")
    const local = yield* takeOver(hub, hub)
    const relays = [agent.batches[0].items[0].message.relay]
    yield* Effect.repeatN(devbox.get(Membership).link().client.HandBack({ relays }), 1)
    yield* settle
    expect([got(local), hub.posts("1 message set aside because devbox").length]).toEqual([[], 1])
    yield* hub.cli("queue restore", { route: "api" })
    expect(got(local)).toEqual(["yes, delete it?"])
  }),
)

it.scoped("counts a tap and a reaction once when their confirmation is lost", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent, post } = yield* makeAttachedMember
    yield* hub.say("go")
    yield* post(say("Done."))
    const request = {
      kind: "questions",
      skippable: false,
      questions: [{ text: "Which?", multiple: true, options: [{ label: "Pear" }, { label: "Plum" }] }],
    }
    yield* agent.report({ _tag: "PromptOpened", key: "which", request })
    const [card] = hub.posts("Which?")
    const event = { kind: "reaction", added: ["🎉"], removed: [] }
    const messageId = hub.posts("Done.")[0].id
    for (const act of [
      hub.tap(card, "Pear"),
      hub.accept({ kind: "event", channel: "fake", chat: GROUP, messageId, sender: OPERATOR, event }),
    ]) {
      devbox.faults().lose = isExit
      yield* act
      yield* devbox.cut
      yield* devbox.connect
      yield* pass("20 seconds")
    }
    yield* hub.tap(card, "Done")
    expect([got(agent).length, JSON.stringify(agent.verdicts)]).toEqual([2, expect.stringContaining("Pear")])
  }),
)

it.scoped("marks a message that a member may have forgotten, and is honest about a command", () =>
  Effect.gen(function* () {
    const { hub, devbox, agent } = yield* makeAttachedMember
    devbox.faults().lose = isExit
    yield* hub.say("before the holiday")
    yield* hub.unanswered("/new")
    yield* devbox.cut
    yield* skip("8 days")
    yield* devbox.housekeep
    yield* devbox.connect
    expect(got(agent)).toEqual(["before the holiday", "before the holiday?"])
    expect(hub.posts("/new may not have run")).toHaveLength(1)
  }),
)

it.scoped("closes the card of a move that a restart of the hub cut off, and moves nothing", () =>
  Effect.gen(function* () {
    const { hub, addMember } = yield* makeAttachedMember
    const laptop = yield* addMember("laptop")
    const other = yield* laptop.session("other")
    const attaching = yield* Effect.zipLeft(Effect.fork(Effect.either(other.attach("api"))), settle)
    const [card] = hub.posts("Move api")
    const asShown = { ...card }
    yield* hub.restart
    yield* laptop.cut
    yield* pass("2 minutes")
    expect([(yield* Fiber.join(attaching))._tag, card.content.buttons ?? []]).toEqual(["Left", []])
    yield* hub.tap(asShown, "Allow")
    expect(hub.get(Members).holderOf(hub.routeId(PLACES.api))).toBe("devbox")
  }),
)
