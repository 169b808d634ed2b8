// The table of the commands that set up each agent's new worktrees.
import type { Tables } from "@c3/core/ports/Tables"
import { Hooks } from "@c3/core/runtime/Hooks"
import { rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { Context, Effect, Layer, Schema } from "effect"

export const setupTables: Tables = {
  owner: "task-setups",
  steps: [["create table task_setups (agent text primary key, command text not null) strict"]],
}

const setupRows = rowsOf("task_setups", Schema.Struct({ command: Schema.String }))

const make = Effect.gen(function* () {
  const { sql } = yield* Store
  const set = (agent: string, command: string | undefined): Effect.Effect<void> =>
    Effect.asVoid(
      command === undefined
        ? sql`delete from task_setups where agent = ${agent}`
        : sql`insert or replace into task_setups (agent, command) values (${agent}, ${command})`,
    )
  yield* (yield* Hooks).on("agentDeleted", ({ agent }) => set(agent.name, undefined))
  return {
    set,
    get: (agent: string): Effect.Effect<string | undefined> =>
      Effect.map(
        setupRows.all(sql`select command from task_setups where agent = ${agent}`),
        ([row]) => row?.command,
      ),
  }
})

/** It has at most one row for each agent. */
export class SetupRepo extends Context.Tag("c3/work/SetupRepo")<
  SetupRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(SetupRepo, make)
}
