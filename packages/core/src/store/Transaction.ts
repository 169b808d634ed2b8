// The open transaction as a requirement, so that a function's type says whether it needs one.
import { Effect, FiberRef } from "effect"
import type { SqlValue } from "../ports/Tables.ts"
import type { StoreFailed } from "../runtime/DiskFaults.ts"

/** Values are always bound. Pass a list as `in (select value from json_each(${JSON.stringify(ids)}))`. */
export type Sql = <Row = never>(
  text: TemplateStringsArray,
  ...values: ReadonlyArray<SqlValue>
) => Effect.Effect<ReadonlyArray<Row>>

interface Access {
  readonly sql: Sql
  /** Runs the action after the commit, and never after a rollback. */
  readonly afterCommit: (action: Effect.Effect<void>) => Effect.Effect<void>
}

export interface OpenTransaction {
  /** Its store's. */
  readonly access: Access
  readonly actions: Array<Effect.Effect<void>>
  /** What it has written so far, to write again if the disk refuses at first. */
  readonly writes: Array<Effect.Effect<unknown>>
  /** SQLite has rolled it back. A body that catches this defect must not go on writing outside a transaction. */
  failed?: StoreFailed
  /** A fiber that was forked inside it can outlive it. */
  ended: boolean
}

/** Only `Store` sets it. */
export const currentTransaction = FiberRef.unsafeMake<OpenTransaction | undefined>(undefined)

/** A requirement that only `Store.transaction` meets. It is no real service, since providing one copies the whole context. */
export interface Transaction {
  readonly _tag: "Transaction"
}

/** Ask for it in a function whose writes must commit with its caller's. */
export const Transaction: Effect.Effect<Access, never, Transaction> = FiberRef.getWith(
  currentTransaction,
  (open) => (open ? Effect.succeed(open.access) : Effect.dieMessage("This must run inside a transaction")),
)

export const inTransaction: Effect.Effect<boolean> = FiberRef.getWith(currentTransaction, (open) =>
  Effect.succeed(open?.ended === false),
)

/** Guards work that waits on the network, a process or a person. Inside a transaction it would stall every query. */
export const outsideTransaction = <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.flatMap(inTransaction, (inside) =>
    inside ? Effect.die(new Error("This must not run inside a transaction")) : work,
  )
