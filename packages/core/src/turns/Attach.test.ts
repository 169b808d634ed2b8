import { makeBroker, PLACES, skip } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"
import { Routes } from "../routes/Routes.ts"
import { Claims } from "./Claims.ts"

const identified = (conversation: string, switched = false) =>
  ({ _tag: "Identified", conversation, switched }) as const

it.scoped("proposes, and changes nothing, whenever there is a choice to make", () =>
  Effect.gen(function* () {
    const { session, get } = yield* makeBroker
    const agent = yield* session("one")
    expect(yield* agent.attach("")).toMatchObject({
      kind: "pick_topic",
      create: undefined,
      suggestions: [
        { route: { name: "api" }, reason: "this project" },
        { reason: "recent" },
        { reason: "recent" },
      ],
    })
    expect(yield* agent.attach("new thing")).toEqual({ kind: "create", name: "new thing", group: "home" })
    expect(yield* agent.attach("far")).toMatchObject({ kind: "use_existing_other_group" })
    yield* get(Routes).ensure({ ...PLACES.api, thread: 99, name: "DM" })
    expect(yield* agent.attach("dm")).toMatchObject({ kind: "disambiguate_dm" })
    expect((yield* Effect.flip(agent.attach("create"))).message).toContain("create api")
    expect((yield* Effect.flip(agent.attach("api", { group: "nope" }))).message).toContain("home, away")
    expect(agent.connection.session.route).toBeNull()

    expect(yield* agent.attach("", { target: "dm" })).toMatchObject({ route: { kind: "dm" } })
    expect(yield* agent.attach("far", { group: "Away" })).toMatchObject({ kind: "attached" })
    expect(yield* agent.attach("home")).toMatchObject({ route: { kind: "group" } })
    expect(yield* agent.attach("create “Web  App”")).toMatchObject({ route: { thread: PLACES.web.thread } })
    expect(yield* agent.attach("")).toMatchObject({ kind: "attached", route: { name: "web app" } })
  }),
)

it.scoped("returns a resumed conversation to its own topic, following a cleared one's new id", () =>
  Effect.gen(function* () {
    const { session, routeId, get, posts } = yield* makeBroker
    const routeOnOpening = (conversation: string, info = {}) =>
      Effect.gen(function* () {
        const { connection } = yield* session(`resumed ${conversation}`, info, [identified(conversation)])
        const { route } = connection.session
        yield* connection.end
        return route
      })
    const first = yield* session("one", {}, [identified("a")])
    yield* first.attach("api")
    yield* first.report(identified("b"))
    expect(yield* routeOnOpening("a")).toBeNull()
    expect(posts("stays unattached")).toHaveLength(1)
    yield* first.connection.end

    expect(yield* routeOnOpening("fresh")).toBeNull()
    expect(yield* routeOnOpening("b", { interactive: false })).toBeNull()
    expect(yield* routeOnOpening("b", { host: "another" })).toBeNull()
    expect(yield* routeOnOpening("b")).toBe(routeId(PLACES.api))

    const second = yield* session("two", {}, [identified("b")])
    yield* second.report(identified("other", true))
    expect(second.connection.session.route).toBeNull()
    yield* second.report(identified("b", true))
    yield* get(Claims).detach(second.connection.session)
    yield* second.connection.end
    expect(yield* routeOnOpening("b")).toBeNull()

    yield* skip("31 days")
    expect(yield* routeOnOpening("a")).toBeNull()
  }),
)
