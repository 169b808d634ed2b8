import { makeAttached, pass } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"

const FORWARD = { forwardedFrom: "A colleague", expectMoreMs: 1000 }

it.scoped("starts a turn again with the forward that follows its message, and says nothing of the stop", () =>
  Effect.gen(function* () {
    const { say, agent, channel } = yield* makeAttached
    agent.behaviour = "slow"
    yield* say("Sum this up")
    yield* say("A long story", FORWARD)
    yield* say("Its sequel", FORWARD)
    expect(agent.controls).toEqual([])
    agent.behaviour = "receipt"
    yield* agent.confirm
    expect(agent.controls).toEqual(["interrupt"])
    yield* pass("3 seconds")
    yield* agent.finishTurn("Sum up wha", { outcome: "interrupted" })
    expect(agent.texts()).toEqual([["Sum this up"], ["Sum this up", "A long story", "Its sequel"]])
    expect(agent.batches[1]?.text).not.toContain("possible_repeat")
    yield* agent.finishTurn("It is long.")
    expect(channel.posts.slice(1).map(({ text }) => text)).toEqual(["It is long."])
  }),
)

it.scoped("lets a turn go on that has acted, began earlier, or was asked for well before the forward", () =>
  Effect.gen(function* () {
    const { say, agent } = yield* makeAttached
    const forward = Effect.all([say("A story", FORWARD), pass("1 second"), agent.finishTurn("Done.")])
    yield* say("acted")
    yield* agent.report({ _tag: "ToolStarted", tool: "Bash" })
    yield* forward
    yield* agent.report({ _tag: "TurnStarted", origin: "keyboard" })
    yield* say("joined")
    yield* forward
    yield* say("earlier")
    yield* pass("3 seconds")
    yield* forward
    expect(agent.controls).toEqual([])
    expect(agent.texts().flat()).toEqual(["acted", "A story", "joined", "A story", "earlier", "A story"])
  }),
)
