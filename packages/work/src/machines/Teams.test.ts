import { Hub } from "@c3/machines/hub/Hub"
import { PLACES } from "@c3/testkit/rigs/CoreBroker"
import { makeWorkMachines } from "@c3/testkit/rigs/WorkMachines"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { TaskRepo } from "../tasks/TaskRepo.ts"

const PAGE = { agent: "plum", task: "the page" }

/** Runs the job up to the lead's planning turn. */
const start = Effect.gen(function* () {
  const rig = yield* makeWorkMachines
  expect(yield* rig.ask("/create_team crew --lead pear --members Plum@DevBox")).toContain(
    "led by pear, with plum@devbox.",
  )
  yield* rig.ask("/team_dispatch crew build it")
  const lead = yield* rig.hub.turn("- plum@devbox")
  const states = (machine) =>
    Effect.map(machine.get(TaskRepo).list({}), (all) => all.map(({ state }) => state))
  return { ...rig, states, plan: (...parts) => lead.finish(JSON.stringify(parts)) }
})

it.scoped(
  "a part runs once on its machine, through a lost answer and a restart, and its result returns",
  () =>
    Effect.gen(function* () {
      const { hub, devbox, plan, post, ask, restart, states } = yield* start
      const lost = []
      devbox.faults().lose = (line) => /"Exit".*"id":1001/.test(line) && lost.push(line) > 0
      yield* plan(PAGE, { agent: "pear", task: "the API" })
      const page = yield* devbox.turn(/the page[^]*build it/)
      yield* (yield* hub.turn("the API")).finish("The API is there.")
      yield* post(/#2 \(pear\) done/)
      expect(lost).not.toEqual([])
      expect(yield* ask("/team_status")).toContain("plum@devbox is not known to have started")
      yield* restart(hub)
      expect(yield* ask("/team_status")).toMatch(/waiting for its members[^]*#1001 \(plum@devbox\) running/)

      yield* devbox.cut
      page.write({ "page.txt": "page\n" })
      yield* page.finish("The page is there.", { usage: { costUsd: 1.5 } })
      yield* devbox.connect
      expect(yield* post(/#1001 \(plum\) done[^]*Part of team task #1\./)).toMatchObject({ route: "api" })
      const last = yield* hub.turn("Sum up")
      expect(last.told).toMatch(/The API is there[^]*The page is there/)
      yield* last.finish("Both are done.")
      yield* post(
        /\(crew\) done[^]*#1001 \(plum@devbox\) done · 1 file \+1 −0, not merged[^]*In all: .*\$1\.50/,
      )
      expect(yield* states(devbox)).toEqual(["done"])
    }),
)

it.scoped("a part waits for its machine, and one that a restart cuts off is listed as failed", () =>
  Effect.gen(function* () {
    const { hub, devbox, plan, post, restart } = yield* start
    yield* devbox.cut
    yield* plan(PAGE)
    yield* post("devbox is away. The part of plum in Team task #1 .crew. starts when it is back")
    yield* devbox.connect
    yield* devbox.turn("the page")
    yield* restart(devbox)
    yield* (yield* hub.turn(/failed[^]*Interrupted/)).finish("All went well.")
    yield* post(/\(crew\) failed[^]*1 of 1 parts did not finish[^]*\(plum@devbox\) failed/)
    expect(devbox.script.sessions).toHaveLength(1)
  }),
)

it.scoped("cancelling the job cancels its parts, once their machine is back", () =>
  Effect.gen(function* () {
    const { hub, devbox, plan, post, ask, states } = yield* start
    yield* plan(PAGE, { ...PAGE, task: "the form" })
    const page = yield* devbox.turn("the page")
    yield* devbox.cut
    yield* ask("/cancel 1", PLACES.web)
    yield* post("may still be running, and is cancelled when it is back")
    yield* hub.restart
    yield* devbox.connect
    yield* post(/#1001 \(plum\) cancelled/)
    expect([yield* states(devbox), page.open, devbox.script.sessions.length]).toEqual([
      ["cancelled", "cancelled"],
      false,
      1,
    ])
  }),
)

it.scoped.each(["agent", "machine"])("a job ends truthfully when a part's %s is gone", (gone) =>
  Effect.gen(function* () {
    const { hub, devbox, plan, post } = yield* start
    yield* gone === "agent" ? devbox.cli("delete", { name: "plum" }) : hub.get(Hub).remove("devbox")
    yield* plan(PAGE)
    yield* (yield* hub.turn("Sum up")).finish("Fine.")
    const { text } = yield* post(/\(crew\) failed[^]*plum@devbox did not run/)
    expect(text).toContain(gone === "agent" ? "No agent" : "devbox was removed")
  }),
)

it.scoped("only the hub leads a team that spans machines", () =>
  Effect.gen(function* () {
    const { devbox, ask, own } = yield* makeWorkMachines
    const why = `A team that spans machines needs a lead on ${own}`
    expect(yield* ask(`/create_team crew --lead plum --members pear@${own}`)).toContain(why)
    expect(yield* devbox.cli("create-team", { name: "crew", lead: "plum", members: "pear" })).toContain(why)
    expect(yield* ask("/create_team crew --lead pear --members fig@devbox")).toContain("devbox has no agent")
    yield* devbox.addAgent("fig")
    expect(yield* ask("/create_team crew --lead plum@devbox --members fig@devbox")).toContain(
      "led by plum, with fig.",
    )
    expect(yield* ask("/team_status crew", PLACES.dm)).toMatch(/devbox\n👥 crew/)
  }),
)
