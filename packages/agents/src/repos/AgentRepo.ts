// The table of agents' profiles. `Agents` caches it, so nothing else writes it.
import { BooleanColumn, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { Effect, Schema } from "effect"
import { Agent } from "../Api.ts"

const rows = rowsOf("agents", Schema.Struct({ ...Agent.fields, auto: BooleanColumn }))

export const makeAgentRepo = Effect.map(Store, ({ sql }) => ({
  all: rows.all(sql`select * from agents`),
  save: ({ name, cwd, runner, model, effort, purpose, persona, auto }: Agent) => sql`
    insert into agents (name, cwd, runner, model, effort, purpose, persona, auto)
    values (${name}, ${cwd}, ${runner}, ${model}, ${effort}, ${purpose}, ${persona}, ${Number(auto)})
    on conflict do update set cwd = excluded.cwd, model = excluded.model, effort = excluded.effort,
      purpose = excluded.purpose, persona = excluded.persona, auto = excluded.auto`,
  remove: (name: string) => sql`delete from agents where name = ${name}`,
}))
