// The one way to the database: queries, transactions, and the state of the file behind them.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Context, Effect, Exit, FiberRef, Layer } from "effect"
import type { SqlValue, Tables } from "../ports/Tables.ts"
import { isDiskFault } from "../runtime/DiskFaults.ts"
import { RESERVE_BYTES } from "./Reserve.ts"
import { stateRepo } from "./StateRepo.ts"
import { openInMemory } from "./StoreFallback.ts"
import { retryIfAsked, UNAVAILABLE } from "./StoreFaults.ts"
import { openFile } from "./StoreFile.ts"
import { currentTransaction, type OpenTransaction, type Sql, type Transaction } from "./Transaction.ts"

interface Statement {
  readonly text: string
  readonly writes: boolean
}

const statements = new WeakMap<TemplateStringsArray, Statement>()

/** The client hashes a statement's text at each run, so it is kept short. */
const statementOf = (parts: TemplateStringsArray): Statement => {
  const known = statements.get(parts)
  if (known) return known
  const text = parts.join("?").replace(/\n +/g, "\n")
  const statement = { text, writes: !/^\s*select\b/i.test(text) }
  statements.set(parts, statement)
  return statement
}

const makeStore = Effect.fnUntraced(function* (
  filename: string,
  tables: ReadonlyArray<Tables>,
  degradable: boolean,
) {
  const locked = (yield* Effect.makeSemaphore(1)).withPermits(1)
  const troubled = yield* Effect.makeLatch()
  const reserveToKeep = FiberRef.unsafeMake(0)
  let timesDeleted = 0
  const storage = yield* openFile(filename, tables, {
    troubled: () => troubled.unsafeOpen(),
    rewritten: () => timesDeleted++,
  }).pipe(
    Effect.catchTag("StoreFailed", ({ message }) => {
      const reason = `Cannot open the database ${filename}: ${message}.`
      return degradable ? openInMemory(filename, tables, reason) : refuse(`${reason} Run: c3 doctor`)
    }),
  )
  const { trouble, checkInPlace } = storage

  const run = <Row>(text: string, values?: ReadonlyArray<SqlValue>): Effect.Effect<ReadonlyArray<Row>> =>
    Effect.suspend(() => storage.database().run<Row>(text, values))
  const begin = run("begin immediate")
  const commit = Effect.zipRight(checkInPlace, run("commit"))
  const rollBack = Effect.exit(run("rollback"))

  /** Runs one step. After a disk fault that can be repaired it runs `redo` and the step again, never the body. */
  const withRepair = <A>(step: Effect.Effect<A>, redo: Effect.Effect<unknown> = Effect.void) => {
    const attempt = (work: Effect.Effect<A>): Effect.Effect<A> =>
      Effect.catchAllDefect(work, (defect) =>
        isDiskFault(defect)
          ? rollBack.pipe(
              Effect.zipRight(FiberRef.getWith(reserveToKeep, (keep) => storage.repair(defect, keep))),
              Effect.uninterruptible,
              Effect.flatMap((repaired) =>
                repaired ? attempt(Effect.zipRight(redo, step)) : Effect.die(defect),
              ),
            )
          : Effect.die(defect),
      )
    return attempt(step)
  }

  const within = <A>(open: OpenTransaction, step: Effect.Effect<A>): Effect.Effect<A> =>
    open.failed
      ? Effect.die(open.failed)
      : Effect.catchAllDefect(
          withRepair(
            step,
            Effect.suspend(() => Effect.all([begin, ...open.writes], { discard: true })),
          ),
          (defect) => {
            if (isDiskFault(defect)) open.failed = defect
            return Effect.die(defect)
          },
        )

  const isOpen = (it: OpenTransaction | undefined): it is OpenTransaction =>
    it?.access === access && !it.ended

  const sql: Sql = <Row>(parts: TemplateStringsArray, ...values: ReadonlyArray<SqlValue>) => {
    const { text, writes } = statementOf(parts)
    const query = run<Row>(text, values)
    return FiberRef.getWith(currentTransaction, (open) => {
      if (!isOpen(open))
        return writes ? retryIfAsked(locked(withRepair(Effect.zipRight(checkInPlace, query)))) : locked(query)
      const result = within(open, query)
      return writes ? Effect.tap(result, () => void open.writes.push(query)) : result
    })
  }

  const afterCommit = (action: Effect.Effect<void>): Effect.Effect<void> =>
    FiberRef.getWith(currentTransaction, (open) =>
      isOpen(open) ? Effect.sync(() => void open.actions.push(action)) : action,
    )

  const access: OpenTransaction["access"] = { sql, afterCommit }

  // The commit stands, so the caller must not take a crash here for a rollback.
  const runAction = (action: Effect.Effect<void>): Effect.Effect<void> =>
    Effect.catchAllDefect(action, (defect) => Effect.logError("An action after a commit crashed", defect))

  const runAlone = <A, E, R>(body: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    Effect.suspend(() => {
      const open: OpenTransaction = { access, actions: [], writes: [], ended: false }
      return withRepair(begin).pipe(
        Effect.zipRight(Effect.locally(body, currentTransaction, open)),
        Effect.tap(() => within(open, commit)),
        Effect.onExit((exit) => ((open.ended = true), Exit.isSuccess(exit) ? Effect.void : rollBack)),
        locked,
        Effect.tap(() => Effect.forEach(open.actions, runAction, { discard: true })),
        Effect.uninterruptible,
      )
    })

  const transaction = <A, E, R>(body: Effect.Effect<A, E, R>): Effect.Effect<A, E, Exclude<R, Transaction>> =>
    FiberRef.getWith(currentTransaction, (outer) => {
      const provided = body as Effect.Effect<A, E, Exclude<R, Transaction>>
      return isOpen(outer) ? provided : retryIfAsked(runAlone(provided))
    })

  return {
    /** Joins the surrounding transaction, if there is one. */
    sql,
    /**
     * All or nothing, and uninterruptible. The body runs once, unless `StoreFaults.ts` retries it, and a nested call
     * joins the outer one. Every other query waits for it, so mark slow work with `outsideTransaction`.
     */
    transaction,
    /** Runs once the surrounding transaction has committed, or at once outside one. */
    afterCommit,
    ...stateRepo(sql),
    /** The file could not be opened, so this run's store began empty and keeps nothing. It never changes. */
    inMemory: trouble()?.kind === "unopened",
    /** Refuses new work, such as a task or a job, while the store is in any trouble. */
    requireDisk: Effect.suspend(() => (trouble() ? refuse(UNAVAILABLE) : Effect.void)),
    /** For taking messages in. On a full disk these writes leave half of the reserve to answers. */
    sparingReserve: Effect.locally(reserveToKeep, RESERVE_BYTES / 2),
    trouble,
    whenTroubled: Effect.gen(function* () {
      while (!trouble()) {
        troubled.unsafeClose()
        yield* troubled.await
      }
    }),
    /** Checks that the file is still in place, as each write does, and writes it again if it was deleted. */
    checkFile: Effect.asVoid(Effect.exit(locked(withRepair(checkInPlace)))),
    /** How often the file was deleted during this run. */
    timesDeleted: () => timesDeleted,
    /** Fills the reserve, and tries the file once if it is in trouble. Returns true when it works. */
    recover: storage.recover((work) => locked(Effect.uninterruptible(work))),
  }
})

/** A write that returns is on disk, unless `inMemory`. One that the disk refuses dies: see `StoreFaults.ts`. */
export class Store extends Context.Tag("c3/core/Store")<
  Store,
  Effect.Effect.Success<ReturnType<typeof makeStore>>
>() {
  /** `filename` may be `:memory:`. Only a `degradable` store starts in memory when the file cannot be opened. */
  static readonly layer = (
    filename: string,
    tables: ReadonlyArray<Tables>,
    degradable = false,
  ): Layer.Layer<Store, Refusal> => Layer.scoped(Store, makeStore(filename, tables, degradable))
}
