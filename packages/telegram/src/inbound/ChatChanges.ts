// Keeps the routes in step with what happens to paired chats and their topics. Each step is safe to repeat.
import { bold } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { Routes } from "@c3/core/routes/Routes"
import { Effect } from "effect"
import { Chats } from "../Chats.ts"
import { UNREACHABLE } from "../Failures.ts"
import { UNNAMED } from "../outbound/TopicNames.ts"
import { isServiceNotice, threadOf } from "./MessageText.ts"
import type { Membership, Message } from "./Updates.ts"

const NO_ACCESS = ["removed", "blocked", "muted", "unknownChat"] as const

export const makeChatChanges = Effect.gen(function* () {
  const chats = yield* Chats
  const routes = yield* Routes

  const followRoute = (route: Route, message: Message, name: string | undefined): Effect.Effect<void> => {
    // A creation notice in a reply keeps the topic's first name, so it is used only for an unnamed topic.
    const isRenamed =
      route.kind === "topic" &&
      name &&
      name !== route.name &&
      (message.forum_topic_edited || route.name === chats.place(route.chat, route.thread).name)
    const renaming = isRenamed
      ? Effect.zipRight(routes.rename(route.id, name), routes.setSetting(route.id, UNNAMED, false))
      : Effect.void

    // An admin bot may still post in a closed topic, so only a refused send marks it as closed.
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

    const { forum_topic_created: created, forum_topic_edited: edited, reply_to_message: target } = message
    const name = created?.name ?? edited?.name ?? target?.forum_topic_created?.name
    const place = chats.place(chat, threadOf(message), name)
    const route = routes.find(place)
    if (route) return followRoute(route, message, name)
    if (name === undefined) return Effect.void
    return Effect.flatMap(routes.ensure(place), (added) =>
      created?.is_name_implicit
        ? routes.setSetting(added.id, UNNAMED, true)
        : followRoute(added, message, name),
    )
  }

  /** Telegram sends no notice when Topics are switched on. */
  const followMessage = (message: Message): Effect.Effect<void> => {
    const { id, is_forum } = message.chat
    if (id > 0 && message.is_topic_message && !chats.hasPrivateTopics() && chats.isPaired(id))
      return Effect.zipRight(chats.setPrivateTopics(true), followPlace(message))
    return is_forum && routes.all().some(({ unreachable }) => unreachable === "topicsOff")
      ? Effect.zipRight(chats.markReachable(id, ["topicsOff"]), followPlace(message))
      : followPlace(message)
  }

  const followMembership = Effect.fnUntraced(function* ({ chat, new_chat_member: bot }: Membership) {
    if (!chats.isPaired(chat.id)) return
    const isOut = bot.status === "left" || bot.status === "kicked" || bot.is_member === false
    if (!isOut && bot.can_send_messages !== false) return yield* chats.markReachable(chat.id, NO_ACCESS)
    // Leaving a group that has just become a supergroup needs no warning.
    const group = chats.current(chat.id) === chat.id ? chats.group(chat.id) : undefined
    if (!group) return
    const reason = UNREACHABLE[isOut ? "removed" : "muted"]
    yield* Effect.logWarning(`Cannot work in the group ${group.name}. ${reason}`)
    yield* chats.warnOperator("⚠️ c3 cannot work in ", bold(group.name), `. ${reason}`)
  })

  return { followMessage, followMembership }
})
