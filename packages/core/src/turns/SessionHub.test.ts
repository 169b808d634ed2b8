import { makeAttached, makeBroker, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect, Fiber } from "effect"
import { Prompts } from "../prompts/Prompts.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Sessions } from "../sessions/Sessions.ts"
import { Claims } from "./Claims.ts"

it.scoped("keeps a session that comes back in the middle of its end", () =>
  Effect.gen(function* () {
    const { agent, session, get, routeId, say } = yield* makeAttached
    const slowReceiver = yield* Effect.makeLatch()
    const request = { kind: "confirmation", title: "Go?", detail: "" }
    yield* get(Prompts).open({ owner: "one", key: "k", route: routeId(PLACES.api), request }, () =>
      Effect.as(slowReceiver.await, true),
    )
    yield* Effect.zipRight(Effect.fork(agent.connection.end), settle)
    const returning = yield* Effect.zipLeft(Effect.fork(session("one")), pass(0))
    yield* Effect.zipRight(slowReceiver.open, settle)
    const back = yield* Fiber.join(returning)
    yield* back.attach("api")
    yield* say("still there?")
    expect(back.texts()).toEqual([["still there?"]])
  }),
)

it.scoped("does not call a host that reports no turns working after a restart", () =>
  Effect.gen(function* () {
    const { session, say, restart, get } = yield* makeBroker
    yield* (yield* session("one", { reportsAnswers: false })).attach("api")
    yield* say("hello")
    yield* restart
    expect(get(Sessions).get("one")).toMatchObject({ working: false, running: { askers: [{}] } })
  }),
)

it.scoped("calls nothing held while a route passes from one session to another", () =>
  Effect.gen(function* () {
    const { agent, session, get, routeId, say, posts } = yield* makeAttached
    agent.behaviour = "slow"
    yield* say("in flight")
    const next = yield* session("two")
    yield* get(Hooks).on("routeChanged", () => settle)
    yield* Effect.zipRight(get(Claims).claim(next.connection.session, routeId(PLACES.api), "one"), settle)
    expect(next.texts()).toEqual([["in flight"]])
    expect(posts("Held")).toEqual([])
  }),
)

it.scoped("posts no keyboard turn's prompt in a topic that its session has left", () =>
  Effect.gen(function* () {
    const { agent, get, posts } = yield* makeAttached
    yield* agent.askPermission("k")
    yield* get(Claims).detach(agent.connection.session)
    yield* pass("1 minute")
    expect(posts("git push")).toEqual([])
    expect(agent.verdicts).toEqual([])
  }),
)
