import { Members } from "@c3/machines/hub/Members"
import { pass, PLACES, skip } from "@c3/testkit/rigs/CoreBroker"
import { makeWorkMachines } from "@c3/testkit/rigs/WorkMachines"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"

it.scoped("a command goes to the machine that has its agent, and asks where that is unclear", () =>
  Effect.gen(function* () {
    const { hub, devbox, addMember, ask, own, restart } = yield* makeWorkMachines
    expect(yield* ask("/auto Plum on")).toMatch(/devbox\nAuto is on: plum/)
    expect(yield* ask("/agents")).toMatch(/pear[^]*Other machines have agents:\n\/agents @devbox$/)
    expect(yield* ask("/agents @devbox")).toMatch(new RegExp(`plum[^]*/agents @${own}$`))
    expect(yield* ask("/agents restart plum@devbox")).toContain("plum starts anew")

    const laptop = yield* addMember("laptop", "plum")
    expect(yield* ask("/cost week plum")).toContain("Say which: plum@devbox or plum@laptop")
    expect(yield* ask("/auto plum@laptop")).toMatch(/laptop\nAuto is off/)
    yield* hub.addAgent("plum")
    expect(yield* ask("/auto plum")).toMatch(/^Auto is off/)
    yield* ask("/bind plum@devbox")
    expect(yield* ask("/auto plum")).toMatch(/^Auto is on/)

    // The hub's own button stays there, though the topic's machine has an agent of that name.
    yield* ask(`/agents @${own}`)
    const list = hub.posts("Tap a name").at(-1)
    yield* hub.tap({ ...list, content: { buttons: list.content.buttons.slice(1) } }, "Delete")
    yield* hub.tap(list, "Delete")
    expect([yield* hub.cli("agents list"), yield* devbox.cli("agents list")]).toEqual([
      expect.not.stringContaining("plum"),
      expect.stringContaining("plum"),
    ])

    yield* laptop.addAgent("fig")
    yield* laptop.cut
    yield* restart(hub)
    expect(yield* ask("/auto fig")).toContain("laptop has been away")
  }),
)

it.scoped("free text is never taken for another machine's agent", () =>
  Effect.gen(function* () {
    const { hub, devbox, ask, own, post } = yield* makeWorkMachines
    yield* ask("/bind pear")
    expect(yield* ask("/dispatch plum jam needs a page")).toContain(
      `write plum@devbox.\nIf it is part of the text, start with @${own}.`,
    )
    expect(yield* ask("/dispatch root@devbox cannot log in")).toContain('devbox has no agent named "root"')
    expect(yield* ask(`/dispatch @${own} plum jam needs a page`)).toContain("Task #1 (pear)")
    yield* (yield* hub.turn("plum jam needs a page")).finish("Done.")
    yield* post("#1 (pear) done".replace(/[()]/g, "."))
    expect(yield* ask("/persona plum@devbox is a friend")).toContain("pear:\nplum@devbox is a friend")
    yield* ask("/remind in 5 minutes plum@devbox")
    expect(yield* hub.cli("jobs")).toContain("plum@devbox")
    expect(devbox.script.sessions).toEqual([])
  }),
)

it.scoped("an agent takes a topic first, and the one that it replaces never starts there again", () =>
  Effect.gen(function* () {
    const { hub, devbox, ask, post } = yield* makeWorkMachines
    const holder = () => hub.get(Members).holderOf(hub.routeId(PLACES.api))
    yield* ask("/bind pear")
    yield* hub.say("/bind plum")
    yield* hub.tap(yield* post("Move api to devbox"), "Deny")
    yield* post("No operator allowed moving api")
    expect([holder(), yield* devbox.cli("agents list")]).toEqual([
      undefined,
      expect.not.stringMatching(/api$/m),
    ])

    yield* hub.say("/bind plum")
    yield* hub.tap(yield* post("Move api to devbox"), "Allow")
    yield* post("plum answers here")
    yield* hub.say("hello")
    yield* (yield* devbox.turn("hello")).finish("Hello from devbox.")
    expect(yield* post("Hello from devbox")).toMatchObject({ route: "api" })
    expect(yield* hub.cli("agents list")).not.toMatch(/api$/m)

    yield* hub.say("/bind pear")
    yield* hub.tap(yield* post("Move api to"), "Allow")
    yield* post("pear answers here")
    yield* hub.say("again")
    yield* hub.turn("again")
    expect([hub.script.sessions.length, devbox.script.sessions.length]).toEqual([1, 1])
    expect(yield* devbox.cli("agents list")).not.toMatch(/api$/m)
  }),
)

it.scoped(
  "/create @devbox picks a folder there, and the agent answers in a topic and runs its schedule",
  () =>
    Effect.gen(function* () {
      const { hub, devbox, ask, post } = yield* makeWorkMachines
      yield* ask("/create @devbox fig", PLACES.general)
      yield* hub.tap(hub.channel.posts.at(-1), "project")
      yield* post(/Created fig[^]*It answers in the topic fig/)
      expect(yield* post("fig answers here")).toMatchObject({ route: "fig" })

      expect(yield* ask(`/create @devbox lime ${devbox.project}`)).toContain("It answers here")
      expect(yield* ask("/schedule @devbox in 5 minutes look", PLACES.web)).toContain(
        "without naming a machine",
      )
      yield* ask("/schedule in 5 minutes check the logs")
      yield* pass("5 minutes")
      yield* (yield* devbox.turn("check the logs")).finish("The logs are clean.")
      expect(yield* post("The logs are clean")).toMatchObject({ route: "api" })

      // A topic that is in use stays where it is unless an operator says otherwise.
      yield* ask("/bind pear", PLACES.web)
      yield* hub.say(`/create @devbox kiwi ${devbox.project}`, { place: PLACES.web })
      yield* hub.tap(yield* post("Move web app to devbox"), "Deny")
      yield* post("It answers in the topic kiwi")
    }),
)

it.scoped(
  "after a move the hub's schedule follows the topic, a member's says that it cannot, and neither is cancelled by mistake",
  () =>
    Effect.gen(function* () {
      const { hub, devbox, ask, post, own } = yield* makeWorkMachines
      yield* ask("/schedule in 5 minutes the hub's")
      yield* ask("/bind plum")
      yield* ask("/schedule every 30 minutes the member's")
      expect(yield* ask("/jobs")).toMatch(new RegExp(`the member's[^]*/jobs @${own}$`))
      expect(yield* ask("/unschedule 1")).toContain(`Say which: #1@${own} or #1@devbox`)
      yield* pass("5 minutes")
      yield* (yield* devbox.turn("the hub's")).finish("Done.")

      yield* hub.say("/bind pear")
      yield* hub.tap(yield* post("Move api to"), "Allow")
      yield* post("pear answers here")
      for (let run = 0; run < 2; run++) yield* Effect.all([devbox.cut, skip("31 minutes"), devbox.connect])
      expect(hub.posts(`is skipped, since this topic is on ${own} now`)).toMatchObject([{ route: "api" }])
      expect(hub.script.sessions).toEqual([])
      expect(yield* ask("/unschedule 1")).toContain("Job 1 is cancelled: the member's")
    }),
)
