// Explains failed Bot API calls. Telegram has few error codes, so its descriptions must be matched.
import { SendFailed } from "@c3/core/ports/Channel"
import type { Unreachable } from "@c3/core/ports/Route"
import { age } from "@c3/util/Text"
import type { CallFailed } from "./BotClient.ts"

/** Why a route takes no messages. Each names the cause and the fix. */
export const UNREACHABLE: Readonly<Record<Unreachable, string>> = {
  deleted: "The topic was deleted in Telegram. Attach the session to another topic, or create a new one.",
  closed: "The topic is closed in Telegram. Reopen it, or attach the session to another topic.",
  topicsOff:
    "Topics are switched off. Turn them on in the group's settings (Edit), or for a private chat in BotFather, and write there. Or attach the session to the chat itself.",
  removed: "The bot is no longer in the group. Add it again, as an admin with Manage Topics.",
  muted: "The bot may not post in the group. Make it an admin, with Manage Topics.",
  blocked: "The bot is blocked, or was never started, in this private chat. Open the chat and press Start.",
  unknownChat: "Telegram knows no such chat for this bot. Pair it again with: c3 pair",
  unpaired: "The chat is not in the allowlist. Pair it with: c3 pair",
  refused: "Telegram keeps the bot out. Check its rights in that chat.",
}

export const unreachable = (reason: Unreachable, message = UNREACHABLE[reason]): SendFailed =>
  new SendFailed({ kind: "unreachable", reason, message })

const TOKEN_REFUSED =
  "Telegram refuses the bot token: it was revoked or is mistyped. " +
  "Get the current one from @BotFather (/mybots, API Token), then run: c3 setup token"

export const WEBHOOK_SET =
  "This bot has a webhook, so Telegram sends its messages there and c3 receives none. " +
  "Give c3 a bot of its own, or remove the webhook with: c3 setup token --delete-webhook"

export const RIVAL_CODE = "telegram/secondPoller"
export const SECOND_POLLER =
  "Another program is polling with this bot token (409 Conflict), and takes some of the messages. " +
  "Stop it (c3 on another machine, or another Telegram bridge or plugin), or give each its own bot."

const CAUSES: ReadonlyArray<readonly [RegExp, Unreachable]> = [
  [/thread not found|TOPIC_DELETED|TOPIC_ID_INVALID/i, "deleted"],
  [/TOPIC_CLOSED/i, "closed"],
  [/kicked|not a member|chat was deleted|chat was deactivated|CHANNEL_PRIVATE/i, "removed"],
  [/blocked by|can't initiate|user is deactivated/i, "blocked"],
  [/rights to send|CHAT_WRITE_FORBIDDEN|CHAT_RESTRICTED|CHAT_SEND_\w+_FORBIDDEN/i, "muted"],
  [/chat not found|PEER_ID_INVALID/i, "unknownChat"],
]

/** What a failed call means for its message, with the cause and the fix. */
export const classify = ({ code, description, retryAfterMs, migratedTo }: CallFailed): SendFailed => {
  const failed = (kind: SendFailed["kind"], message: string): SendFailed => new SendFailed({ kind, message })
  if (code === "lost")
    return failed("unknown", `The connection to Telegram was lost (${description}). Check the network.`)
  if (code === "unconfigured") return failed("later", description)
  if (code === "unsent")
    return failed(
      "later",
      `Cannot reach Telegram (${description}). Check the network, and api_base_url if you set it.`,
    )
  // A malformed token gets 404, as its address then names no method.
  if (code === 401 || code === 404) return failed("later", TOKEN_REFUSED)
  if (retryAfterMs !== undefined)
    return failed("later", `Telegram's rate limit was reached. Try again in ${age(retryAfterMs)}.`)
  if (code >= 500) return failed("later", `Telegram is failing (${description}). This passes by itself.`)
  if (migratedTo !== undefined) return failed("later", "The group has become a supergroup. Try again.")
  const cause = CAUSES.find(([pattern]) => pattern.test(description))?.[1]
  if (cause) return unreachable(cause)
  return code === 403
    ? unreachable("refused", `Telegram keeps the bot out (${description}). Check its rights in that chat.`)
    : failed("rejected", `Telegram refused it (${description}).`)
}
