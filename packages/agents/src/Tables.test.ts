import { migrate, openDatabase } from "@c3/core/store/Database"
import { coreTables } from "@c3/core/store/Tables"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { agentTables } from "./Tables.ts"

it.scoped("an agent that was saved before efforts existed keeps its profile, and has no effort", () =>
  Effect.gen(function* () {
    const database = yield* openDatabase(":memory:")
    yield* migrate(database, [coreTables, { ...agentTables, steps: agentTables.steps.slice(0, 2) }])
    yield* database.run(
      "insert into agents (name, cwd, runner, model, auto) values ('pear', '/pear', 'claude', 'opus', 1)",
    )
    yield* migrate(database, [coreTables, agentTables])
    expect(yield* database.run("select * from agents")).toMatchObject([
      { name: "pear", model: "opus", effort: null, auto: 1 },
    ])
  }),
)
