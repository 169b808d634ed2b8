import { makeBroker } from "@c3/testkit/rigs/CoreBroker"
import { it } from "@effect/vitest"
import { Effect } from "effect"
import { expect } from "vitest"

it.scoped(
  "stores each message of a backlog once, though the backlog overlaps an earlier one and repeats itself",
  () =>
    Effect.gen(function* () {
      const { arrival, accept, queued } = yield* makeBroker
      const all = yield* Effect.forEach(
        Array.from({ length: 30 }, (_, at) => `message ${at}`),
        (text) => arrival(text),
      )
      const reused = { ...all[0], message: { ...all[0].message, text: "another bot's first" } }
      yield* accept(...all.slice(0, 15))
      yield* accept(...all.slice(0, 15))
      yield* accept(...all.slice(10), all[29], reused)
      expect(yield* queued()).toEqual([...all, reused].map(({ message }) => message.text))
    }),
)
