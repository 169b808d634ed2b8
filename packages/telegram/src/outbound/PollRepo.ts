// The bot's own polls. An update about one names neither its chat nor its message, and no call reads its count.
import { PollResult } from "@c3/core/ports/Message"
import type { Address } from "@c3/core/ports/Route"
import type { Tables } from "@c3/core/ports/Tables"
import { BooleanColumn, JsonColumn, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { Context, Effect, Layer, Schema } from "effect"
import type { Poll } from "../inbound/Updates.ts"

const KEEP_POLLS = 1000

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

export const resultOf = (poll: Poll): PollResult => ({
  kind: "poll",
  pollId: poll.id,
  question: poll.question,
  voters: poll.total_voter_count,
  closed: poll.is_closed,
  options: poll.options.map(({ text, voter_count }) => ({ text, votes: voter_count })),
})

const Post = Schema.Struct({ chat: Schema.Number, id: Schema.Number, stopping: BooleanColumn })
const posts = rowsOf("telegram_polls", Post)
const results = rowsOf("telegram_polls", Schema.Struct({ result: JsonColumn(PollResult) }))

const make = Effect.map(Store, ({ sql }) => ({
  add: (chat: number, messageId: number, poll: Poll) =>
    Effect.zipRight(
      sql`insert or replace into telegram_polls (id, chat, message_id, result)
        values (${poll.id}, ${chat}, ${messageId}, ${JSON.stringify(resultOf(poll))})`,
      sql`delete from telegram_polls where rowid <= (select max(rowid) from telegram_polls) - ${KEEP_POLLS}`,
    ),
  /** Returns the poll's message. A count that was in flight when the poll closed does not replace the final one. */
  update: (poll: Poll) =>
    posts.first(sql`
      update telegram_polls set result = iif(result ->> 'closed', result, ${JSON.stringify(resultOf(poll))})
      where id = ${poll.id} returning chat, message_id as id, stopping`),
  markStopping: (chat: number, messageId: number) =>
    sql`update telegram_polls set stopping = 1 where chat = ${chat} and message_id = ${messageId}`,
  result: ({ chat }: Address, id: number) =>
    results
      .first(
        sql`select result from telegram_polls where chat = ${chat} and message_id = ${id} order by rowid desc`,
      )
      .pipe(Effect.map((row) => row?.result)),
}))

export class PollRepo extends Context.Tag("c3/telegram/PollRepo")<
  PollRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(PollRepo, make)
}
