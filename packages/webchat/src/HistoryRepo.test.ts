import { Hooks } from "@c3/core/runtime/Hooks"
import { Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { it } from "@effect/vitest"
import { Effect, Layer } from "effect"
import { expect } from "vitest"
import { Audience } from "./Audience.ts"
import { HistoryRepo } from "./HistoryRepo.ts"
import { webTables } from "./Tables.ts"

const routes = {
  owner: "routes",
  steps: [["create table routes (id integer primary key)", "insert into routes values (1)"]],
}
const layer = HistoryRepo.layer.pipe(
  Layer.provide(Audience.layer),
  Layer.provideMerge(
    Layer.mergeAll(
      Hooks.layer,
      Store.layer(":memory:", [routes, webTables]),
      Layer.succeed(Paths, { state: "/none" }),
    ),
  ),
)

it.effect("leaves an unreadable message out of its page, and still offers the earlier ones", () =>
  Effect.gen(function* () {
    const history = yield* HistoryRepo
    const { sql } = yield* Store
    for (let n = 1; n <= 61; n++) yield* history.add(1, `key${n}`, { author: "you", spans: [] }, [])
    yield* sql`update web_messages set body = '{"author":7}' where id = 30`
    const { messages, hasEarlier } = yield* history.page(1)
    expect(messages).toHaveLength(59)
    expect(hasEarlier).toBe(true)
    expect((yield* history.page(1, messages[0].id)).messages).toMatchObject([{ id: 1, conversation: 1 }])
  }).pipe(Effect.provide(layer)),
)
