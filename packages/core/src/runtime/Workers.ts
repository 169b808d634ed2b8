import { Cause, Duration, Effect, FiberSet, Schedule, type Scope } from "effect"
import { isDiskFault, retryWhileDiskFails } from "./DiskFaults.ts"

/** A crashed worker starts again after 100 ms, doubling up to 30 s, without end. */
export const restartBackoff = Schedule.exponential("100 millis").pipe(
  Schedule.union(Schedule.spaced("30 seconds")),
)

/** What a worker does after one step: another at once, rest until woken, or rest for at most this long. */
export type Next = "again" | "idle" | Duration.Duration

export interface Workers<Key> {
  /** Makes sure that a step for this key starts after now. Safe inside a transaction. */
  readonly wake: (key: Key) => Effect.Effect<void>
  /** Returns when no worker has a fiber. */
  readonly idle: Effect.Effect<void>
}

/** Holds at most one wake-up. */
interface Mailbox {
  woken: boolean
  readonly bell: Effect.Latch
}

/** Runs an effect again after each crash, which it logs, and quietly for as long as the disk fails. */
export const supervise = <A, R>(
  name: string,
  effect: Effect.Effect<A, never, R>,
): Effect.Effect<A, never, R> =>
  effect.pipe(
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

/**
 * One supervised fiber for each key that has work, and none for the rest. The work itself is in the database,
 * so merging wake-ups loses nothing.
 */
export const makeWorkers = <Key>(
  name: string,
  step: (key: Key) => Effect.Effect<Next>,
): Effect.Effect<Workers<Key>, never, Scope.Scope> =>
  Effect.gen(function* () {
    // Fibers start from this runtime, so they inherit nothing from the caller, least of all its transaction.
    const fibers = yield* FiberSet.make()
    const fork = yield* FiberSet.runtime(fibers)<never>()
    const mailboxes = new Map<Key, Mailbox>()

    const work = Effect.fnUntraced(function* (key: Key, mailbox: Mailbox) {
      const oneStep = supervise(
        `${name} ${String(key)}`,
        Effect.suspend(() => step(key)),
      )
      yield* Effect.yieldNow()
      while (true) {
        mailbox.woken = false
        mailbox.bell.unsafeClose()
        const next = yield* oneStep
        if (mailbox.woken || next === "again") continue
        if (!Duration.isDuration(next)) return void mailboxes.delete(key)
        yield* Effect.timeoutOption(mailbox.bell.await, next)
      }
    }, Effect.interruptible)

    const wake = (key: Key): void => {
      const running = mailboxes.get(key)
      if (running) {
        running.woken = true
        running.bell.unsafeOpen()
        return
      }
      const mailbox = { woken: true, bell: Effect.unsafeMakeLatch() }
      mailboxes.set(key, mailbox)
      fork(work(key, mailbox))
    }

    return { wake: (key) => Effect.sync(() => wake(key)), idle: FiberSet.awaitEmpty(fibers) }
  })
