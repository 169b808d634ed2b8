import { Endpoints } from "@c3/core/runtime/Endpoints"
import { refuse } from "@c3/util/Refusal"
import { Effect, Either, Schedule } from "effect"
import { Bot } from "../Bot.ts"
import { Chats } from "../Chats.ts"
import { classify } from "../Failures.ts"
import { Pairing } from "./Pairing.ts"
import { AwaitPairing, CheckGroup, OpenPairing } from "../PairingApi.ts"
import { pairingLink, showCode } from "./Code.ts"
import { PollHealth } from "../inbound/PollingHealth.ts"
import { Scheduler } from "../outbound/ChatApi.ts"

/** While a person waits to pair, they must hear at once if their code cannot arrive. */
const pollingWatch = Schedule.spaced("1 second")

export const servePairing = Effect.gen(function* () {
  const bot = yield* Bot
  const chats = yield* Chats
  const endpoints = yield* Endpoints
  const pairing = yield* Pairing
  const polls = yield* PollHealth
  const scheduler = yield* Scheduler
  const getMe = bot.call((api, signal) => api.getMe(signal))
  let lastTold: string | undefined

  yield* endpoints.serve(
    OpenPairing,
    Effect.fnUntraced(function* ({ kind, groupName }) {
      yield* Either.mapLeft(bot.connection(), refuse)
      if (kind === "group" && bot.settings().operators.length === 0)
        return yield* refuse("Only an operator can pair a group. Pair yourself first with: c3 pair dm")
      const { username } = yield* Effect.mapError(getMe, (failure) => refuse(classify(failure).message))
      const { code, expiresAt } = yield* pairing.open(kind, groupName)
      lastTold = undefined
      return { code: showCode(code), link: pairingLink(kind, username, code), bot: username, expiresAt }
    }),
  )

  const newTrouble = polls.problems.pipe(
    Effect.flatMap(([problem]) => Effect.fromNullable(problem === lastTold ? undefined : problem)),
    Effect.retry(pollingWatch),
    Effect.orDie,
    Effect.map((message) => ({ state: "hint" as const, message: (lastTold = message) })),
  )
  yield* endpoints.serve(AwaitPairing, ({ kind }) =>
    Effect.raceFirst(pairing.wait(kind), Effect.delay(newTrouble, "100 millis")),
  )

  const inspect = Effect.fnUntraced(function* (id: number) {
    const chat = chats.current(id)
    const call = scheduler.call(chat)
    const user_id = (yield* getMe).id
    const member = yield* call((api, signal) => api.getChatMember({ chat_id: chat, user_id }, signal))
    const details = yield* call((api, signal) => api.getChat({ chat_id: chat }, signal))
    const isAdmin = member.status === "administrator"
    return {
      chat,
      isAdmin,
      hasTopics: !!details.is_forum,
      managesTopics: isAdmin && !!member.can_manage_topics,
    }
  })

  yield* endpoints.serve(CheckGroup, ({ chat }) => {
    const group = chat === undefined ? chats.groups().find((it) => it.isDefault) : chats.group(chat)
    if (!group) return Effect.fail(refuse("No such group is paired. Pair one with: c3 pair group"))
    return inspect(group.chat).pipe(
      Effect.retry({ times: 1, while: ({ migratedTo }) => migratedTo !== undefined }),
      Effect.mapBoth({
        onFailure: (failure) => refuse(classify(failure).message),
        onSuccess: (found) => ({ ...found, name: group.name }),
      }),
    )
  })
})
