import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, say } from "@c3/core/ports/Content"
import { NO_THREAD, type Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Effect } from "effect"
import { Chats } from "../Chats.ts"
import { UNREACHABLE } from "../Failures.ts"
import { isServiceNotice } from "./MessageText.ts"
import { CHANNEL } from "../Settings.ts"
import type { Membership, Message } from "./Updates.ts"

/** A reply outside any topic can carry a thread id too, which is then no topic's. */
export const threadOf = (message: Pick<Message, "is_topic_message" | "message_thread_id">): number =>
  (message.is_topic_message && message.message_thread_id) || NO_THREAD

const SHUT_OUT = ["removed", "blocked", "muted", "unknownChat"] as const

/** Keeps the routes in step with what happens to paired chats and their topics. Each step can be repeated. */
export const makeNotices = Effect.gen(function* () {
  const channels = yield* Channels
  const chats = yield* Chats
  const outbox = yield* Outbox
  const routes = yield* Routes

  const followRoute = (route: Route, message: Message, name: string | undefined): Effect.Effect<void> => {
    // A creation notice in a reply keeps the topic's first name, so it only names one that has none.
    const isRenamed =
      route.kind === "topic" &&
      name &&
      name !== route.name &&
      (message.forum_topic_edited || route.name === chats.place(route.chat, route.thread).name)
    const renaming = isRenamed ? routes.rename(route.id, name) : Effect.void

    // Closing marks nothing, as an admin bot may still be let in: the first refused send decides.
    // Admins can write in a closed topic too, so only the notice proves that it is open again.
    const isProof = route.unreachable !== "closed" && !isServiceNotice(message)
    return route.unreachable !== null && (isProof || "forum_topic_reopened" in message)
      ? Effect.zipRight(renaming, routes.setUnreachable(route.id, null))
      : renaming
  }

  const followPlace = (message: Message): Effect.Effect<void> => {
    const chat = message.chat.id
    if (message.migrate_to_chat_id) return chats.upgrade(chat, message.migrate_to_chat_id)
    if (message.migrate_from_chat_id) return chats.upgrade(message.migrate_from_chat_id, chat)
    if (!chats.isPaired(chat)) return Effect.void

    const newName = message.forum_topic_created?.name ?? message.forum_topic_edited?.name
    const name = newName ?? message.reply_to_message?.forum_topic_created?.name
    const place = chats.place(chat, threadOf(message), name)
    const route = routes.find(place)
    if (route) return followRoute(route, message, name)
    return name === undefined
      ? Effect.void
      : Effect.flatMap(routes.ensure(place), (added) => followRoute(added, message, name))
  }

  /** Telegram sends no notice when Topics are switched on again. */
  const followMessage = (message: Message): Effect.Effect<void> =>
    message.chat.is_forum && routes.all().some(({ unreachable }) => unreachable === "topicsOff")
      ? Effect.zipRight(chats.mend(message.chat.id, ["topicsOff"]), followPlace(message))
      : followPlace(message)

  const followMembership = Effect.fnUntraced(function* ({ chat, new_chat_member: bot }: Membership) {
    if (!chats.isPaired(chat.id)) return
    const isOut = bot.status === "left" || bot.status === "kicked" || bot.is_member === false
    if (!isOut && bot.can_send_messages !== false) return yield* chats.mend(chat.id, SHUT_OUT)
    // A group that has just become a supergroup is left behind, and that is no trouble.
    const group = chats.current(chat.id) === chat.id ? chats.group(chat.id) : undefined
    if (!group) return
    const reason = UNREACHABLE[isOut ? "removed" : "muted"]
    yield* Effect.logWarning(`Cannot work in the group ${group.name}. ${reason}`)
    const route = yield* channels.operatorRoute(CHANNEL)
    const content = say("⚠️ c3 cannot work in ", bold(group.name), `. ${reason}`)
    if (route) yield* outbox.post(route.id, content, { priority: "notice", alert: true })
  })

  return { followMessage, followMembership }
})
