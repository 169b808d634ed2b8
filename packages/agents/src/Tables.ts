// The migrations of this package's tables, and their part in restoring a backup.
import type { Restore, Tables } from "@c3/core/ports/Tables"
import { count } from "@c3/util/Text"
import { Effect } from "effect"

/** A restore brings agents back, and no approval that has been withdrawn since. */
const restoreAgents = Effect.fnUntraced(function* (restore: Restore) {
  const { run, current } = restore
  /** Runs `change` on the rows whose columns match no row that `current` has now. */
  const withdraw = Effect.fnUntraced(function* (
    change: string,
    table: string,
    columns: string,
    where: string,
  ) {
    const key = `json_array(${columns})`
    const standing = yield* current<{ key: string }>(`select ${key} as key from ${table} where ${where}`)
    return yield* run<{ name: string }>(
      `${change} where ${where} and ${key} || '' not in (select value from json_each(?)) returning *`,
      [JSON.stringify(standing.map((it) => it.key))],
    )
  })
  const asking = yield* withdraw("update agents set auto = 0", "agents", "name, cwd", "auto")
  const grants = yield* withdraw("delete from agent_grants", "agent_grants", "agent, kind, value", "true")
  yield* withdraw(
    "delete from agent_folder_trust",
    "agent_folder_trust",
    "runner, folder, commands",
    "verdict = 'allowed'",
  )
  const modes = yield* run("delete from route_settings where key = 'agent_mode' returning route")
  yield* run("delete from agent_checkpoints")
  for (const table of ["agent_checkpoints", "agent_audit", "agent_folder_trust"])
    yield* restore.carryRows(table)
  return [
    ...(asking.length > 0 ? [`Auto stays off for: ${asking.map(({ name }) => name).join(", ")}`] : []),
    ...(modes.length > 0 ? ["Topics' modes are back to their agent's own."] : []),
    ...(grants.length > 0
      ? [`Left out: ${count(grants.length, "Always approval")} that only the backup had.`]
      : []),
  ]
})

export const agentTables: Tables = {
  owner: "agents",
  steps: [
    [
      `create table agents (
        name text primary key, cwd text not null, runner text not null, model text, purpose text, persona text,
        auto integer not null) strict`,
      `create table agent_grants (
        id integer primary key autoincrement, agent text not null references agents on delete cascade,
        kind text not null, value text not null, unique (agent, kind, value)) strict`,
      // Usage and audit rows outlive their agent.
      `create table agent_usage (
        agent text not null, at integer not null, input_tokens integer, output_tokens integer,
        cached_tokens integer, cost_usd real) strict`,
      "create index agent_usage_at on agent_usage (at)",
      `create table agent_audit (
        id integer primary key, agent text not null, at integer not null, session text not null,
        call text not null, tool text not null, detail text not null, verdict text not null, danger text,
        card text, unique (session, call)) strict`,
      `create table agent_checkpoints (
        id integer primary key autoincrement, route integer not null references routes on delete cascade,
        conversation text not null, checkpoint text not null) strict`,
      `create table agent_notes (
        id integer primary key autoincrement, agent text not null references agents on delete cascade,
        text text not null) strict`,
    ],
    [
      // Spending is now read from core's record of turns.
      `insert into turns (account, started_at, ended_at, outcome, input_tokens, output_tokens, cached_tokens, cost_usd)
        select agent, at, at, 'answered', input_tokens, output_tokens, cached_tokens, cost_usd from agent_usage`,
      "drop table agent_usage",
      // Undo now works from c3's own copies, which `files` lists as JSON.
      "alter table agent_checkpoints drop column checkpoint",
      "alter table agent_checkpoints add column kind text not null default 'turn'",
      "alter table agent_checkpoints add column files text not null default '[]'",
      // `commands` is the hash of what the card listed. `verdict` is null until it is answered.
      `create table agent_folder_trust (
        id text primary key, runner text not null, folder text not null, commands text not null, verdict text,
        unique (runner, folder, commands)) strict`,
    ],
    ["alter table agents add column effort text"],
  ],
  restore: restoreAgents,
}
