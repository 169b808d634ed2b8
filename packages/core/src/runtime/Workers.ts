// Supervised fibers: one for each key that has work, with a mailbox that holds a wake-up.
import { Cause, Duration, Effect, FiberRef, FiberSet, HashMap, Schedule, type Scope } from "effect"
import type { RouteId } from "../ports/Route.ts"
import { isDiskFault, retryWhileDiskFails } from "./DiskFaults.ts"

/** A crashed worker starts again after 100 ms, doubling up to 30 s, without end. */
const restartBackoff = Schedule.exponential("100 millis").pipe(Schedule.union(Schedule.spaced("30 seconds")))

/** What a worker does after one step: another at once, rest until woken, or rest for at most this long. */
export type Next = "again" | "idle" | Duration.Duration

export interface Workers<Key> {
  /** Makes sure that a step for this key starts after now. Safe inside a transaction. */
  readonly wake: (key: Key) => Effect.Effect<void>
  /** Wakes each key that the query returns. */
  readonly wakeAll: (keys: Effect.Effect<ReadonlyArray<Key>>) => Effect.Effect<void>
  /** Returns when no worker has a fiber. */
  readonly idle: Effect.Effect<void>
}

/** Holds at most one wake-up. */
interface Mailbox {
  woken: boolean
  readonly latch: Effect.Latch
}

/** What a log line is about. */
export interface LogContext {
  readonly route?: RouteId | null | undefined
  readonly session?: string | undefined
}

/** Annotates this fiber's later log lines, the report of its crash included. */
export const logAbout = (context: LogContext): Effect.Effect<void> =>
  FiberRef.update(FiberRef.currentLogAnnotations, (known) =>
    Object.entries(context).reduce(
      (all, [key, value]) =>
        (value ?? null) === null ? HashMap.remove(all, key) : HashMap.set(all, key, value),
      known,
    ),
  )

/** Runs an effect again after each crash, which it logs, and quietly for as long as the disk fails. */
export const supervise = <A, R>(
  name: string,
  effect: Effect.Effect<A, never, R>,
): Effect.Effect<A, never, R> =>
  // Most runs never crash, so only a crash sets the retries up. They begin with that crash.
  Effect.catchAllCause(effect, (crash) => {
    const runs: Array<Effect.Effect<A>> = [Effect.failCause(crash)]
    return Effect.suspend(() => runs.pop() ?? effect).pipe(
      Effect.catchAllDefect((defect) =>
        isDiskFault(defect) ? retryWhileDiskFails(effect) : Effect.die(defect),
      ),
      Effect.sandbox,
      Effect.tapError((cause) =>
        Cause.isInterruptedOnly(cause)
          ? Effect.void
          : Effect.logError(`${name} crashed and will restart`, cause),
      ),
      Effect.retry(restartBackoff),
      Effect.orDie,
    )
  })

/**
 * One supervised fiber for each key that has work, and none for the rest. The work itself is in the database,
 * so merging wake-ups loses nothing. `about` annotates the log lines of each step.
 */
export const makeWorkers = <Key>(
  name: string,
  step: (key: Key) => Effect.Effect<Next>,
  about?: (key: Key) => LogContext,
): Effect.Effect<Workers<Key>, never, Scope.Scope> =>
  Effect.gen(function* () {
    // Fibers start from this runtime, so they inherit nothing from the caller, least of all its transaction.
    const fibers = yield* FiberSet.make()
    const fork = yield* FiberSet.runtime(fibers)<never>()
    const mailboxes = new Map<Key, Mailbox>()

    const work = Effect.fnUntraced(function* (key: Key, mailbox: Mailbox) {
      const oneStep = supervise(
        `${name} ${String(key)}`,
        Effect.suspend(() => (about ? Effect.zipRight(logAbout(about(key)), step(key)) : step(key))),
      )
      yield* Effect.yieldNow()
      while (true) {
        mailbox.woken = false
        mailbox.latch.unsafeClose()
        const next = yield* oneStep
        if (mailbox.woken || next === "again") continue
        if (!Duration.isDuration(next)) return void mailboxes.delete(key)
        yield* Effect.timeoutOption(mailbox.latch.await, next)
      }
    }, Effect.interruptible)

    const wake = (key: Key): void => {
      const running = mailboxes.get(key)
      if (running) {
        running.woken = true
        running.latch.unsafeOpen()
        return
      }
      const mailbox = { woken: true, latch: Effect.unsafeMakeLatch() }
      mailboxes.set(key, mailbox)
      fork(work(key, mailbox))
    }

    return {
      wake: (key) => Effect.sync(() => wake(key)),
      wakeAll: Effect.map((keys) => keys.forEach(wake)),
      idle: FiberSet.awaitEmpty(fibers),
    }
  })
