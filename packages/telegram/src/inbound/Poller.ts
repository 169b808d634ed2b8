import { Intake } from "@c3/core/inbound/Intake"
import { Commands } from "@c3/core/runtime/Commands"
import { isDiskFault } from "@c3/core/runtime/DiskFaults"
import { Hooks } from "@c3/core/runtime/Hooks"
import { supervise } from "@c3/core/runtime/Workers"
import { Store } from "@c3/core/store/Store"
import { afterPendingWork } from "@c3/util/EventLoop"
import { Context, Effect, Either, FiberHandle, Layer, Schedule } from "effect"
import { Bot } from "../Bot.ts"
import { type Call, CallFailed } from "../BotClient.ts"
import { Chats, supergroupId } from "../Chats.ts"
import { whenDisrupted } from "./DeadConnection.ts"
import { classify } from "../Failures.ts"
import { makeGate } from "./Arrivals.ts"
import { menuOf, narrowerScopes } from "../Menu.ts"
import { explainPollFailure, PollHealth } from "./PollingHealth.ts"
import { Scheduler } from "../outbound/ChatApi.ts"
import { ALLOWED_UPDATES, isBatch } from "./Updates.ts"

/** The most updates that one poll gives. */
const PAGE = 100
const LONG_POLL_SECONDS = 25
const HUNG_POLL_DEADLINE = "35 seconds"
/** While the offset stays put, every poll is answered at once. */
const FROZEN_POLL_PAUSE = "1 second"

/** 250 ms, doubling up to 10 s, without end; a 429 is waited in full. Telegram keeps a tap for only 150 s. */
export const pollBackoff = Schedule.exponential("250 millis").pipe(
  Schedule.union(Schedule.spaced("10 seconds")),
  Schedule.intersect(Schedule.addDelay(Schedule.identity<CallFailed>(), (it) => it.retryAfterMs ?? 0)),
)

/** The menu is a convenience: it is tried again only while the failure is one that passes. */
const menuBackoff = Schedule.whileInput(pollBackoff, (it: CallFailed) => classify(it).kind !== "rejected")

const CANNOT_STORE =
  "c3 cannot store incoming messages, so they wait at Telegram, which keeps them for 24 hours. " +
  "Check that the disk has room; the log has the error."

/** The one poll loop. It starts with the broker, and again whenever the token or the address changes. */
export class Poller extends Context.Tag("c3/telegram/Poller")<
  Poller,
  {
    /** The bot's username, once Telegram has accepted the token. */
    readonly botName: () => string | undefined
  }
