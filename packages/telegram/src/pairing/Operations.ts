// What `c3 pair` and `c3 setup` ask of the broker.
import { operation } from "@c3/core/runtime/Operation"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Effect, Either } from "effect"
import { Bot } from "../Bot.ts"
import type { CallFailed } from "../BotClient.ts"
import { Chats } from "../Chats.ts"
import { classify } from "../Failures.ts"
import { ChatApi, onceAfterUpgrade } from "../outbound/ChatApi.ts"
import { AwaitPairing, CheckGroup, CheckPrivateTopics, OpenPairing } from "./Endpoints.ts"
import { greet } from "./Greeting.ts"
import { Pairing } from "./Pairing.ts"

const getMe = Effect.flatMap(Bot, ({ call }) => call((api, signal) => api.getMe(signal)))
const explain = (failure: CallFailed): Refusal => refuse(classify(failure).message)

const inspect = Effect.fnUntraced(function* (id: number) {
  const chat = (yield* Chats).current(id)
  const call = (yield* ChatApi).call(chat)
  const member = yield* call("getChatMember", { user_id: (yield* getMe).id })
  const { is_forum } = yield* call("getChat", {})
  const isAdmin = member.status === "administrator"
  return { chat, isAdmin, hasTopics: !!is_forum, managesTopics: isAdmin && !!member.can_manage_topics }
})

export const pairingOperations = [
  operation({
    ...OpenPairing,
    run: Effect.fnUntraced(function* ({ kind, groupName }: typeof OpenPairing.input.Type) {
      const bot = yield* Bot
      yield* Either.mapLeft(bot.connection(), refuse)
      if (kind === "group" && bot.settings().operators.length === 0)
        return yield* refuse("Only an operator can pair a group. Pair yourself first with: c3 pair dm")
      const { username } = yield* Effect.mapError(getMe, explain)
      const { code, expiresAt } = yield* (yield* Pairing).open(kind, groupName)
      const query = kind === "dm" ? `start=${code}` : `startgroup=${code}&admin=manage_topics+pin_messages`
      const link = `https://t.me/${username}?${query}`
      return { code: `${code.slice(0, 4)}-${code.slice(4)}`, link, bot: username, expiresAt }
    }),
  }),
  operation({ ...AwaitPairing, run: ({ kind }) => Effect.flatMap(Pairing, ({ wait }) => wait(kind)) }),
  operation({
    ...CheckGroup,
    run: Effect.fnUntraced(function* ({ chat }: typeof CheckGroup.input.Type) {
      const chats = yield* Chats
      const group = chat === undefined ? chats.groups().find((it) => it.isDefault) : chats.group(chat)
      if (!group) return yield* refuse("No such group is paired. Pair one with: c3 pair group")
      const found = yield* inspect(group.chat).pipe(Effect.retry(onceAfterUpgrade), Effect.mapError(explain))
      return { ...found, name: group.name }
    }),
  }),
  operation({
    ...CheckPrivateTopics,
    run: Effect.fnUntraced(function* () {
      const me = yield* Effect.mapError(getMe, explain)
      const areOn = me.has_topics_enabled === true
      yield* (yield* Chats).setPrivateTopics(areOn)
      return { areOn, usersCreateThem: me.allows_users_to_create_topics === true }
    }),
  }),
  greet,
]
