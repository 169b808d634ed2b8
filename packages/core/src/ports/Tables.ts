// What a package stores: its migrations, and its part in restoring a backup.
import type { Effect } from "effect"
import type { OutboxId } from "./Content.ts"
import type { RouteId } from "./Route.ts"

export type SqlValue = string | number | null | Uint8Array
export type Run = <Row>(text: string, values?: ReadonlyArray<SqlValue>) => Effect.Effect<ReadonlyArray<Row>>
export type AnyRow = Readonly<Record<string, SqlValue>>

export interface Tables {
  readonly owner: string
  /** Each step is a list of statements. A released step never changes. */
  readonly steps: ReadonlyArray<ReadonlyArray<string>>
  /**
   * Brings the backup's rows up to date, after those of the features before it. It may return lines that tell the
   * person what was held back. Without it, the tables go back to the time of the backup.
   */
  readonly restore?: (restore: Restore) => Effect.Effect<ReadonlyArray<string> | void>
}

/** Both databases have today's tables, and no broker has either open. */
export interface Restore {
  /** The copy of the backup that will be put in place. */
  readonly run: Run
  /** Reads the database that is replaced. One that is missing or damaged has no rows. */
  readonly current: Run
  /** Returns the id in the backup of a route of `current`. */
  readonly routeOf: (route: SqlValue) => RouteId | null
  /** Returns the row as stored, or undefined if one with its key is there already. */
  readonly insert: (table: string, row: AnyRow) => Effect.Effect<AnyRow | undefined>
  /** Copies the rows of `current` that the backup lacks. */
  readonly carryRows: (table: string, where?: string) => Effect.Effect<void>
  /** Leaves only the rows of `current`, for a table that describes the outside world as it is now. */
  readonly replaceRows: (table: string) => Effect.Effect<void>
  /** For a route's switch that sends more out or lets more in: it stays on only where it is on now. */
  readonly keepOnlyIfOn: (setting: { readonly key: string }) => Effect.Effect<void>
  /** Whether this outbox row is the same message in both databases. */
  readonly isSamePost: (id: OutboxId) => Effect.Effect<boolean>
  readonly now: number
}
