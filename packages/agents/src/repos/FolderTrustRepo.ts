// The questions on whether to trust a folder, and their answers.
import { rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { randomId } from "@c3/util/RandomId"
import { Effect, Schema } from "effect"
import type { Agent } from "../Api.ts"

const Question = Schema.Struct({ id: Schema.String, verdict: Schema.Literal("allowed", "denied", null) })
const rows = rowsOf("agent_folder_trust", Question)

export const makeFolderTrustRepo = Effect.map(Store, ({ sql }) => ({
  /** Returns the question about the commands with this hash, which is added if it is new. */
  ensure: (runner: string, folder: string, hash: string) =>
    rows.one(sql`
      insert into agent_folder_trust (id, runner, folder, commands) values (${randomId()}, ${runner}, ${folder}, ${hash})
      on conflict do update set id = id returning id, verdict`),
  find: (id: string) => rows.first(sql`select id, verdict from agent_folder_trust where id = ${id}`),
  /** Answers an open question, or with null deletes it. Returns undefined if it was not open. */
  close: (id: string, verdict: typeof Question.Type.verdict) =>
    rows.first(
      verdict === null
        ? sql`delete from agent_folder_trust where id = ${id} and verdict is null returning *`
        : sql`update agent_folder_trust set verdict = ${verdict} where id = ${id} and verdict is null returning *`,
    ),
  /** Deletes the answers about the agent's directory. */
  forget: ({ runner, cwd }: Agent) =>
    sql`delete from agent_folder_trust where runner = ${runner} and folder = ${cwd} and verdict is not null`,
}))
