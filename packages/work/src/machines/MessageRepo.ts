// The table of agents' messages that wait for another machine.
import { RouteId } from "@c3/core/ports/Route"
import { JsonColumn, rowsOf } from "@c3/core/store/Rows"
import type { Store } from "@c3/core/store/Store"
import { Effect, Schema } from "effect"
import { RelayedMessage } from "./Wire.ts"

const Waiting = Schema.Struct({
  key: Schema.String,
  /** The next machine on its way. */
  machine: Schema.String,
  /** The sender's, which is told if the message is dropped. */
  route: RouteId,
  message: JsonColumn(RelayedMessage),
  expiresAt: Schema.Number,
})
export type Waiting = typeof Waiting.Type

const waitingRows = rowsOf("machine_messages", Waiting)
const machineRows = rowsOf(
  "machine_messages",
  Schema.Struct({ machine: Schema.String, total: Schema.Number }),
)

export const messageRepo = ({ sql }: Store["Type"]) => {
  const remove = (key: unknown) => sql`delete from machine_messages where key = ${String(key)}`
  return {
    remove,
    add: ({ key, machine, route, message, expiresAt }: Waiting) =>
      sql`insert into machine_messages values (${key}, ${machine}, ${route}, ${JSON.stringify(message)}, ${expiresAt})`,
    oldest: (machine: string) =>
      Effect.map(
        waitingRows.all(
          sql`select key, machine, route, message, expires_at as expiresAt from machine_messages
            where machine = ${machine} order by rowid limit 1`,
          ({ key }) => remove(key),
        ),
        ([row]) => row,
      ),
    counts: machineRows.all(sql`select machine, count(*) as total from machine_messages group by machine`),
  }
}
