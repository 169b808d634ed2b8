// The open transaction as a service, so that a function's type says whether it needs one.
import { Context, Effect, Option } from "effect"
import type { SqlValue } from "../ports/Tables.ts"

/** Values are always bound. Pass a list as `in (select value from json_each(${JSON.stringify(ids)}))`. */
export type Sql = <Row = never>(
  text: TemplateStringsArray,
  ...values: ReadonlyArray<SqlValue>
) => Effect.Effect<ReadonlyArray<Row>>

/** Only `Store.transaction` provides it. Ask for it in a function whose writes must commit with its caller's. */
export class Transaction extends Context.Tag("c3/core/Transaction")<
  Transaction,
  {
    readonly sql: Sql
    /** Runs the action after the commit, and never after a rollback. */
    readonly afterCommit: (action: Effect.Effect<void>) => Effect.Effect<void>
    /** False once it has ended, which a fiber forked inside it can live to see. */
    readonly isOpen: () => boolean
  }
>() {}

export const inTransaction: Effect.Effect<boolean> = Effect.map(
  Effect.serviceOption(Transaction),
  Option.exists(({ isOpen }) => isOpen()),
)

/** Guards work that waits on the network, a process or a person. Inside a transaction it would stall every query. */
export const outsideTransaction = <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  Effect.flatMap(inTransaction, (inside) =>
    inside ? Effect.die(new Error("This must not run inside a transaction")) : work,
  )
