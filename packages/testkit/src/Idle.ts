// Waits until everything that runs in this process is waiting for the test or for its clock.
import { Chunk, Duration, Effect, Ref, Scheduler, TestClock } from "effect"
import { setImmediate as nextTurn } from "node:timers/promises"
import { vi } from "vitest"

/** Node's names for work that will call back by itself. */
const PENDING = /^(Immediate|FSReq|CloseReq)/
/** Node does not list data in transit on a socket. A round trip within this process takes two turns. */
const QUIET_TURNS = 3
const PATIENCE_MS = 20_000

// Every fiber resumes through this scheduler, which moves from microtasks to a timer after a long run.
const tasks = { scheduled: 0, started: 0 }
const { defaultScheduler } = Scheduler
const scheduleTask = defaultScheduler.scheduleTask.bind(defaultScheduler)
defaultScheduler.scheduleTask = (task, ...rest) => {
  tasks.scheduled++
  scheduleTask(() => (tasks.started++, task()), ...rest)
}

declare const __vitest_worker__: {
  readonly moduleCache: Map<string, { promise?: unknown; evaluated?: boolean; resolving?: boolean }>
}

/** `vi.dynamicImportSettled` always waits for a timer, which is too slow to do at every step. */
const isImporting = (): boolean => {
  for (const { promise, evaluated, resolving } of __vitest_worker__.moduleCache.values())
    if (resolving || (promise && !evaluated)) return true
  return false
}

const untilIdle = async (): Promise<void> => {
  const deadline = performance.now() + PATIENCE_MS
  for (let quiet = 0; quiet < QUIET_TURNS;) {
    const before = tasks.started
    await nextTurn()
    const pending = process.getActiveResourcesInfo().filter((name) => PENDING.test(name))
    if (tasks.scheduled !== before) pending.push("fibers")
    if (isImporting()) pending.push(await vi.dynamicImportSettled().then(() => "imports"))
    quiet = pending.length === 0 ? quiet + 1 : 0
    if (quiet === 0 && performance.now() > deadline) throw new Error(`Still busy with: ${pending.join(", ")}`)
  }
}

/** Callers share one wait, since each would take the other's turns for work. */
let waiting: Promise<void> | undefined

/**
 * Returns once no fiber can run and no file operation or import is in flight.
 * It does not wait for child processes or real timers: use `eventually` for those.
 */
export const settle: Effect.Effect<void> = Effect.promise(
  () => (waiting ??= untilIdle().finally(() => (waiting = undefined))),
)

/** Moves the TestClock, and lets the work that each sleep leads to finish before the next sleep ends. */
export const pass = (time: Duration.DurationInput): Effect.Effect<void> =>
  TestClock.testClockWith((clock) => {
    // The clock's own wait between sleeps is 5 ms of real time, which I/O can outlast.
    const patient: TestClock.TestClock = Object.create(clock, { awaitSuspended: { value: () => settle } })
    return patient.adjust(time)
  })

/** Jumps ahead, as a computer does that was asleep. Each overdue sleep ends once, so months take no longer than minutes. */
export const skip = (time: Duration.DurationInput): Effect.Effect<void> =>
  TestClock.testClockWith((clock) => {
    const { clockState } = clock as unknown as { clockState: Ref.Ref<TestClock.Data> }
    const jump = Ref.update(clockState, (state) => {
      const instant = state.instant + Duration.toMillis(time)
      return {
        instant,
        sleeps: Chunk.map(state.sleeps, ([at, wake]) => [Math.max(at, instant), wake] as const),
      }
    })
    return Effect.all([settle, jump, pass(0)], { discard: true })
  })

/** What a fake waits for where the real thing does I/O, so that other fibers run meanwhile. */
export const latency: Effect.Effect<void> = Effect.promise(() => nextTurn())
