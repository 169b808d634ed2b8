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

/** The paired chats, kept in step with the config and with the routes. */
export class Chats extends Context.Tag("c3/telegram/Chats")<
  Chats,
  {
    /** The chat's id today: a group gets a new one when it becomes a supergroup. */
    readonly current: (chat: number) => number
    readonly groups: () => ReadonlyArray<Group>
    readonly group: (chat: number) => Group | undefined
    readonly isPaired: (chat: number) => boolean
    /** `name` is a topic's, where it is known. */
    readonly place: (chat: number, thread?: number, name?: string) => Place
    /** Follows a paired group to its supergroup. It can be repeated. */
    readonly upgrade: (from: number, to: number) => Effect.Effect<void>
    /** Marks the chat's routes that are unreachable for one of these reasons as working. */
    readonly mend: (chat: number, reasons: ReadonlyArray<Unreachable>) => Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.effect(
    Chats,
    Effect.gen(function* () {
      const { settings } = yield* Bot
      const config = yield* Config
      const routes = yield* Routes
      const store = yield* Store
      // The store is what counts, so that an upgrade holds even if the config file cannot be rewritten.
      const upgrades = Schema.decodeSync(Upgrades)((yield* store.get(UPGRADES_KEY)) ?? "[]")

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

      const place = (id: number, thread = NO_THREAD, name = `topic-${thread}`): Place => {
        const chat = current(id)
        if (thread !== NO_THREAD && !(chat < 0 && thread === GENERAL))
          return { channel: CHANNEL, chat, thread, kind: "topic", name }
        const whole = { channel: CHANNEL, chat, thread: NO_THREAD }
        if (chat < 0) return { ...whole, kind: "group", name: group(chat)?.name ?? `group${chat}` }
        return { ...whole, kind: "dm", name: chat === settings().operators[0] ? "dm" : `dm-${chat}` }
      }

      const mend = Effect.fnUntraced(function* (chat: number, reasons: ReadonlyArray<Unreachable>) {
        for (const route of routes.all())
          if (
            route.channel === CHANNEL &&
            route.chat === chat &&
            route.unreachable &&
            reasons.includes(route.unreachable)
          )
            yield* routes.setUnreachable(route.id, null)
      })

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
        yield* mend(to, ["removed"])
        yield* config
          .update((file) => replaceChat(file, from, to))
          .pipe(Effect.catchAll(({ message }) => Effect.logWarning(message)))
      })

      const register = Effect.gen(function* () {
        const { operators, topics } = settings()
        const chats = [...operators, ...groups().map(({ chat }) => chat)]
        for (const chat of chats) {
          const whole = place(chat)
          const route = yield* routes.ensure(whole)
          if (route.name !== whole.name) yield* routes.rename(route.id, whole.name)
          yield* mend(chat, ["unpaired", "unknownChat"])
        }
        // A former first operator's chat must not answer to "dm" any more.
        for (const route of routes.all())
          if (route.channel === CHANNEL && route.kind === "dm" && route.name !== place(route.chat).name)
            yield* routes.rename(route.id, place(route.chat).name)
        for (const { chat, thread, name } of topics) yield* routes.ensure(place(chat, thread, name))
      })
      yield* register
      yield* (yield* Hooks).on("configChanged", () => register)

      return Chats.of({ current, groups, group, isPaired, place, upgrade, mend })
    }),
  )
}
