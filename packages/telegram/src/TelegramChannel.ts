import { Channels } from "@c3/core/outbound/Channels"
import type { Channel, ChannelHealth } from "@c3/core/ports/Channel"
import { age } from "@c3/util/Text"
import { Clock, Effect, Either } from "effect"
import { Bot } from "./Bot.ts"
import { Chats } from "./Chats.ts"
import { makeDownload } from "./inbound/Download.ts"
import { UNREACHABLE } from "./Failures.ts"
import { Poller } from "./inbound/Poller.ts"
import { PollHealth } from "./inbound/PollingHealth.ts"
import { makeProgress } from "./Progress.ts"
import type { Part } from "./render/Part.ts"
import { render } from "./render/Render.ts"
import { Scheduler } from "./outbound/ChatApi.ts"
import { makeSending } from "./outbound/Sending.ts"
import { CHANNEL, type Settings } from "./Settings.ts"
import { Signals } from "./outbound/Indicators.ts"
import { linkTo, makeTopics } from "./Topics.ts"

const HELD_AT_TELEGRAM =
  "⚠️ Held at Telegram — local queue unavailable.\n" +
  "C3's durable queue is DISABLED for this run — inbound is held at Telegram and replayed when the broker restarts " +
  "with a working queue; anything delivered live in the meantime will arrive again.\n\n\nSend /status to check."

const pairingProblems = ({ operators, groups }: Settings): ReadonlyArray<string> => [
  ...(operators.length === 0 ? ["No operator is paired, so every message is ignored. Run: c3 pair dm"] : []),
  ...groups
    .filter(({ paired }) => !paired)
    .map(
      ({ name }) => `The group "${name}" is not in allowlist.groups, so it is ignored. Run: c3 pair group`,
    ),
]

const makeHealth = Effect.gen(function* () {
  const bot = yield* Bot
  const poller = yield* Poller
  const polls = yield* PollHealth
  const channels = yield* Channels
  return Effect.gen(function* () {
    const report = (summary: string, problems: ReadonlyArray<string>): ChannelHealth => ({
      channel: CHANNEL,
      summary,
      problems,
    })
    const connection = bot.connection()
    if (!bot.settings().enabled) return report("switched off in the config", [])
    const others = channels.all().filter(({ name }) => name !== CHANNEL)
    if (
      !bot.settings().token &&
      (yield* Effect.exists(others, (it) => Effect.map(it.operatorPlace, Boolean)))
    )
      return report("not set up; to add it, run: c3 setup", [])
    if (Either.isLeft(connection)) return report("not set up", [connection.left])
    const name = poller.botName()
    const at = polls.lastPollAt()
    const now = yield* Clock.currentTimeMillis
    const lastPoll = at === undefined ? "first poll under way" : `last good poll ${age(now - at)} ago`
    return report(name ? `@${name}, ${lastPoll}` : "not signed in", [
      ...(yield* polls.problems),
      ...pairingProblems(bot.settings()),
    ])
  })
})

/** A finger's double tap, plus the time that its second half takes to get here. */
export const DOUBLE_TAP_MS = 800

export const makeChannel = Effect.gen(function* () {
  const { settings } = yield* Bot
  const chats = yield* Chats
  const scheduler = yield* Scheduler
  const channel: Channel<Part> = {
    name: CHANNEL,
    heldUpstream: HELD_AT_TELEGRAM,
    doubleTapMs: DOUBLE_TAP_MS,
    explainUnreachable: (reason) => UNREACHABLE[reason],
    // A topic that the config lists would come back at the next start, as a live one.
    isDeleted: ({ unreachable, chat, thread }) =>
      unreachable === "deleted" &&
      !settings().topics.some((it) => chats.current(it.chat) === chat && it.thread === thread),
    render,
    delay: scheduler.delay,
    ...(yield* makeSending),
    download: yield* makeDownload,
    progress: yield* makeProgress,
    ...(yield* Signals),
    ...(yield* makeTopics),
    link: linkTo,
    groups: Effect.sync(() => chats.groups().map(({ name, chat, isDefault }) => ({ name, chat, isDefault }))),
    operatorPlace: Effect.sync(() => {
      const [operator] = settings().operators
      return operator === undefined ? undefined : chats.place(operator)
    }),
    health: yield* makeHealth,
  }
  return channel
})
