import { makeAttached, makeBroker, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { InboxRepo } from "../inbound/InboxRepo.ts"
import { Outbox } from "../outbound/Outbox.ts"
import { say } from "../ports/Content.ts"
import { Prompts } from "../prompts/Prompts.ts"
import { Store } from "./Store.ts"

const DAMAGE = ["not JSON", '{"from":"a later version"}']

it.scoped.each(DAMAGE)("sets aside an inbox row that holds %s, and delivers the rest", (damage) =>
  Effect.gen(function* () {
    const broker = yield* makeBroker
    for (const text of ["first", "second", "third"]) yield* broker.say(text)
    yield* broker.get(Store).sql`update inbox set message = ${damage} where message ->> 'text' = 'first'`
    yield* broker.restart
    const agent = yield* broker.session("one")
    yield* agent.attach("api")
    yield* broker.housekeep
    expect(agent.texts()).toEqual([["second", "third"]])
    expect(broker.posts("cannot read a message")).toHaveLength(1)
    expect(yield* broker.get(InboxRepo).tallies).toContainEqual(
      expect.objectContaining({ route: broker.routeId(PLACES.api), queued: 0, aside: 1 }),
    )
    expect(yield* broker.cli("queue show")).toBe("Nothing is queued.")
  }),
)

it.scoped("runs the commands and delivers the messages behind a command that does not decode", () =>
  Effect.gen(function* () {
    const broker = yield* makeAttached
    yield* broker.get(Store).sql`
      insert into inbox (route, state, message_id, message, stored_at)
      values (${broker.routeId(PLACES.api)}, 'command', 1, '{}', 0)`
    expect(yield* broker.command("/mirror")).toContain("Mirror is off")
    yield* broker.say("hello")
    expect(broker.agent.texts()).toEqual([["hello"]])
  }),
)

it.scoped.each(["part", "files"])(
  "gives up an outbox row whose %s is damaged, and sends the rest",
  (column) =>
    Effect.gen(function* () {
      const { get, routeId, channel } = yield* makeBroker
      const { sql, transaction } = get(Store)
      const post = (text) =>
        get(Outbox).post(routeId(PLACES.api), say(text), { priority: "answer", byAgent: true })
      const damage =
        column === "part" ? sql`update outbox set part = '{'` : sql`update outbox set files = '{'`
      yield* transaction(Effect.all([post("first"), damage, post("second")]))
      yield* settle
      expect(channel.posts.map(({ text }) => text).toSorted()).toEqual([
        "second",
        expect.stringContaining("not posted: c3 cannot read"),
      ])
      expect(yield* get(Outbox).unsent).toMatchObject([{ failure: expect.stringContaining("cannot read") }])
    }),
)

it.scoped.each(DAMAGE)("cancels a prompt that holds %s, and lets the same call ask again", (damage) =>
  Effect.gen(function* () {
    const { get, agent, posts, tap, ...broker } = yield* makeAttached
    yield* broker.say("push it")
    yield* agent.askPermission("call")
    yield* get(Store).sql`update prompts set request = ${damage}`
    expect(yield* get(Prompts).withoutClosure("denial")).toEqual([])
    yield* broker.say("and then?")
    expect(agent.texts()).toEqual([["push it"], ["and then?"]])
    // The host is told to use its own dialog.
    expect(agent.verdicts).toEqual([undefined])
    yield* agent.askPermission("call")
    yield* tap(posts("Permission")[1]!, "Allow")
    expect(agent.verdicts).toEqual([undefined, { choice: "allow" }])
  }),
)

it.scoped("frees the route of a session that does not decode", () =>
  Effect.gen(function* () {
    const broker = yield* makeAttached
    yield* broker.get(Store).sql`update sessions set info = '{}'`
    yield* broker.restart
    expect(yield* (yield* broker.session("two")).attach("api")).toMatchObject({ kind: "attached" })
  }),
)
