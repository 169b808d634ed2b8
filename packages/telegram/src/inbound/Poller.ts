// The long-polling loop, and the steps before it. It starts again whenever the token or the address changes.
import { Intake } from "@c3/core/inbound/Intake"
import { type Command, Commands } from "@c3/core/runtime/Commands"
import { isDiskFault } from "@c3/core/runtime/DiskFaults"
import { Hooks } from "@c3/core/runtime/Hooks"
import { supervise } from "@c3/core/runtime/Workers"
import { Store } from "@c3/core/store/Store"
import { afterPendingWork } from "@c3/util/EventLoop"
import { shorten } from "@c3/util/Text"
import { Effect, Either, FiberHandle, Schedule } from "effect"
import type { BotCommand, BotCommandScope } from "grammy/types"
import { Bot } from "../Bot.ts"
import { type Call, type Called, CallFailed, method } from "../BotClient.ts"
import { Chats, supergroupId } from "../Chats.ts"
import { classify } from "../Failures.ts"
import { ChatApi } from "../outbound/ChatApi.ts"
import { makeArrivals } from "./Arrivals.ts"
import { watchConnection } from "./DeadConnection.ts"
import { PollingHealth } from "./PollingHealth.ts"
import { ALLOWED_UPDATES, isBatch } from "./Updates.ts"

/** The most updates that one poll returns. */
const PAGE = 100
const LONG_POLL_SECONDS = 25
const HUNG_POLL_DEADLINE = "35 seconds"
/** While the offset cannot advance, Telegram answers every poll at once. */
const UNCONFIRMED_PAUSE = "1 second"

/** 250 ms, doubling up to 10 s, without end; a 429 is waited in full. Telegram keeps a tap for only 150 s. */
const pollBackoff = Schedule.exponential("250 millis").pipe(
  Schedule.union(Schedule.spaced("10 seconds")),
  Schedule.intersect(Schedule.addDelay(Schedule.identity<CallFailed>(), (it) => it.retryAfterMs ?? 0)),
)

/** The menu is a convenience, so it is retried only after a temporary failure. */
const menuBackoff = Schedule.whileInput(pollBackoff, (it: CallFailed) => classify(it).kind !== "rejected")

const MENU_LENGTH = 20

/** The commands that Telegram's apps offer beside the message box. */
export const menuOf = (commands: ReadonlyArray<Command>): Array<BotCommand> =>
  commands
    .filter(({ name, section }) => name.length <= 32 && (commands.length <= MENU_LENGTH || !section))
    .map(({ name, summary }) => ({ command: name, description: shorten(summary, 256) }))

