import { Claims } from "@c3/core/turns/Claims"
import { makeAwayBroker } from "@c3/testkit/rigs/AwayBroker"
import { pass, PLACES, settle } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"

const showing = (conversation) => ({ first: [{ _tag: "Identified", conversation }] })

const makeHome = Effect.gen(function* () {
  const broker = yield* makeAwayBroker()
  const first = yield* broker.terminal("first", broker.project, showing("first"))
  yield* first.attach("api")
  expect(yield* broker.command("/attach Auto")).toContain("attaches here by itself")
  yield* Effect.zipRight(first.connection.end, settle)
  return broker
})

it.scoped("a fresh terminal takes its folder's topic and what was held, and the second of two does not", () =>
  Effect.gen(function* () {
    const { terminal, project, say, command } = yield* makeHome
    yield* say("held for you")
    const script = yield* terminal("script", project, { ...showing("s"), interactive: false })
    const stranger = yield* terminal("stranger", "/src/api", showing("x"))
    const [one, two] = yield* Effect.all([terminal("one", project), terminal("two", project)], {
      concurrency: 2,
    })
    yield* pass("2 seconds")
    expect([script, stranger, one, two].map((it) => it.topic())).toEqual([
      undefined,
      undefined,
      "api",
      undefined,
    ])
    expect(one.texts()).toEqual([["held for you"]])
    expect(one.shown.at(-1)[1]).toContain('Attached to "api", this folder\'s topic.')
    expect(two.shown.at(-1)[1]).toContain("is in use")

    // One that has been used for something else does not inherit the topic. One that is still fresh does.
    yield* two.type("other work")
    const three = yield* terminal("three", project, showing("3"))
    yield* Effect.zipRight(one.connection.end, settle)
    expect([two.topic(), three.topic()]).toEqual([undefined, "api"])

    yield* command("/attach off")
    yield* Effect.zipRight(three.connection.end, settle)
    expect((yield* terminal("four", project, showing("4"))).topic()).toBeUndefined()
    expect(yield* command("/attach auto", PLACES.web)).toContain("does not know this topic's folder")
  }),
)

it.scoped(
  "a detach holds across a restart and a resume, and a resumed conversation keeps its own topic",
  () =>
    Effect.gen(function* () {
      const { terminal, project, get, restart } = yield* makeHome
      const one = yield* terminal("one", project, showing("left"))
      expect(one.topic()).toBe("api")
      yield* get(Claims).detach(one.connection.session)
      yield* one.report({ _tag: "Identified", conversation: "cleared" })
      yield* restart
      const back = yield* terminal("one", project)
      const resumed = yield* terminal("resumed", project, showing("left"))
      yield* pass("5 seconds")
      expect([back.topic(), resumed.topic()]).toEqual([undefined, undefined])

      yield* resumed.attach("web app")
      yield* Effect.zipRight(resumed.connection.end, settle)
      const late = yield* terminal("late", project)
      yield* pass("1 second")
      yield* late.report({ _tag: "Identified", conversation: "left" })
      yield* pass("5 seconds")
      expect(late.topic()).toBe("web app")
      expect((yield* terminal("new", project, showing("new"))).topic()).toBe("api")
    }),
)

it.scoped("an agent finishes its turn before a fresh terminal takes the topic", () =>
  Effect.gen(function* () {
    const { terminal, project, command, say, script, posts } = yield* makeHome
    yield* command(`/create pear ${project}`)
    yield* say("go")
    const one = yield* terminal("one", project, showing("1"))
    expect(one.topic()).toBeUndefined()
    yield* script.last.finish("All done.")
    expect([one.topic(), posts("All done.").length]).toEqual(["api", 1])
  }),
)
