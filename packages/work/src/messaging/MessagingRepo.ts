// The tables of turns that no person began, and of the messages received from peers.
import type { Tables } from "@c3/core/ports/Tables"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { hasRows, rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { count } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer, Schema } from "effect"
import { limitsSection, OPT_IN } from "./Settings.ts"

const HOUR = Duration.toMillis("1 hour")
export const PAIR_WINDOW = Duration.toMillis("5 minutes")
/** Far longer than a sender retries a message. */
const KEEP_RECEIPTS = Duration.toMillis("7 days")

export const messagingTables: Tables = {
  owner: "messaging",
  steps: [
    [
      "create table unattended_turns (target text not null, source text, at integer not null) strict",
      "create index unattended_turns_by_target on unattended_turns (target, at)",
      "create table peer_receipts (id text primary key, at integer not null) strict",
    ],
  ],
  restore: ({ carryRows, replaceRows, keepOnlyIfOn }) =>
    Effect.all([replaceRows("unattended_turns"), carryRows("peer_receipts"), keepOnlyIfOn(OPT_IN)], {
      discard: true,
    }),
}

const turnRows = rowsOf(
  "unattended_turns",
  Schema.Struct({ source: Schema.NullOr(Schema.String), at: Schema.Number }),
)

const make = Effect.gen(function* () {
  const { sql } = yield* Store
  const config = yield* Config

  yield* (yield* Hooks).on(
    "housekeeping",
    Effect.fnUntraced(function* () {
      const now = yield* Clock.currentTimeMillis
      yield* sql`delete from unattended_turns where at <= ${now - HOUR}`
      yield* sql`delete from peer_receipts where at < ${now - KEEP_RECEIPTS}`
    }),
  )

  return {
    /** Counts a turn, or else returns the rate limit that it would exceed. */
    admit: Effect.fnUntraced(function* (target: string, source?: string) {
      const now = yield* Clock.currentTimeMillis
      const { pair_messages_per_5_minutes: perPair, turns_per_hour: perHour } =
        config.read(limitsSection).messaging
      const recent = yield* turnRows.all(sql`
        select source, at from unattended_turns where target = ${target} and at > ${now - HOUR}`)
      if (recent.filter((it) => it.source === source && it.at > now - PAIR_WINDOW).length >= perPair)
        return `rate limit of ${count(perPair, "message")} in 5 minutes from one agent to another`
      if (recent.length >= perHour)
        return `rate limit of ${count(perHour, "turn")} an hour that no person began`
      yield* sql`insert into unattended_turns (target, source, at) values (${target}, ${source ?? null}, ${now})`
      return undefined
    }),
    /** False if the message was received before. */
    addReceipt: Effect.fnUntraced(function* (id: string) {
      const now = yield* Clock.currentTimeMillis
      return yield* hasRows(
        sql`insert or ignore into peer_receipts (id, at) values (${id}, ${now}) returning 1`,
      )
    }),
  }
})

/** Call these in the transaction that queues the message. A restart does not reset the counts. */
export class MessagingRepo extends Context.Tag("c3/work/MessagingRepo")<
  MessagingRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(MessagingRepo, make)
}
