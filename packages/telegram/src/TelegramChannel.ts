// Puts the channel together from its parts, and reports its health.
import { Channels } from "@c3/core/outbound/Channels"
import type { Channel, ChannelHealth } from "@c3/core/ports/Channel"
import { Store } from "@c3/core/store/Store"
import { age } from "@c3/util/Text"
import { Clock, Effect, Either } from "effect"
import { Bot } from "./Bot.ts"
import { Chats } from "./Chats.ts"
import { UNREACHABLE } from "./Failures.ts"
import { download } from "./inbound/Download.ts"
import { PollingHealth } from "./inbound/PollingHealth.ts"
import { ChatApi } from "./outbound/ChatApi.ts"
import { Indicators } from "./outbound/Indicators.ts"
import { makeSending } from "./outbound/Sending.ts"
import { linkTo, makeTopics } from "./outbound/Topics.ts"
import type { Part } from "./render/Part.ts"
import { render } from "./render/Render.ts"
import { CHANNEL } from "./Settings.ts"

/** A double tap, plus the time that its second half takes to arrive. */
const DOUBLE_TAP_MS = 800

/** A broker that could not open its database needs a restart. One whose disk filled later does not. */
const heldNotice = (inMemory: boolean): string =>
  "⚠️ Held at Telegram — local queue unavailable.\n" +
  (inMemory
    ? "C3's durable queue is DISABLED for this run — inbound is held at Telegram and replayed when the broker restarts " +
      "with a working queue; anything delivered live in the meantime will arrive again."
    : "C3 cannot write to its disk. Your messages wait at Telegram for up to 24 hours, and arrive once it can.") +
  "\n\n\nSend /status to check."

export const registerChannel = Effect.gen(function* () {
  const bot = yield* Bot
  const channels = yield* Channels
  const chats = yield* Chats
  const polling = yield* PollingHealth

  const health = Effect.gen(function* (): Effect.fn.Return<ChannelHealth> {
    const report = (summary: string, ...problems: Array<string>) => ({ channel: CHANNEL, summary, problems })
    const { enabled, token, operators, groups } = bot.settings()
    if (!enabled) return report("switched off in the config")
    const others = channels.all().filter(({ name }) => name !== CHANNEL)
    if (!token && (yield* Effect.exists(others, (it) => Effect.map(it.operatorPlace, Boolean))))
      return report("not set up; to add it, run: c3 setup")
    const connection = bot.connection()
    if (Either.isLeft(connection)) return report("not set up", connection.left)
    const { botName, lastPollAt: at } = polling.state()
    const now = yield* Clock.currentTimeMillis
    const lastPoll = at === undefined ? "first poll under way" : `last good poll ${age(now - at)} ago`
    const found = report(
      botName ? `@${botName}, ${lastPoll}` : "not signed in",
      ...(yield* polling.problems),
      ...(operators.length ? [] : ["No operator is paired, so every message is ignored. Run: c3 pair dm"]),
      ...groups.flatMap(({ name, paired }) =>
        paired ? [] : `The group "${name}" is not in allowlist.groups, so it is ignored. Run: c3 pair group`,
      ),
    )
    return { ...found, codes: polling.codes(now) }
  })

  const channel: Channel<Part> = {
    name: CHANNEL,
    heldUpstream: heldNotice((yield* Store).inMemory),
    doubleTapMs: DOUBLE_TAP_MS,
    explainUnreachable: (reason) => UNREACHABLE[reason],
    // A topic that the config lists would be added again at the next start.
    isDeleted: ({ unreachable, chat, thread }) =>
      unreachable === "deleted" &&
      !bot.settings().topics.some((it) => chats.current(it.chat) === chat && it.thread === thread),
    render,
    delay: (yield* ChatApi).delay,
    download: download(bot.call),
    ...(yield* makeSending),
    ...(yield* Indicators),
    ...(yield* makeTopics),
    link: linkTo,
    groups: Effect.sync(chats.topicChats),
    operatorPlace: Effect.sync(() => {
      const [operator] = bot.settings().operators
      return operator === undefined ? undefined : chats.place(operator)
    }),
    health,
  }
  yield* channels.register(channel)
})
