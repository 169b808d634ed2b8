/** Notices a message that Telegram took for a topic and then put in the main chat, with no error. */
import type { SendFailed } from "@c3/core/ports/Channel"
import { type Address, NO_THREAD } from "@c3/core/ports/Route"
import { Effect } from "effect"
import type { Message } from "grammy/types"
import { unreachable } from "./Failures.ts"
import { Scheduler } from "./outbound/ChatApi.ts"

/** Fails as `unreachable`, after taking the message back, so that the outbox sends it to the operator instead. */
export const makeLandingCheck = Effect.map(
  Scheduler,
  (scheduler) =>
    ({ thread }: Address, sent: Message): Effect.Effect<void, SendFailed> => {
      const { chat, message_id } = sent
      // In a group, a reply has a thread id even when there are no topics.
      const isInTopic = sent.message_thread_id === thread && (chat.id > 0 || sent.is_topic_message)
      if (thread === NO_THREAD || isInTopic) return Effect.void
      const reason = chat.id < 0 && !chat.is_forum ? "topicsOff" : "deleted"
      return scheduler
        .call(chat.id)((api, signal) => api.deleteMessage({ chat_id: chat.id, message_id }, signal))
        .pipe(Effect.ignore, Effect.zipRight(unreachable(reason)))
    },
)
