// The tables of what each member has and of the task numbers that it was given, and this machine's next number.
import type { Tables } from "@c3/core/ports/Tables"
import { JsonColumn, rowsOf } from "@c3/core/store/Rows"
import type { Store } from "@c3/core/store/Store"
import { Effect, Schema } from "effect"
import { Inventory, MAX_RANGES, NumberRange } from "./Wire.ts"

/** Block 1 is the numbers from 1000 to 1999. */
export const BLOCK_SIZE = 1000

export const machineWorkTables: Tables = {
  owner: "machine-work",
  steps: [
    [
      "create table machine_inventories (machine text primary key, inventory text not null) strict",
      // A row outlives its machine, so that no number is ever used twice.
      "create table task_blocks (block integer primary key, machine text not null, machine_id text not null) strict",
      `create table machine_messages (
        key text primary key, machine text not null, route integer not null references routes on delete cascade,
        message text not null, expires_at integer not null) strict`,
    ],
  ],
  restore: ({ carryRows, replaceRows }) =>
    Effect.all(
      [replaceRows("machine_inventories"), carryRows("task_blocks"), replaceRows("machine_messages")],
      {
        discard: true,
      },
    ),
}

const Lease = Schema.Struct({ block: Schema.Number, machine: Schema.String, machineId: Schema.String })
export type Lease = typeof Lease.Type

const leaseRows = rowsOf("task_blocks", Lease)
const inventoryRows = rowsOf(
  "machine_inventories",
  Schema.Struct({ machine: Schema.String, inventory: JsonColumn(Inventory) }),
)
const rangeRows = rowsOf("tasks", NumberRange)
const sequenceRows = rowsOf("sqlite_sequence", Schema.Struct({ seq: Schema.Number }))

export const machineWorkRepo = ({ sql, transaction }: Store["Type"]) => {
  const lastNumber = Effect.map(
    sequenceRows.first(sql`select seq from sqlite_sequence where name = 'tasks'`),
    (row) => row?.seq ?? 0,
  )
  return {
    inventories: inventoryRows.all(sql`select machine, inventory from machine_inventories`),
    saveInventory: (machine: string, inventory: Inventory) =>
      sql`insert or replace into machine_inventories values (${machine}, ${JSON.stringify(inventory)})`,
    removeInventory: (machine: string) => sql`delete from machine_inventories where machine = ${machine}`,
    leases: leaseRows.all(
      sql`select block, machine, machine_id as machineId from task_blocks order by block`,
    ),
    addLease: ({ block, machine, machineId }: Lease) =>
      sql`insert into task_blocks values (${block}, ${machine}, ${machineId})`,
    /** The lowest and highest number of this machine's tasks in each block. */
    ranges: rangeRows.all(sql`
      select min(id) as first, max(id) as last from tasks group by id / cast(${BLOCK_SIZE} as integer)
      order by first desc limit cast(${MAX_RANGES} as integer)`),
    lastNumber,
    /** The next task gets this number, unless that would go back. */
    skipTo: Effect.fnUntraced(function* (next: number) {
      if ((yield* lastNumber) >= next - 1) return
      yield* sql`delete from sqlite_sequence where name = 'tasks'`
      yield* sql`insert into sqlite_sequence (name, seq) values ('tasks', cast(${next - 1} as integer))`
    }, transaction),
  }
}
