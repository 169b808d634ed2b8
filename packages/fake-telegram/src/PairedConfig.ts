import type { Room } from "./Places.ts"
import type { StandIn } from "./StandIn.ts"

interface Open {
  [key: string]: unknown
}

export interface PairedConfig extends Open {
  channels: Open & { telegram: Open & { bot_token: string; groups: Record<string, Open> } }
  allowlist: { users: Array<number>; groups: Array<number> }
}

/** The `mappings.json` of someone who has paired this forum, which they created, and their DM. */
export const pairedConfig = (telegram: StandIn, forum: Room): PairedConfig => {
  const operator = forum.chat.owner.id
  const chat_id = forum.chatId
  return {
    schema_version: 1,
    channels: {
      telegram: {
        bot_token: telegram.token,
        api_base_url: telegram.url,
        dm_chat_id: operator,
        master_user_id: operator,
        default_group: "home",
        groups: { home: { chat_id, title: forum.name } },
        topics: forum.topics.map(({ topicId, name }) => ({
          chat_id,
          topic_id: topicId,
          name,
          group: "home",
        })),
      },
    },
    allowlist: { users: [operator], groups: [chat_id] },
  }
}
