import { makeBound } from "@c3/testkit/rigs/AgentBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"

it.scoped("a shutdown posts the words that an agent was in the middle of, once", () =>
  Effect.gen(function* () {
    const { say, script, posts, restart } = yield* makeBound()
    yield* say("Why does it fail?")
    yield* script.last.report({ _tag: "Said", text: "I ran the tests." })
    yield* script.last.report({ _tag: "TextStreamed", delta: "The cause ", fresh: true })
    yield* script.last.report({ _tag: "TextStreamed", delta: "is the lock", fresh: false })
    yield* restart
    expect(posts("The cause").map(({ text }) => text)).toEqual([
      expect.stringMatching(/^I ran the tests\.\s+The cause is the lock\s+⚠️ .* ended before it answered/),
    ])
  }),
)
