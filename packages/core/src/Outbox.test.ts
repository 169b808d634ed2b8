import { it } from "@effect/vitest"
import { Duration, Effect } from "effect"
import { expect } from "vitest"
import { makeBroker, pass, PLACES, settle } from "../../../test/support/CoreBroker.ts"
import type { Priority } from "./Channel.ts"
import { commandButton } from "./Commands.ts"
import { say } from "./Content.ts"
import { Outbox } from "./Outbox.ts"

const makePoster = Effect.map(makeBroker, (broker) => ({
  ...broker,
  post: (text: string, priority: Priority = "answer") =>
    Effect.zipLeft(broker.get(Outbox).post(broker.routeId(PLACES.api), say(text), { priority }), settle),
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

it.scoped("repeats an unknown outcome once, then says so and goes on", () =>
  Effect.gen(function* () {
    const { post, channel, get } = yield* makePoster
    channel.failures.push("unknown", "unknown")
    yield* post("doubtful")
    yield* post("next")
    yield* pass("1 second")
    expect(channel.posts).toMatchObject([
      { text: "doubtful", repeat: false },
      { text: "doubtful", repeat: true },
      { text: "next" },
      { text: expect.stringContaining("may not have arrived") },
    ])
    expect(yield* get(Outbox).unsent).toHaveLength(1)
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

it.scoped("gives up what could not be sent for 90 days, and keeps it for 90 more", () =>
  Effect.gen(function* () {
    const { post, channel, get, housekeep } = yield* makePoster
    channel.delay = () => Effect.succeed(Duration.toMillis("1000 days"))
    yield* post("stuck")
    const after = (time) => Effect.all([pass(time), housekeep]).pipe(Effect.zipRight(get(Outbox).unsent))
    expect(yield* after("89 days")).toMatchObject([{ failure: null }])
    expect(yield* after("2 days")).toMatchObject([{ failure: expect.stringContaining("90 days") }])
    expect(yield* after("89 days")).toHaveLength(1)
    expect(yield* after("2 days")).toEqual([])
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
    yield* Effect.all([offer("task:1", "a"), offer("task:12", "a"), pass("100 days"), housekeep])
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
