// The notes of `/memory`.
import { rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { Context, Effect, Layer, Schema } from "effect"

const rows = rowsOf("agent_notes", Schema.Struct({ id: Schema.Number, text: Schema.String }))

const make = Effect.map(Store, ({ sql }) => ({
  list: (agent: string) => rows.all(sql`select id, text from agent_notes where agent = ${agent} order by id`),
  add: (agent: string, text: string) => sql`insert into agent_notes (agent, text) values (${agent}, ${text})`,
  /** Returns the removed notes. */
  remove: (agent: string, id: number | "all") =>
    rows.all(sql`delete from agent_notes where agent = ${agent} and ${id} in ('all', id) returning id, text`),
}))

export class NoteRepo extends Context.Tag("c3/agents/NoteRepo")<
  NoteRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(NoteRepo, make)
}
