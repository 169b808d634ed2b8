import { makeBrokerWith, pass, skip } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect, TestClock } from "effect"
import { Costs } from "./Costs.ts"
import { agentsSection } from "./Settings.ts"
import { agentTables } from "./Tables.ts"

const spend = Effect.fnUntraced(function* ({ session }, account, costUsd) {
  const agent = yield* session(account, { account })
  yield* agent.finishTurn("Done.", { usage: { costUsd } })
})

const feature = { sections: [agentsSection], tables: [agentTables], layer: Costs.layer }

it.scoped("a day and a month begin at midnight in the person's zone", () =>
  Effect.gen(function* () {
    yield* TestClock.setTime(Date.parse("2027-03-31T23:59:00+05:30"))
    const broker = yield* makeBrokerWith([feature], { timezone: "Asia/Kolkata" })
    const { get } = broker
    yield* spend(broker, "march", 2)
    yield* pass("1 minute")
    yield* spend(broker, "april", 1)
    expect(yield* get(Costs).spent("today")).toMatchObject([{ agent: "april" }])
    expect(yield* get(Costs).spent("month")).toMatchObject([{ agent: "april" }])
    expect(yield* get(Costs).spent("week")).toMatchObject([{ agent: "march" }, { agent: "april" }])
  }),
)

it.scoped("keeps what a turn used for two years", () =>
  Effect.gen(function* () {
    const broker = yield* makeBrokerWith([feature])
    const { get, housekeep } = broker
    for (const agent of ["old", "recent"]) {
      yield* spend(broker, agent, 1)
      yield* skip("400 days")
    }
    yield* housekeep
    expect(yield* get(Costs).spent("all")).toMatchObject([{ agent: "recent" }])
  }),
)
