import { makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"

const PLAN = [
  { agent: "Plum", task: "the page" },
  { agent: "pear", task: "the API" },
]

const withTeam = Effect.fnUntraced(function* (settings = {}) {
  const broker = yield* makeTaskBroker(settings)
  yield* broker.addAgent("plum")
  expect(yield* broker.ask("/create-team Crew —members plum, pear —lead pear")).toContain(
    "led by pear, with plum.",
  )
  yield* broker.ask('/team-dispatch crew "build it"')
  return broker
})

it.scoped("the lead splits, parts run in parallel, and a failure shows whatever the lead says", () =>
  Effect.gen(function* () {
    const { work, turn, post, ask } = yield* withTeam()
    yield* work({}, `Here [it] is:\n\`\`\`json\n${JSON.stringify(PLAN, null, 2)}\n\`\`\``)
    const [page, api] = yield* Effect.all([turn(/the page[^]*build it/), turn(/the API/)])
    expect(yield* ask("/team-status crew")).toMatch(
      /waiting for its members[^]*#2 \(plum\) running[^]*#3 \(pear\) running/,
    )
    api.write({ "api.ts": "api\n" })
    yield* api.finish("The API is there.")
    yield* page.crash
    yield* post(/#2 \(plum\) failed[^]*Part of team task #1/)
    yield* post(/#3 \(pear\) done[^]*The API is there/)
    expect((yield* work({}, "All went well.")).told).toMatch(/\(plum\) failed[^]*The API is there/)
    yield* post(
      /Team task #1 \(crew\) failed[^]*1 of 2 parts did not finish[^]*\(plum\) failed[^]*All went well/,
    )
  }),
)

it.scoped("an unreadable plan is asked for again, then every member gets the job, even with one slot", () =>
  Effect.gen(function* () {
    const broker = yield* withTeam({ max_concurrent: 1 })
    const { work, post, turn } = broker
    yield* work({}, '[{"agent": "stranger", "task": "x"}]')
    expect((yield* work({}, "Just do it.")).told).toContain("could not read that plan")
    yield* post(/each member gets the whole job/)
    yield* work({}, "Did it.")
    yield* turn(/Sum up/)
    yield* broker.restart
    expect((yield* work({}, "Summed up.")).told).toContain("Did it.")
    yield* post(/\(crew\) done[^]*Summed up/)
  }),
)

it.scoped("cancelling a team's task stops its parts, and a bad team gets an example", () =>
  Effect.gen(function* () {
    const { work, turn, cli, list, ask } = yield* withTeam()
    yield* work({}, JSON.stringify(PLAN))
    const parts = yield* Effect.all([turn(), turn()])
    yield* cli("cancel", { id: "1" })
    expect((yield* list()).map(({ state }) => state)).toEqual(["cancelled", "cancelled", "cancelled"])
    expect(parts.map(({ open }) => open)).toEqual([false, false])
    for (const args of [
      "",
      "two --lead pear",
      "two --lead fig --members pear",
      "crew --lead pear --members plum",
    ])
      expect(yield* ask(`/create_team ${args}`)).toContain("For example: /create_team")
    expect(yield* ask("/team_dispatch other go")).toContain("/team_dispatch crew")
  }),
)
