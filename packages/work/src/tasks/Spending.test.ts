import { makeTaskBroker } from "@c3/testkit/rigs/TaskBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"

const used = (usage) => ({ _tag: "Used", usage })

it.scoped("each turn gets what is left of the cap, in tokens too, and Continue starts a fresh one", () =>
  Effect.gen(function* () {
    const { ask, work, post, tap, turn } = yield* makeTaskBroker()
    expect(yield* ask("/loop pear go until file never exists --max-cost 2")).toContain("or 400,000 tokens")
    const first = yield* work({ n: "1" }, "One.", { usage: { inputTokens: 250_000, outputTokens: 50_000 } })
    const second = yield* work({ n: "2" }, "Half way.", { outcome: "interrupted", capped: true })
    yield* tap(
      yield* post(/stopped after 2 tries[^]*cost cap of \$2\.00, or 400,000 tokens[^]*Half way/),
      "Continue",
    )
    expect([first, second, yield* turn()].map(({ launch }) => launch.budget)).toEqual([
      { usd: 2, tokens: 400_000 },
      { usd: 0.5, tokens: 100_000 },
      { usd: 2, tokens: 400_000 },
    ])
  }),
)

it.scoped("a cancelled task's result has what its turn had used", () =>
  Effect.gen(function* () {
    const { ask, turn, post, say } = yield* makeTaskBroker()
    yield* ask("/dispatch pear go")
    const session = yield* turn()
    for (const costUsd of [0.1, 0.3]) yield* session.report(used({ costUsd }))
    yield* say("/cancel 1")
    expect((yield* post(/cancelled/)).text).toContain("$0.30")
  }),
)

it.scoped("a team's parts share its cap", () =>
  Effect.gen(function* () {
    const { ask, addAgent, work, turn, post, script } = yield* makeTaskBroker()
    yield* addAgent("plum")
    yield* ask("/create-team crew --lead pear --members plum")
    yield* ask("/team-dispatch crew build it")
    const plan = ["pear", "plum", "plum"].map((agent, at) => ({ agent, task: `part ${at}` }))
    yield* work({}, JSON.stringify(plan), { usage: { costUsd: 1 } })
    const [one, two] = yield* Effect.all([turn(/part 0/), turn(/part 1/)])
    expect(one.launch.budget.usd).toBe(9)
    yield* one.report(used({ costUsd: 5 }))
    yield* two.report(used({ costUsd: 5 }))
    yield* post(/#3 \(plum\) stopped at its limit[^]*Its team reached its cost cap/)
    yield* post(/#4 \(plum\) stopped at its limit/)
    yield* one.finish("Done.")
    yield* post(/Team task #1 \(crew\) stopped at its limit[^]*#2 \(pear\) done/)
    expect(script.starts).toBe(3)
  }),
)

it.scoped("a loop that passes the monthly budget waits for a tap, also across a restart", () =>
  Effect.gen(function* () {
    const broker = yield* makeTaskBroker({}, { agents: { monthly_budget_usd: 1 } })
    const { ask, work, post, posts, tap, script } = broker
    yield* ask("/loop pear go until file_contains:n:3")
    yield* work({ n: "1" }, "One.", { usage: { costUsd: 2 } })
    const card = yield* post(/Run #1 past the monthly budget\?[^]*\$2\.00 of this month's \$1\.00/)
    yield* broker.restart
    expect([yield* ask("/history"), script.starts]).toEqual([expect.stringContaining("waiting for you"), 1])
    yield* tap(card, "Allow")
    for (const n of ["2", "3"]) yield* work({ n })
    yield* post(/Loop #1 \(pear\) done/)
    expect(posts("monthly budget?")).toHaveLength(1)

    expect(yield* ask("/continue 1 more")).toContain("wait for your tap")
    yield* tap(yield* post(/monthly budget\?/), "Deny")
    yield* post(/cancelled[^]*not allowed to run past the monthly budget/)
    expect(script.starts).toBe(3)
  }),
)
