// Keeps what Always taps have granted to each agent.
import { Store } from "@c3/core/store/Store"
import { Context, Effect, Layer } from "effect"

/** What an Always tap granted: one exact command, edits or reads inside one folder, or every use of one tool. */
export interface Grant {
  readonly kind: "shell" | "edit" | "read" | "tool"
  readonly value: string
}

export interface SavedGrant extends Grant {
  readonly id: number
}

export const describeGrant = ({ kind, value }: Grant): string =>
  ({
    shell: `run ${value}`,
    edit: `edit files inside ${value}`,
    read: `read files inside ${value}`,
    tool: `use ${value} with any input`,
  })[kind]

/** Always, remembered per agent. */
export class Grants extends Context.Tag("c3/agents/Grants")<
  Grants,
  {
    readonly list: (agent: string) => Effect.Effect<ReadonlyArray<SavedGrant>>
    readonly add: (agent: string, grant: Grant) => Effect.Effect<void>
    /** Gives what was revoked. */
    readonly revoke: (agent: string, id: number | "all") => Effect.Effect<ReadonlyArray<SavedGrant>>
  }
>() {
  static readonly layer = Layer.effect(
    Grants,
    Effect.map(Store, ({ sql }) =>
      Grants.of({
        list: (agent) => sql`select id, kind, value from agent_grants where agent = ${agent} order by id`,
        add: (agent, { kind, value }) =>
          Effect.asVoid(sql`
            insert or ignore into agent_grants (agent, kind, value)
            select name, ${kind}, ${value} from agents where name = ${agent}`),
        revoke: (agent, id) =>
          sql`delete from agent_grants where agent = ${agent} and ${id} in ('all', id) returning id, kind, value`,
      }),
    ),
  )
}
