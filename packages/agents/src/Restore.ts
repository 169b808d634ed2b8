// A restore brings agents back, and no approval that has been withdrawn since.
import { carryRows, type RestoreStep } from "@c3/core/store/Restore"
import { count } from "@c3/util/Text"
import { Effect } from "effect"

export const restoreAgents: RestoreStep = Effect.fnUntraced(function* (restore) {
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
  yield* run("delete from agent_checkpoints")
  for (const table of ["agent_checkpoints", "agent_audit", "agent_folder_trust"])
    yield* carryRows(restore, table)
  return [
    ...(asking.length > 0 ? [`Auto stays off for: ${asking.map(({ name }) => name).join(", ")}`] : []),
    ...(grants.length > 0
      ? [`Left out: ${count(grants.length, "Always approval")} that only the backup had.`]
      : []),
  ]
})
