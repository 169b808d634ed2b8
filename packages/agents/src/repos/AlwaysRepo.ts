// What taps on Always have allowed each agent.
import { idsOf, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { Context, Effect, Layer, Schema } from "effect"

/**
 * One exact command, the commands that start with some words, edits or reads inside one folder, every use of one
 * tool, or one network host for commands in a sandbox.
 */
const AlwaysRule = Schema.Struct({
  kind: Schema.Literal("shell", "prefix", "edit", "read", "tool", "host"),
  value: Schema.String,
})
export type AlwaysRule = typeof AlwaysRule.Type

export const describeRule = ({ kind, value }: AlwaysRule): string =>
  ({
    shell: `run ${value}`,
    prefix: `run ${value} with any arguments`,
    host: `reach ${value} from its sandbox`,
    edit: `edit files inside ${value}`,
    read: `read files inside ${value}`,
    tool: `use ${value} with any input`,
  })[kind]

const rows = rowsOf("agent_grants", Schema.Struct({ id: Schema.Number, ...AlwaysRule.fields }))

const make = Effect.map(Store, ({ sql }) => ({
  list: (agent: string) =>
    rows.all(sql`select id, kind, value from agent_grants where agent = ${agent} order by id`),
  add: (agent: string, { kind, value }: AlwaysRule) => sql`
    insert or ignore into agent_grants (agent, kind, value)
    select name, ${kind}, ${value} from agents where name = ${agent}`,
  /** Returns the ids of the removed rules. */
  remove: (agent: string, id: number | "all") =>
    idsOf(sql`delete from agent_grants where agent = ${agent} and ${id} in ('all', id) returning id`),
}))

export class AlwaysRepo extends Context.Tag("c3/agents/AlwaysRepo")<
  AlwaysRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(AlwaysRepo, make)
}
