import { makeBroker, pass, PLACES, settle, skip } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Duration, Effect } from "effect"
import { expect } from "vitest"
import { type Priority, SendFailed } from "../ports/Channel.ts"
import { markdown, plainText, say } from "../ports/Content.ts"
import { commandButton } from "../runtime/Commands.ts"
import { Outbox } from "./Outbox.ts"

const makePoster = Effect.map(makeBroker, (broker) => ({
  ...broker,
  post: (text: string, priority: Priority = "answer", options = {}) =>
    Effect.zipLeft(
      broker.get(Outbox).post(broker.routeId(PLACES.api), say(text), { priority, ...options }),
      settle,
    ),
}))

it.scoped("outlasts an outage and a restart, then sends cards, answers and notices in that order", () =>
  Effect.gen(function* () {
    const { post, channel, restart, get } = yield* makePoster
    channel.failures.push(...Array.from({ length: 50 }, () => "later" as const))
    yield* post("notice", "notice")
    const { last } = yield* post("draft")
    yield* post("second answer")
    yield* post("card", "card")
    yield* get(Outbox).revise(last, say("first answer"))
    yield* restart
    yield* pass("20 minutes")
    expect(channel.posts.map(({ text, silent, repeat }) => [text, silent, repeat])).toEqual([
      ["card", false, false],
      ["first answer", false, false],
      ["second answer", false, false],
      ["notice", true, false],
    ])
  }),
)

it.scoped("repeats an unknown outcome, marked, until it arrives", () =>
  Effect.gen(function* () {
    const { post, channel, get } = yield* makePoster
    channel.failures.push("unknown", "unknown")
    yield* post("doubtful")
    yield* post("next")
    yield* pass("1 second")
    expect(channel.posts.map(({ text, repeat }) => [text, repeat])).toEqual([
      ["doubtful", false],
      ["doubtful", true],
      ["doubtful", true],
      ["next", false],
    ])
    expect(yield* get(Outbox).unsent).toEqual([])
  }),
)

/** Replaces the sending of one text, and leaves the rest as it is. */
const onSending = (channel, text: string, instead) => {
  const { send } = channel
  channel.send = (route, content, options) =>
    plainText(content) === text ? instead(send(route, content, options)) : send(route, content, options)
}
const LOST = new SendFailed({ kind: "unknown", message: "Lost." })

it.scoped("lets others pass a message whose every send is lost, and tries it less and less often", () =>
  Effect.gen(function* () {
    const { post, channel, posts } = yield* makePoster
    let [tries, healthy] = [0, false]
    onSending(channel, "heavy", (send) => (tries++, healthy ? send : LOST))
    yield* post("heavy", "answer", { byAgent: true })
    yield* post("next", "answer", { byAgent: true })
    yield* pass("2 seconds")
    expect(channel.posts.map(({ text }) => text)).toEqual(["next"])
    for (let minute = 0; minute < 30; minute++) yield* pass("1 minute")
    expect(tries).toBeGreaterThan(8)
    expect(tries).toBeLessThan(15)
    healthy = true
    yield* pass("1 hour")
    expect(posts("heavy")).toMatchObject([{ repeat: true }])
  }),
)

it.scoped("sets aside a message whose send crashes, says so and goes on", () =>
  Effect.gen(function* () {
    const { post, channel, get } = yield* makePoster
    onSending(channel, "poison", () => Effect.die("bug"))
    yield* post("poison")
    yield* post("card", "card")
    yield* post("next")
    yield* pass("2 seconds")
    expect(channel.posts.map(({ text }) => text)).toEqual([
      "card",
      "next",
      expect.stringContaining("not posted"),
    ])
    expect(yield* get(Outbox).unsent).toMatchObject([{ failure: expect.stringContaining("fault in c3") }])
  }),
)

it.scoped("sends as plain text what crashes the formatter, and sets aside what crashes even so", () =>
  Effect.gen(function* () {
    const { post, channel, get, routeId } = yield* makePoster
    channel.render = (content) => {
      if (content.spans.some(({ style, text }) => style === "markdown" || text === "poison"))
        throw new Error("bug")
      return [content]
    }
    yield* get(Outbox).post(routeId(PLACES.api), say(markdown("**odd**")), { priority: "answer" })
    yield* post("poison")
    expect(channel.posts.map(({ text }) => text)).toEqual(["**odd**", expect.stringContaining("not posted")])
    expect(yield* get(Outbox).unsent).toMatchObject([{ part: expect.stringContaining("poison") }])
  }),
)

it.scoped("holds no card or answer behind a notice that hangs", () =>
  Effect.gen(function* () {
    const { post, channel } = yield* makePoster
    onSending(channel, "chatter", () => Effect.never)
    yield* post("chatter", "notice")
    yield* post("answer")
    yield* post("card", "card")
    yield* pass("500 millis")
    expect(channel.posts.map(({ text }) => text)).toEqual(["card", "answer"])
  }),
)

