// When a message that only shows how work stands, such as a todo list or the board, may use a chat's rate limit.
import { Effect } from "effect"
import type { Channel } from "../ports/Channel.ts"

/** A busy chat never has room for progress, and that is where such a message is needed most. */
const OVERDUE_MS = 60_000
/** So one that has waited that long goes as a notice does, once there is room for this many. */
const ROOM = 5

/** Milliseconds until a call that has waited for `waitedMs` may go as a notice. */
export const untilOverdue = (
  channel: Channel,
  chat: number,
  call: "send" | "edit",
  waitedMs: number,
): Effect.Effect<number> =>
  Effect.map(channel.delay(chat, call, "notice", ROOM), (wait) => Math.max(wait, OVERDUE_MS - waitedMs))
