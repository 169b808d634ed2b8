// Tells the operator when the store is in trouble, and keeps trying to bring it back.
import { Clock, Context, Duration, Effect, FiberSet, Layer, Schedule } from "effect"
import { Channels } from "../outbound/Channels.ts"
import { Outbox } from "../outbound/Outbox.ts"
import type { MessageArrived } from "../ports/Channel.ts"
import { say } from "../ports/Content.ts"
import { type Place, RouteId } from "../ports/Route.ts"
import { Routes } from "../routes/Routes.ts"
import { Hooks } from "../runtime/Hooks.ts"
import { Lifecycle } from "../runtime/Lifecycle.ts"
import { supervise } from "../runtime/Workers.ts"
import { Store } from "../store/Store.ts"
import { untilStored } from "../store/StoreFaults.ts"
import type { Trouble } from "../store/StoreFile.ts"
import { Status } from "./Status.ts"

declare module "../runtime/Hooks.ts" {
  interface HookEvents {
    /** The disk refused these messages, so they were not confirmed to their channel. */
    readonly notStored: { readonly arrivals: ReadonlyArray<MessageArrived> }
  }
}

const recoverySchedule = Schedule.exponential("250 millis").pipe(Schedule.union(Schedule.spaced("5 seconds")))
const directSendRetry = Schedule.intersect(Schedule.exponential("1 second"), Schedule.recurs(8))
const successorRetry = Schedule.spaced("30 seconds")
const HELD_NOTICE_GAP = Duration.minutes(5)

const HELD_UPSTREAM =
  "nothing is confirmed to the chat service, which keeps messages only for a day and shows c3 only the first 100."
const ADVICE = "Free some disk space, or run: c3 doctor"

const describe = ({ kind, reason }: Trouble): string =>
  ({
    unopened: `The durable queue is DISABLED. ${reason} Live delivery is best effort, and ${HELD_UPSTREAM} ${ADVICE}`,
    unwritable: `The durable queue is DISABLED. ${reason} Messages, commands and taps wait, and ${HELD_UPSTREAM} ${ADVICE}`,
    low: `The disk is full. c3 goes on with a small reserve, and takes no new tasks or jobs. ${ADVICE}`,
    replaced: reason,
  })[kind]

const make = Effect.gen(function* () {
  const store = yield* Store
  const channels = yield* Channels
  const routes = yield* Routes
  const outbox = yield* Outbox
  const lifecycle = yield* Lifecycle
  const hooks = yield* Hooks
  const fork = yield* FiberSet.makeRuntime<never>()
  const started = yield* Effect.makeLatch()
  const toldHeldAt = new Map<string, number>()

  /** Bypasses the outbox, which cannot store anything now. */
  const sendDirectly = (place: Place, text: string, replyTo?: number): void => {
    const channel = channels.of(place)
    const route = routes.find(place) ?? { ...place, id: RouteId.make(0), unreachable: null }
    const options = { priority: "notice", replyTo, silent: false, repeat: false } as const
    const send = Effect.forEach(channel.render(say(text)), (part) => channel.send(route, part, options))
    const stillNews = (): boolean => store.trouble() !== undefined
    const sending = Effect.retry(Effect.when(send, stillNews), directSendRetry)
    fork(Effect.interruptible(Effect.exit(sending)))
  }

  const tell = Effect.fnUntraced(function* (text: string, alert: boolean) {
    const route = yield* channels.operatorRoute()
    if (route) yield* outbox.post(route.id, say(text), { priority: "answer", alert })
  })

  const warn = Effect.fnUntraced(function* (trouble: Trouble) {
    const text = `⚠️ ${describe(trouble)}`
    yield* Effect.logError(describe(trouble))
    if (trouble.kind !== "unwritable") return yield* Effect.asVoid(Effect.exit(tell(text, true)))
    for (const channel of channels.all()) {
      const place = yield* channel.operatorPlace
      if (place) return sendDirectly(place, text)
    }
  })

  const episode = Effect.gen(function* () {
    yield* store.whenTroubled
    let told: Trouble["kind"] | undefined
    const attempt = Effect.gen(function* () {
      // This waits for the write that failed, which decides the kind of trouble.
      yield* store.checkFile
      const trouble = store.trouble()
      if (trouble?.kind === "replaced") return yield* Effect.never
      if (trouble && trouble.kind !== told) yield* warn(trouble)
      told = trouble?.kind
      return yield* store.recover
    })
    yield* Effect.repeat(attempt, { schedule: recoverySchedule, until: (recovered) => recovered })
    toldHeldAt.clear()
    yield* Effect.logInfo("The database works again")
    yield* untilStored(tell("✅ c3's database works again, and what was held is being stored.", false))
    if (!store.inMemory) return
    yield* Effect.orDie(Effect.retry(lifecycle.canRestart, successorRetry))
    return yield* Effect.zipRight(lifecycle.requestRestart, Effect.never)
  })

  yield* hooks.on(
    "notStored",
    Effect.fnUntraced(function* ({ arrivals }) {
      const now = yield* Clock.currentTimeMillis
      for (const { place, message } of arrivals) {
        const key = `${place.channel}:${place.chat}:${place.thread}`
        const text = channels.of(place).heldUpstream
        if (!text || now - (toldHeldAt.get(key) ?? -Infinity) < Duration.toMillis(HELD_NOTICE_GAP)) continue
        toldHeldAt.set(key, now)
        sendDirectly(place, text, message.id)
      }
    }),
  )
  yield* Effect.forkScoped(started.whenOpen(Effect.forever(supervise("The watch on the store", episode))))
  yield* (yield* Status).contribute(
    Effect.sync(() => {
      const trouble = store.trouble()
      return trouble ? { problems: [describe(trouble)] } : {}
    }),
  )
  return {
    /** Begins the watch. Its warnings need the channels, which register after core is built. */
    start: started.open,
  }
})

export class StoreWatch extends Context.Tag("c3/core/StoreWatch")<
  StoreWatch,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(StoreWatch, make)
}
