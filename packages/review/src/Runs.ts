// Runs shell commands, commits and pushes in the background. Each has one message, with a Stop button until it ends.
import { Outbox } from "@c3/core/outbound/Outbox"
import { type Content, type OutboxId, say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import { commandButton } from "@c3/core/runtime/Commands"
import { Lifecycle } from "@c3/core/runtime/Lifecycle"
import { Store } from "@c3/core/store/Store"
import { describeDefect, untilStored } from "@c3/core/store/StoreFaults"
import { randomId } from "@c3/util/RandomId"
import { refuse } from "@c3/util/Refusal"
import { Clock, Context, Duration, Effect, Fiber, FiberSet, Layer, Schedule, String as Strings } from "effect"
import { runRepo } from "./RunRepo.ts"

const MAX_RUNNING = 8
/** Most commands end sooner, and then cost the chat one message and no edit. */
const SHOW_AFTER = Duration.seconds(1)
/** An edit makes no sound, so a run that took this long is followed by a line that does. */
const ALERT_AFTER = Duration.seconds(30)
const updates = Schedule.exponential("5 seconds").pipe(Schedule.union(Schedule.spaced("1 minute")))

interface Run<A> {
  readonly route: RouteId
  /** The message to change. Without one it posts its own. */
  readonly post?: OutboxId | undefined
  readonly replyTo?: number | undefined
  /** Such as "the commit". */
  readonly what: string
  /** Each is asked for afresh, so it can hold the output so far. */
  readonly running: () => Content
  readonly cutShort: () => Content
  /** `stopped` completes when someone taps Stop. */
  readonly work: (stopped: Effect.Effect<void>) => Effect.Effect<A>
  readonly show: (result: A) => Content
}

const make = Effect.gen(function* () {
  const { sql, transaction } = yield* Store
  const outbox = yield* Outbox
  const lifecycle = yield* Lifecycle
  const repo = runRepo(sql)
  const fork = yield* FiberSet.makeRuntime()
  const active = new Map<string, { readonly route: RouteId; readonly stop: Effect.Latch }>()

  const display = Effect.fnUntraced(function* (
    { route, post, replyTo }: Pick<Run<unknown>, "route" | "post" | "replyTo">,
    content: Content,
  ) {
    const single = { ...content, single: true }
    if (post !== undefined) return yield* Effect.as(outbox.revise(post, single), post)
    return (yield* outbox.post(route, single, { priority: "answer", replyTo, alert: false })).last
  })

  const alert = Effect.fnUntraced(function* (route: RouteId, post: OutboxId, text: string) {
    const replyTo = (yield* outbox.sentAs(post))?.messageId
    yield* outbox.post(route, say(text), { priority: "answer", replyTo })
  })

  const follow = Effect.fnUntraced(function* <A>(id: string, run: Run<A>, stop: Effect.Latch) {
    const { route, what } = run
    yield* lifecycle.blockRestart({ route: null, what })
    const started = yield* Clock.currentTimeMillis
    let { post } = run
    const update = Effect.gen(function* () {
      const buttons = [[commandButton("⏹ Stop", `/sh stop ${id}`)]]
      post = yield* display({ ...run, post }, { ...run.running(), buttons })
      yield* repo.put(id, route, post, run.cutShort())
    }).pipe(transaction, Effect.uninterruptible)
    const finish = Effect.fnUntraced(function* (content: Content, isWatched: boolean) {
      const shown = yield* display({ ...run, post }, content)
      yield* repo.remove(id)
      if (!isWatched) yield* alert(route, shown, `🔔 ${Strings.capitalize(what)} has ended.`)
    }, transaction)

    const updating = yield* Effect.fork(Effect.delay(Effect.repeat(update, updates), SHOW_AFTER))
    const result = yield* run.work(stop.await).pipe(
      Effect.ensuring(Fiber.interrupt(updating)),
      Effect.tapDefect((cause) => Effect.logError("A command crashed", cause)),
      Effect.catchAllDefect((defect) =>
        Effect.zipRight(finish(say(`⚠️ ${describeDefect(defect)}`), true), Effect.die(defect)),
      ),
    )
    const isQuick = (yield* Clock.currentTimeMillis) - started < Duration.toMillis(ALERT_AFTER)
    yield* untilStored(finish(run.show(result), isQuick || !active.has(id)))
    return result
  }, Effect.scoped)

  const stop = (id: string): boolean => {
    active.get(id)?.stop.unsafeOpen()
    return active.delete(id)
  }

  return {
    /** Call it before anything is marked as done. */
    requireRoom: Effect.suspend(() =>
      lifecycle.phase() !== "running"
        ? refuse("c3 is restarting, so nothing was started. Try again in a moment.")
        : active.size >= MAX_RUNNING
          ? refuse(`${MAX_RUNNING} commands are running already. Wait for one, or stop it.`)
          : Effect.void,
    ),
    /** Returns at once, with the fiber that gives the result. */
    start: Effect.fnUntraced(function* <A>(run: Run<A>) {
      const [id, latch] = [randomId(), Effect.unsafeMakeLatch()]
      yield* repo.put(id, run.route, run.post, run.cutShort())
      active.set(id, { route: run.route, stop: latch })
      const forget = Effect.sync(() => active.delete(id))
      return fork(follow(id, run, latch).pipe(Effect.ensuring(forget), Effect.interruptible))
    }, Effect.uninterruptible),
    /** False if it has ended, or is being stopped. */
    stop,
    /** Returns how many it stopped. */
    stopIn: (route: RouteId): number =>
      [...active].filter(([id, it]) => it.route === route && stop(id)).length,
    /** Says what became of those that the last broker left. */
    recover: Effect.flatMap(
      repo.takeAll,
      Effect.forEach(({ report, ...place }) => display(place, report)),
    ).pipe(transaction),
  }
})

export class Runs extends Context.Tag("c3/review/Runs")<Runs, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.scoped(Runs, make)
}