export const startPolling = Effect.gen(function* () {
  const bot = yield* Bot
  const chatApi = yield* ChatApi
  const chats = yield* Chats
  const commands = yield* Commands
  const health = yield* PollingHealth
  const intake = yield* Intake
  const store = yield* Store
  const toArrivals = yield* makeArrivals
  const fork = yield* FiberHandle.makeRuntime<never>()
  let running: Call | undefined

  const untilAnswered = <A>(attempt: Called<A>): Effect.Effect<A> =>
    attempt.pipe(Effect.tapError(health.failed), Effect.retry(pollBackoff), Effect.orDie)

  const poll = Effect.fnUntraced(function* (call: Call, me: { id: number; username: string }) {
    const key = `telegram:offset:${me.id}`
    // A cursor that is only in memory would confirm what is not on disk. With none, nothing is confirmed.
    let offset = store.inMemory ? undefined : Number(yield* store.get(key)) || undefined
    let timeout = LONG_POLL_SECONDS
    const nextBatch = call(
      (api, signal) =>
        api.getUpdates({ ...(offset && { offset }), timeout, allowed_updates: ALLOWED_UPDATES }, signal),
      HUNG_POLL_DEADLINE,
      watchConnection(),
    ).pipe(
      Effect.filterOrFail(isBatch, () => new CallFailed({ code: 502, description: "a malformed batch" })),
      // A poll that does not wait shows at once that an outage is over, but would hide a second poller.
      Effect.tapError(({ description }) =>
        Effect.sync(() => (timeout = /other getUpdates/.test(description) ? LONG_POLL_SECONDS : 0)),
      ),
    )
    /** Updates that are stored only in memory, and so must not be confirmed. */
    const unconfirmed = new Set<number>()
    while (true) {
      const batch = yield* untilAnswered(nextBatch)
      timeout = LONG_POLL_SECONDS
      const last = batch.at(-1)
      if (last) {
        // Ids start afresh after an idle week, so this follows the last one and not the highest.
        const next = last.update_id + 1
        const fresh = batch.filter(({ update_id }) => !unconfirmed.has(update_id))
        const cursor = { key, value: String(next), more: batch.length === PAGE }
        const isStored = yield* toArrivals(fresh, me.username).pipe(
          Effect.flatMap((arrivals) => intake.accept(arrivals, cursor)),
          Effect.as(true),
          Effect.catchAllDefect((defect) =>
            isDiskFault(defect) ? Effect.succeed(false) : Effect.die(defect),
          ),
        )
        // Polling goes on from the same offset, so that those who write later are told too.
        if (!isStored) {
          yield* Effect.zipRight(health.cannotStore, Effect.sleep(UNCONFIRMED_PAUSE))
          continue
        }
        // Deliver to sessions first, since making the next request takes longer than that.
        if (batch.length < PAGE) yield* afterPendingWork
        if (store.inMemory) for (const { update_id } of fresh) unconfirmed.add(update_id)
        else {
          offset = next
          unconfirmed.clear()
        }
      }
      yield* health.succeeded
      if (last && unconfirmed.size > 0) yield* Effect.sleep(UNCONFIRMED_PAUSE)
    }
  })

  const setMenu = Effect.fnUntraced(function* (call: Call) {
    yield* call(method("setMyCommands", { commands: menuOf(commands.all()) })).pipe(
      Effect.retry(menuBackoff),
      Effect.catchAll(({ description }) => Effect.logWarning(`The command menu was refused: ${description}`)),
    )
    // A menu that another program left in a narrower scope would hide this one.
    const groups = chats.groups().map(({ chat }) => chat)
    const scopes: Array<BotCommandScope> = [
      { type: "all_private_chats" },
      { type: "all_group_chats" },
      { type: "all_chat_administrators" },
      ...[...bot.settings().operators, ...groups].map((chat_id) => ({ type: "chat" as const, chat_id })),
      ...groups.map((chat_id) => ({ type: "chat_administrators" as const, chat_id })),
    ]
    for (const scope of scopes)
      yield* Effect.ignore(Effect.retry(call(method("deleteMyCommands", { scope })), menuBackoff))
  })

  const run = Effect.fnUntraced(function* (call: Call) {
    const me = yield* untilAnswered(call((api, signal) => api.getMe(signal)))
    health.reset(me.username)
    yield* Effect.catchAllDefect(chats.setPrivateTopics(me.has_topics_enabled === true), Effect.logWarning)
    yield* Effect.logInfo(`Polling Telegram as @${me.username}`)
    yield* Effect.fork(setMenu(call))
    // The notice of an upgrade to a supergroup may have expired. Any call to the old id reports it too.
    for (const { chat } of chats.groups())
      if (!supergroupId(chat)) yield* Effect.ignore(chatApi.call(chat)("getChatMember", { user_id: me.id }))
    const polling = Effect.tapDefect(poll(call, me), () => health.cannotStore)
    return yield* supervise("The Telegram poller", polling)
  })

  const followConfig = Effect.sync(() => {
    const call = Either.getOrUndefined(bot.connection())
    if (call === running) return
    running = call
    health.reset()
    fork(call ? Effect.interruptible(run(call)) : Effect.void)
  })
  yield* (yield* Hooks).on("configChanged", () => followConfig)
  yield* followConfig
})
