import { whereOf } from "@c3/machines/link/Wire"
import { Member } from "@c3/machines/member/Member"
import { pass, PLACES, skip } from "@c3/testkit/rigs/CoreBroker"
import { makeWorkMachines } from "@c3/testkit/rigs/WorkMachines"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { PassMessage } from "./Wire.ts"

/** A terminal on the hub in `api`, and one on devbox in `web app`. Both are open to messages. */
const start = Effect.gen(function* () {
  const rig = yield* makeWorkMachines
  const { hub, devbox, ask } = rig
  const [api, web] = [yield* hub.session("one"), yield* devbox.session("two")]
  yield* Effect.all([api.attach("api"), web.attach("web app")])
  for (const place of [PLACES.api, PLACES.web]) yield* ask("/agent_messages on", place)
  const send = (machine, from, to, text = "ping") => machine.callTool(from, "message_agent", { to, text })
  return { ...rig, api, web, send }
})

const received = (session) =>
  session
    .texts()
    .flat()
    .map((text) => text.split("\n").at(-1))

it.scoped("agents on two machines talk by topic or agent, until the hop limit", () =>
  Effect.gen(function* () {
    const { hub, devbox, api, web, send, ask, own } = yield* start
    expect(yield* send(hub, api, "Web App")).toBe("Sent to Web App.")
    expect(web.texts()[0][0]).toContain(`to="api@${own}"`)
    expect(yield* send(devbox, web, `api@${own}`)).toContain("Sent")
    expect(api.texts()[0][0]).toContain('to="web app@devbox"')
    expect(yield* send(hub, api, "web app@devbox")).toContain("Sent")
    expect(yield* send(devbox, web, "api")).toContain("Sent")
    expect(yield* send(hub, api, "web app")).toContain("hop limit of 4")

    yield* ask("/bind plum", PLACES.far)
    expect(yield* ask("/message_agent plum@devbox hello")).toContain("A topic opts in")
    expect(hub.posts("1 message to plum@devbox dropped")).toMatchObject([{ route: "api" }])
    yield* ask("/agent_messages on", PLACES.far)
    expect(yield* ask("/message_agent plum hello")).toBe("Sent to plum.")
    yield* devbox.turn(/From another agent[^]*hello/)
    expect(yield* ask("/message_agent api from a member's topic", PLACES.web)).toBe("Sent to api.")
    expect(hub.posts("From web app@devbox\nfrom a member's topic")).toHaveLength(1)
  }),
)

it.scoped("messages wait in order for a link, and arrive once when an answer is lost", () =>
  Effect.gen(function* () {
    const { hub, devbox, addMember, ask, web, send, post } = yield* start
    const laptop = yield* addMember("laptop", "fig")
    const far = yield* laptop.session("three")
    yield* far.attach("api", {}).pipe(Effect.fork)
    yield* hub.tap(yield* post("Move api to laptop"), "Allow")
    expect(yield* send(devbox, web, "api")).toContain("A topic opts in")
    expect(hub.posts("dropped")).toMatchObject([{ route: "web app" }])
    yield* ask("/agent_messages on")

    yield* Effect.all([laptop.cut, devbox.cut])
    for (const text of ["one", "two"])
      expect(yield* send(devbox, web, "api", text)).toContain("Queued for api")
    yield* devbox.restart
    yield* devbox.connect
    yield* devbox.cut
    yield* hub.restart
    yield* Effect.all([devbox.connect, laptop.connect])
    expect(received(far)).toEqual(["one", "two"])

    laptop.faults().lose = (line) => line.includes('"Exit"')
    yield* hub.say("/message_agent api three", { place: PLACES.dm })
    expect([received(far).at(-1), hub.posts("Sent to api")]).toEqual(["three", []])
    yield* Effect.all([laptop.cut, laptop.connect])
    yield* post("Sent to api")
    expect(received(far)).toEqual(["one", "two", "three"])

    yield* laptop.cut
    expect(yield* ask("/message_agent api four", PLACES.dm)).toContain("Queued")
    yield* skip("25 hours")
    expect(yield* post("laptop did not confirm it within 24 hours")).toMatchObject({ route: "dm" })
  }),
)

it.scoped("a member cannot write in another's name, or past the rate limit", () =>
  Effect.gen(function* () {
    const { devbox, api } = yield* start
    const send = (id, fields = {}) =>
      devbox.get(Member).request(PassMessage, {
        id,
        from: "pear",
        to: "api",
        text: "hi",
        hops: 1,
        at: whereOf(PLACES.web),
        ...fields,
      })
    yield* send("a")
    yield* send("a")
    yield* send("b", { at: whereOf(PLACES.far), from: "far" })
    yield* send("c", { from: "plum" })
    yield* pass("1 second")
    expect(
      api
        .texts()
        .flat()
        .map((text) => /to="(.*)"/.exec(text)[1]),
    ).toEqual(["web app@devbox", "dm@devbox", "plum@devbox"])
    const outcomes = yield* Effect.forEach("0123456789".split(""), (id) => send(id, { from: id }))
    expect(outcomes.map(({ dropped }) => dropped)).toEqual([
      ...Array(9),
      expect.stringContaining("rate limit"),
    ])
  }),
)
