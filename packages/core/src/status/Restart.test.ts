import { makeAttached, pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect, Fiber, Option } from "effect"
import { expect } from "vitest"
import { Lifecycle } from "../runtime/Lifecycle.ts"
import { Claims } from "../turns/Claims.ts"
import { drain } from "./Restart.ts"

const makeDraining = Effect.map(makeAttached, (broker) => ({
  ...broker,
  startDrain: Effect.gen(function* () {
    yield* broker.get(Lifecycle).requestRestart
    const fiber = yield* Effect.fork(broker.provide(drain))
    yield* settle
    return Effect.map(Fiber.poll(fiber), Option.isSome)
  }),
  startManagedTurn: Effect.gen(function* () {
    const managed = yield* broker.session("managed", { managed: true, label: "backend" })
    yield* broker.get(Claims).claim(managed.connection.session, broker.routeId(PLACES.web))
    yield* broker.say("work", { place: PLACES.web })
    return managed
  }),
}))

it.scoped("waits for nothing that survives, and keeps new messages and cards for the next broker", () =>
  Effect.gen(function* () {
    const { say, agent, startDrain, posts, restart, session, queued } = yield* makeDraining
    yield* say("before")
    yield* agent.askPermission("old", {}, "old card")
    expect(yield* yield* startDrain).toBe(true)
    yield* say("during")
    yield* agent.askPermission("new", {}, "new card")
    expect([yield* queued(), posts("new card"), posts("Held"), posts("cancelled")]).toEqual([
      ["during"],
      [],
      [],
      [],
    ])
    yield* restart
    expect((yield* session("one")).texts()).toEqual([["during"]])
    expect([posts("old card").length, posts("new card").length]).toEqual([1, 1])
  }),
)

it.scoped("waits for a managed turn to end", () =>
  Effect.gen(function* () {
    const { startDrain, startManagedTurn, posts } = yield* makeDraining
    const managed = yield* startManagedTurn
    const drained = yield* startDrain
    yield* pass("5 seconds")
    expect(yield* drained).toBe(false)
    yield* managed.finishTurn("finished")
    yield* pass("100 millis")
    expect([yield* drained, posts("finished").length, posts("cancelled")]).toEqual([true, 1, []])
  }),
)

it.scoped("cancels what is left after 60 seconds, with a notice on its own route", () =>
  Effect.gen(function* () {
    const { startDrain, startManagedTurn, posts } = yield* makeDraining
    yield* (yield* startManagedTurn).askPermission("call-1")
    const drained = yield* startDrain
    yield* pass("59 seconds")
    expect(yield* drained).toBe(false)
    yield* pass("1 second")
    expect(yield* drained).toBe(true)
    expect(posts("cancelled the turn that backend")).toMatchObject([{ route: "web app" }])
    expect(posts("git push")[0]?.content.buttons).toEqual([])
  }),
)
