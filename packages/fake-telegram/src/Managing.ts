import { badRequest } from "./ApiError.ts"
import type { Method, Params } from "./Call.ts"
import type { Chat, Thread } from "./Chat.ts"
import { HOUR } from "./Clock.ts"
import type { Cloud } from "./Cloud.ts"
import { identify, MEGABYTE } from "./Files.ts"
import { longerThan } from "./Formatting.ts"

const menuKey = ({ scope = { type: "default" } }: Params): string =>
  "chat_id" in scope ? `${scope.type} ${scope.chat_id}` : scope.type

const topicName = ({ name = "" }: Params): string => {
  if (!name.trim()) throw badRequest("name must be non-empty")
  return Array.from(name.trim()).slice(0, 128).join("")
}

/** The methods about the bot itself, its updates, its chats and their topics. */
export const managingMethods = (cloud: Cloud): Record<string, Method> => {
  const forumFor = (params: Params): Chat => {
    const chat = cloud.chatFor(params)
    if (!(chat.isPrivate ? cloud.settings.privateTopics : chat.wire.is_forum))
      throw badRequest("the chat is not a forum")
    return chat
  }
  const topicFor = (params: Params): [Chat, Thread] => {
    const chat = forumFor(params)
    const topic = chat.topics.get(params.message_thread_id ?? 0)
    if (!topic) throw badRequest("TOPIC_ID_INVALID")
    return [chat, topic]
  }
  const managedTopicFor = (params: Params, verb: string): [Chat, Thread] => {
    const [chat, topic] = topicFor(params)
    if (!chat.botMay("can_manage_topics") && !chat.byId.get(topic.id ?? 0)?.fromBot)
      throw badRequest(`not enough rights to ${verb} the topic`)
    return [chat, topic]
  }
  const setClosed =
    (closed: boolean): Method =>
    ({ params }) => {
      const [chat, topic] = managedTopicFor(params, "close or open")
      if (chat.isPrivate) throw badRequest("the chat is not a supergroup forum")
      if (topic.closed === closed) throw badRequest("TOPIC_NOT_MODIFIED")
      cloud.setTopicClosed(chat, topic, cloud.bot, closed)
      return true
    }
  const setWebhook = (url: string, params: Params): true => {
    cloud.updates.setWebhook(url)
    if (params.drop_pending_updates) cloud.updates.dropPending()
    return true
  }

  return {
    getMe: () => ({
      ...cloud.bot,
      can_join_groups: true,
      can_read_all_group_messages: !cloud.settings.privacyMode,
      supports_inline_queries: false,
      has_topics_enabled: cloud.settings.privateTopics,
    }),
    getUpdates: ({ params }, hungUp) => cloud.updates.poll(params, hungUp),
    setWebhook: ({ params }) => setWebhook(params.url ?? "", params),
    deleteWebhook: ({ params }) => setWebhook("", params),
    getWebhookInfo: () => ({
      url: cloud.updates.webhook,
      has_custom_certificate: false,
      pending_update_count: cloud.updates.pending,
      ...(cloud.updates.allowed.length > 0 && { allowed_updates: cloud.updates.allowed }),
    }),

    setMyCommands: ({ params }) => {
      const { commands = [] } = params
      if (commands.length > 100) throw badRequest("BOT_COMMANDS_TOO_MUCH")
      for (const { command, description } of commands) {
        if (!/^[a-z0-9_]{1,32}$/.test(command)) throw badRequest("BOT_COMMAND_INVALID")
        if (!description || longerThan(256, description)) throw badRequest("BOT_COMMAND_DESCRIPTION_INVALID")
      }
      cloud.menus.set(menuKey(params), commands)
      return true
    },
    getMyCommands: ({ params }) => cloud.menus.get(menuKey(params)) ?? [],
    deleteMyCommands: ({ params }) => {
      cloud.menus.delete(menuKey(params))
      return true
    },

    getChat: ({ params }) => {
      const { wire, allowedReactions } = cloud.chatFor(params)
      return { ...wire, available_reactions: allowedReactions?.map((emoji) => ({ type: "emoji", emoji })) }
    },
    getChatMember: ({ params }) => {
      const chat = cloud.chatFor(params)
      if (params.user_id === cloud.bot.id) return cloud.botMember(chat.bot)
      const user = chat.members.get(Number(params.user_id))
      if (!user) throw badRequest("member not found")
      return { user, status: user === chat.owner && !chat.isPrivate ? "creator" : "member" }
    },

    getFile: ({ params }) => {
      const file = cloud.files.byId.get(params.file_id ?? "")
      if (!file) throw badRequest("invalid file_id")
      if (file.size > 20 * MEGABYTE) throw badRequest("file is too big")
      const extension = file.kind === "voice" ? ".oga" : (/\.\w+$/.exec(file.name)?.[0] ?? "")
      const file_path = `${file.kind}/${file.id}${extension}`
      cloud.files.links.set(file_path, { file, expires: cloud.clock.now() + HOUR })
      return { ...identify(file), file_path }
    },

    createForumTopic: ({ params }) => {
      const chat = forumFor(params)
      if (!chat.botMay("can_manage_topics")) throw badRequest("not enough rights to create a topic")
      const { id, name } = cloud.createTopic(chat, cloud.bot, topicName(params))
      return { message_thread_id: id, name, icon_color: 7_322_096 }
    },
    editForumTopic: ({ params }) => {
      const [chat, topic] = managedTopicFor(params, "edit")
      const name = params.name ? topicName(params) : topic.name
      if (name === topic.name && params.icon_custom_emoji_id === undefined)
        throw badRequest("TOPIC_NOT_MODIFIED")
      cloud.renameTopic(chat, topic, cloud.bot, name)
      return true
    },
    closeForumTopic: setClosed(true),
    reopenForumTopic: setClosed(false),
    deleteForumTopic: ({ params }) => {
      const [chat, topic] = topicFor(params)
      if (!chat.botMay("can_delete_messages")) throw badRequest("not enough rights to delete the topic")
      chat.removeTopic(topic)
      return true
    },
  }
}
