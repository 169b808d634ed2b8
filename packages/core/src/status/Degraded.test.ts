import { makeBroker, pass } from "@c3/testkit/rigs/CoreBroker"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { Store } from "../store/Store.ts"

it.scoped("does not send a warning again once the database works", () =>
  Effect.gen(function* () {
    const { get, channel } = yield* makeBroker
    const { sql, set } = get(Store)
    channel.failures.push("unknown")
    yield* sql`pragma query_only = true`
    yield* Effect.exit(set("probe", "1"))
    yield* pass("100 millis")
    yield* sql`pragma query_only = false`
    yield* pass("10 seconds")
    expect(channel.posts.map(({ text }) => text)).toEqual([
      expect.stringContaining("DISABLED"),
      expect.stringContaining("works again"),
    ])
  }),
)