>() {
  static readonly layer = Layer.scoped(
    Poller,
    Effect.gen(function* () {
      const bot = yield* Bot
      const chats = yield* Chats
      const commands = yield* Commands
      const health = yield* PollHealth
      const hooks = yield* Hooks
      const intake = yield* Intake
      const scheduler = yield* Scheduler
      const store = yield* Store
      const admit = yield* makeGate
      const loop = yield* FiberHandle.make()
      const fork = yield* FiberHandle.runtime(loop)<never>()
      let botName: string | undefined
      let running: Call | undefined
      let started = false

      const persist = <A>(attempt: Effect.Effect<A, CallFailed>): Effect.Effect<A> =>
        attempt.pipe(
          Effect.tapError((failure) => health.failed(explainPollFailure(failure))),
          Effect.retry(pollBackoff),
          Effect.orDie,
        )

      const poll = Effect.fnUntraced(function* (call: Call, me: { id: number; username: string }) {
        const key = `telegram:offset:${me.id}`
        // A cursor that is only in memory would confirm what is not on disk. With none, nothing is confirmed.
        let offset = store.inMemory ? undefined : Number(yield* store.get(key)) || undefined
        let timeout = LONG_POLL_SECONDS
        const nextBatch = call(
          (api, signal) =>
            api.getUpdates({ ...(offset && { offset }), timeout, allowed_updates: ALLOWED_UPDATES }, signal),
          HUNG_POLL_DEADLINE,
          whenDisrupted(),
        ).pipe(
          Effect.filterOrFail(isBatch, () => new CallFailed({ code: 502, description: "a malformed batch" })),
          // After trouble, a poll that does not wait shows at once that it is over. With a rival it would not.
          Effect.tapError(({ description }) =>
            Effect.sync(() => (timeout = /other getUpdates/.test(description) ? LONG_POLL_SECONDS : 0)),
          ),
        )
        /** Updates that are stored only in memory, and so must not be confirmed. */
        const unconfirmed = new Set<number>()
        while (true) {
          const batch = yield* persist(nextBatch)
          timeout = LONG_POLL_SECONDS
          const last = batch.at(-1)
          if (last) {
            // Ids start afresh after an idle week, so this follows the last one and not the highest.
            const next = last.update_id + 1
            const fresh = batch.filter(({ update_id }) => !unconfirmed.has(update_id))
            const cursor = { key, value: String(next), more: batch.length === PAGE }
            const isStored = yield* admit(fresh, me.username).pipe(
              Effect.flatMap((arrivals) => intake.accept(arrivals, cursor)),
              Effect.as(true),
              Effect.catchAllDefect((defect) =>
                isDiskFault(defect) ? Effect.succeed(false) : Effect.die(defect),
              ),
            )
            // Polling goes on from the same offset, so that those who write later are told too.
            if (!isStored) {
              yield* Effect.zipRight(health.failed(CANNOT_STORE), Effect.sleep(FROZEN_POLL_PAUSE))
              continue
            }
            // The pushes go first: making the next request takes longer than they do.
            if (batch.length < PAGE) yield* afterPendingWork
            if (store.inMemory) for (const { update_id } of fresh) unconfirmed.add(update_id)
            else {
              offset = next
              unconfirmed.clear()
            }
          }
          yield* health.succeeded
          if (last && unconfirmed.size > 0) yield* Effect.sleep(FROZEN_POLL_PAUSE)
        }
      })

      /** The notice of an upgrade expires like any update, and the supergroup would then look like a stranger. */
      const findUpgrades = (user_id: number): Effect.Effect<void> =>
        Effect.forEach(
          chats.groups().filter(({ chat }) => supergroupId(chat) === undefined),
          ({ chat }) =>
            Effect.ignore(
              scheduler.call(chat)((api, signal) => api.getChatMember({ chat_id: chat, user_id }, signal)),
            ),
          { discard: true },
        )

      const showMenu = Effect.fnUntraced(function* (call: Call) {
        yield* call((api, signal) => api.setMyCommands({ commands: menuOf(commands.all()) }, signal)).pipe(
          Effect.retry(menuBackoff),
          Effect.catchAll(({ description }) =>
            Effect.logWarning(`The command menu was refused: ${description}`),
          ),
        )
        const groups = chats.groups().map(({ chat }) => chat)
        for (const scope of narrowerScopes(bot.settings().operators, groups))
          yield* call((api, signal) => api.deleteMyCommands({ scope }, signal)).pipe(
            Effect.retry(menuBackoff),
            Effect.ignore,
          )
      })

      const run = Effect.fnUntraced(function* (call: Call) {
        const me = yield* persist(call((api, signal) => api.getMe(signal)))
        botName = me.username
        yield* health.reset
        yield* Effect.logInfo(`Polling Telegram as @${me.username}`)
        yield* Effect.fork(showMenu(call))
        yield* findUpgrades(me.id)
        return yield* supervise(
          "The Telegram poller",
          Effect.tapDefect(poll(call, me), () => health.failed(CANNOT_STORE)),
        )
      })

      const follow = Effect.gen(function* () {
        const call = Either.getOrUndefined(bot.connection())
        if (!started || call === running) return
        running = call
        botName = undefined
        fork(call ? Effect.interruptible(run(call)) : Effect.void)
        yield* health.reset
      })
      yield* hooks.on("started", () => Effect.suspend(() => ((started = true), follow)))
      yield* hooks.on("configChanged", () => follow)

      return Poller.of({ botName: () => botName })
    }),
  )
}
