// The paired chats, kept in step with the config and with the routes.
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import type { ChatGroup } from "@c3/core/ports/Channel"
import { type Piece, say } from "@c3/core/ports/Content"
import { NO_THREAD, type Place, type Unreachable } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import type { JsonEdit } from "@c3/util/JsonEdits"
import type { JsonObject } from "@c3/util/JsonFile"
import { valueAt } from "@c3/util/Values"
import { Context, Effect, Either, Layer, Schema } from "effect"
import { Bot } from "./Bot.ts"
import { CHANNEL, type Group, telegramKey, telegramSection } from "./Settings.ts"

/** Telegram's own id for General, which c3 treats as the group itself. */
export const GENERAL = 1

/** A supergroup's chat id without its leading -100. Undefined for any other chat. */
export const supergroupId = (chat: number): number | undefined => (chat < -1e12 ? -1e12 - chat : undefined)

const UPGRADES_KEY = "telegram:upgrades"
const PRIVATE_TOPICS_KEY = "telegram:private-topics"
const Upgrades = Schema.parseJson(Schema.Map({ key: Schema.Int, value: Schema.Int }))

const replaceChat = (file: JsonObject, from: number, to: number): ReadonlyArray<JsonEdit> => {
  const { groups, topics } = Either.getOrThrow(telegramSection(file))
  const allowed = (valueAt(file, ["allowlist", "groups"]) ?? []) as ReadonlyArray<unknown>
  return [
    ...groups
      .filter(({ name, chat }) => chat === from && valueAt(file, telegramKey("groups", name)))
      .map(({ name }) => telegramKey("groups", name, "chat_id")),
    ...topics.flatMap(({ chat }, index) =>
      chat === from ? [[...telegramKey("topics"), index, "chat_id"]] : [],
    ),
    ...allowed.flatMap((chat, index) => (Number(chat) === from ? [["allowlist", "groups", index]] : [])),
  ].map((path) => [path, to])
}

const make = Effect.gen(function* () {
  const { settings } = yield* Bot
  const channels = yield* Channels
  const config = yield* Config
  const outbox = yield* Outbox
  const routes = yield* Routes
  const store = yield* Store
  // Kept in the store, so that an upgrade holds even if the config file cannot be rewritten.
  const upgrades = Schema.decodeSync(Upgrades)((yield* store.get(UPGRADES_KEY)) ?? "[]")

  // Stored, so that it is known before Telegram has answered.
  let hasPrivateTopics = (yield* store.get(PRIVATE_TOPICS_KEY)) === "on"

  /** A group gets a new id when it is upgraded to a supergroup. */
  const current = (chat: number): number => upgrades.get(chat) ?? chat
  const groups = (): ReadonlyArray<Group> =>
    settings()
      .groups.filter(({ paired }) => paired)
      .map((group) => ({ ...group, chat: current(group.chat) }))
  const group = (chat: number): Group | undefined => groups().find((it) => it.chat === current(chat))
  const isPaired = (chat: number): boolean => {
    const { operators, groups: all } = settings()
    return operators.includes(chat) || all.some((it) => it.paired && current(it.chat) === current(chat))
  }

  /** `name` is a topic's, where it is known. */
  const place = (id: number, thread = NO_THREAD, name = `topic-${thread}`): Place => {
    const chat = current(id)
    if (thread !== NO_THREAD && !(chat < 0 && thread === GENERAL))
      return { channel: CHANNEL, chat, thread, kind: "topic", name }
    const whole = { channel: CHANNEL, chat, thread: NO_THREAD }
    if (chat < 0) return { ...whole, kind: "group", name: group(chat)?.name ?? `group${chat}` }
    return { ...whole, kind: "dm", name: chat === settings().operators[0] ? "dm" : `dm-${chat}` }
  }

  const markReachable = Effect.fnUntraced(function* (chat: number, reasons: ReadonlyArray<Unreachable>) {
    for (const { id, unreachable, ...route } of routes.all())
      if (route.channel === CHANNEL && route.chat === chat && unreachable && reasons.includes(unreachable))
        yield* routes.setUnreachable(id, null)
  })

  /** The bot's owner turns topics on or off for all of its private chats, in BotFather. */
  const setPrivateTopics = Effect.fnUntraced(function* (areOn: boolean) {
    if (areOn === hasPrivateTopics) return
    hasPrivateTopics = areOn
    yield* store.set(PRIVATE_TOPICS_KEY, areOn ? "on" : "off")
    if (areOn) for (const chat of settings().operators) yield* markReachable(chat, ["topicsOff"])
  })

  /** Where sessions can be given topics. A paired group stays the default. */
  const topicChats = (): ReadonlyArray<ChatGroup> => {
    const paired = groups().map(({ name, chat, isDefault }) => ({ name, chat, isDefault }))
    const [chat] = settings().operators
    return hasPrivateTopics && chat !== undefined
      ? [...paired, { name: place(chat).name, chat, isDefault: paired.length === 0 }]
      : paired
  }

  /** Moves a paired group's routes and config to its supergroup. Safe to repeat. */
  const upgrade = Effect.fn("Chats.upgrade")(function* (from: number, to: number) {
    if (upgrades.has(from) || !group(from)) return
    yield* store.transaction(
      Effect.all([
        store.set(UPGRADES_KEY, Schema.encodeSync(Upgrades)(new Map(upgrades).set(from, to))),
        store.afterCommit(Effect.sync(() => void upgrades.set(from, to))),
        routes.moveChat(CHANNEL, from, to),
      ]),
    )
    yield* Effect.logInfo(`Telegram group ${from} has become the supergroup ${to}`)
    yield* markReachable(to, ["removed"])
    yield* config
      .update((file) => replaceChat(file, from, to))
      .pipe(Effect.catchAll(({ message }) => Effect.logWarning(message)))
  })

  const register = Effect.gen(function* () {
    const { operators, topics } = settings()
    for (const chat of [...operators, ...groups().map((it) => it.chat)]) {
      const whole = place(chat)
      const route = yield* routes.ensure(whole)
      if (route.name !== whole.name) yield* routes.rename(route.id, whole.name)
      yield* markReachable(chat, ["unpaired", "unknownChat"])
    }
    // A former first operator's chat loses the name "dm".
    for (const route of routes.all())
      if (route.channel === CHANNEL && route.kind === "dm" && route.name !== place(route.chat).name)
        yield* routes.rename(route.id, place(route.chat).name)
    for (const { chat, thread, name } of topics) yield* routes.ensure(place(chat, thread, name))
  })
  yield* register
  yield* (yield* Hooks).on("configChanged", () => register)

  const warnOperator = Effect.fnUntraced(function* (...pieces: ReadonlyArray<Piece>) {
    const route = yield* channels.operatorRoute(CHANNEL)
    if (route) yield* outbox.post(route.id, say(...pieces), { priority: "notice", alert: true })
  })

  return {
    current,
    groups,
    group,
    topicChats,
    isPaired,
    place,
    upgrade,
    markReachable,
    setPrivateTopics,
    hasPrivateTopics: () => hasPrivateTopics,
    warnOperator,
  }
})

export class Chats extends Context.Tag("c3/telegram/Chats")<Chats, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Chats, make)
}