it.scoped("sends an agent's words in order before the card that they lead up to", () =>
  Effect.gen(function* () {
    const { post, channel } = yield* makePoster
    channel.failures.push("later")
    yield* post("earlier reply", "answer", { byAgent: true })
    yield* post("explanation", "card", { byAgent: true })
    yield* post("card", "card")
    yield* pass("1 second")
    expect(channel.posts.map(({ text }) => text)).toEqual(["earlier reply", "explanation", "card"])
  }),
)

it.scoped.each([
  ["is refused", new SendFailed({ kind: "rejected", message: "No." })],
  ["is always lost", LOST],
  ["crashes", Effect.die("bug")],
])("still sends a card whose explanation %s", ([, failure]) =>
  Effect.gen(function* () {
    const { post, channel } = yield* makePoster
    onSending(channel, "explanation", () => failure)
    yield* post("explanation", "card", { byAgent: true })
    yield* post("card", "card")
    yield* pass("2 seconds")
    expect(channel.posts.map(({ text }) => text)).toContain("card")
  }),
)

it.scoped("gives the operator what a deleted topic cannot take", () =>
  Effect.gen(function* () {
    const { post, channel } = yield* makePoster
    channel.failures.push("unreachable")
    yield* post("first")
    yield* post("second")
    expect(channel.posts).toMatchObject([
      { route: "dm", text: expect.stringContaining("cannot post to api. It was unreachable.") },
      { route: "dm", text: "first" },
      { route: "dm", text: "For api:\nsecond" },
    ])
  }),
)

it.scoped("gives up what could not be sent for 90 days, says so, and keeps it for 90 more", () =>
  Effect.gen(function* () {
    const { post, channel, get, housekeep } = yield* makePoster
    channel.delay = () => Effect.succeed(Duration.toMillis("1000 days"))
    yield* post("stuck")
    const after = (time) => Effect.all([skip(time), housekeep]).pipe(Effect.zipRight(get(Outbox).unsent))
    expect(yield* after("89 days")).toMatchObject([{ failure: null }])
    expect(yield* after("2 days")).toMatchObject([
      { failure: expect.stringContaining("90 days") },
      { part: expect.stringContaining("not posted") },
    ])
    expect(yield* after("89 days")).toHaveLength(2)
    expect(yield* after("2 days")).toMatchObject([{ part: expect.stringContaining("not posted") }])
  }),
)

it.scoped("retires outdated buttons, sent or not, however old their message is", () =>
  Effect.gen(function* () {
    const { channel, get, routeId, housekeep } = yield* makePoster
    const offer = (subject: string, version: string) => {
      const buttons = [
        [commandButton("Merge", "/merge", { subject, version })],
        [commandButton("Help", "/help")],
      ]
      const content = { ...say(`${subject} ${version}`), buttons }
      return get(Outbox).post(routeId(PLACES.api), content, { priority: "answer" })
    }
    const labels = () =>
      channel.posts.map((it) => [it.text, ...it.content.buttons!.flat().map(({ text }) => text)])
    yield* Effect.all([offer("task:1", "a"), offer("task:12", "a"), skip("100 days"), housekeep])
    channel.failures.push("later")
    yield* Effect.all([offer("task:1", "b"), offer("task:1", "c"), settle])
    yield* Effect.all([get(Outbox).retireButtons("task:1", "c"), pass("1 second")])
    expect(labels()).toEqual([
      ["task:1 a", "Help"],
      ["task:12 a", "Merge", "Help"],
      ["task:1 b", "Help"],
      ["task:1 c", "Merge", "Help"],
    ])
    yield* Effect.all([get(Outbox).retireButtons("task:1"), settle])
    expect(labels().at(-1)).toEqual(["task:1 c", "Help"])
  }),
)

it.scoped.each(["sendGate", "editGate"])(
  "merges the revisions that pile up behind a slow call (%s)",
  (gate) =>
    Effect.gen(function* () {
      const { post, channel, get } = yield* makePoster
      yield* channel[gate].close
      const { last } = yield* post("draft")
      for (const text of ["one", "two", "three"])
        yield* Effect.zipRight(get(Outbox).revise(last, say(text)), settle)
      yield* Effect.zipRight(channel[gate].open, settle)
      expect(channel.edits).toEqual(gate === "editGate" ? ["one", "three"] : ["three"])
      expect(channel.posts.map(({ text }) => text)).toEqual(["three"])
    }),
)

it.scoped("repeats an edit that a restart cut short", () =>
  Effect.gen(function* () {
    const { post, channel, get, restart } = yield* makePoster
    const { last } = yield* post("draft")
    yield* channel.editGate.close
    yield* Effect.all([
      get(Outbox).revise(last, say("final")),
      settle,
      restart,
      channel.editGate.open,
      settle,
    ])
    expect(channel.posts.map(({ text }) => text)).toEqual(["final"])
  }),
)
