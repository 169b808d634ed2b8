import type { Arrival } from "@c3/core/ports/Channel"
import type { PollResult, Sender } from "@c3/core/ports/Message"
import { type Tables } from "@c3/core/ports/Tables"
import { Store } from "@c3/core/store/Store"
import { Effect } from "effect"
import type { CallFailed } from "../BotClient.ts"
import { Chats } from "../Chats.ts"
import { CHANNEL } from "../Settings.ts"
import type { Poll } from "../inbound/Updates.ts"

const KEEP_POLLS = 1000
const VOTERS: Sender = { id: 0, name: "poll", role: "voters" }

export const pollTables: Tables = {
  owner: "telegram",
  steps: [
    [
      `create table telegram_polls (
        id text not null unique, chat integer not null, message_id integer not null,
        result text not null, stopping integer not null default 0
      ) strict`,
    ],
  ],
  restore: ({ carryRows }) => carryRows("telegram_polls"),
}

const resultOf = (poll: Poll): PollResult => ({
  kind: "poll",
  pollId: poll.id,
  question: poll.question,
  voters: poll.total_voter_count,
  closed: poll.is_closed,
  options: poll.options.map(({ text, voter_count }) => ({ text, votes: voter_count })),
})

/** The bot's own polls. News of one names neither its chat nor its message, and no call reads its count. */
export const makePolls = Effect.gen(function* () {
  const { sql } = yield* Store
  const chats = yield* Chats

  const remember = (chat: number, messageId: number, poll: Poll): Effect.Effect<unknown> =>
    Effect.zipRight(
      sql`insert or replace into telegram_polls values (${poll.id}, ${chat}, ${messageId}, ${JSON.stringify(resultOf(poll))}, 0)`,
      sql`delete from telegram_polls where rowid <= (select max(rowid) from telegram_polls) - ${KEEP_POLLS}`,
    )

  /** A count that was on its way when the poll closed must not replace the final one. */
  const update = (poll: Poll) =>
    sql<{ chat: number; message_id: number; stopping: number }>`
      update telegram_polls set result = iif(result ->> 'closed', result, ${JSON.stringify(resultOf(poll))})
      where id = ${poll.id} returning chat, message_id, stopping`

  const admit = Effect.fnUntraced(function* (poll: Poll): Effect.fn.Return<Arrival | undefined> {
    const [row] = yield* update(poll)
    // Whoever stops a poll reads its result then, and needs no turn about it.
    if (!row || (row.stopping && poll.is_closed) || !chats.isPaired(row.chat)) return undefined
    const { chat, message_id: messageId } = row
    return { kind: "event", channel: CHANNEL, chat, messageId, sender: VOTERS, event: resultOf(poll) }
  })

  const stop = (
    chat: number,
    messageId: number,
    call: Effect.Effect<Poll, CallFailed>,
  ): Effect.Effect<void, CallFailed> =>
    sql`update telegram_polls set stopping = 1 where chat = ${chat} and message_id = ${messageId}`.pipe(
      Effect.zipRight(call),
      Effect.flatMap(update),
      Effect.asVoid,
      Effect.catchIf(
        ({ description }) => description.includes("already been closed"),
        () => Effect.void,
      ),
    )

  const result = (chat: number, messageId: number): Effect.Effect<PollResult | undefined> =>
    Effect.map(
      sql<{ result: string }>`
        select result from telegram_polls where chat = ${chat} and message_id = ${messageId} order by rowid desc`,
      ([row]) => row && (JSON.parse(row.result) as PollResult),
    )

  return { remember, admit, stop, result }
})
