import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { type Tables } from "@c3/core/ports/Tables"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { count } from "@c3/util/Text"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import { limitsSection, OPT_IN } from "./Settings.ts"

const HOUR = Duration.toMillis("1 hour")
const PAIR_WINDOW = Duration.toMillis("5 minutes")
/** Far longer than a sender goes on repeating a message. */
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

/** The limits on turns that no person began. The counts are stored, so a restart does not reset them. */
export class Traffic extends Context.Tag("c3/work/Traffic")<
  Traffic,
  {
    /** Counts one, or else says which limit it would pass. Call it in the transaction that queues it. */
    readonly admit: (target: string, source?: string) => Effect.Effect<string | undefined>
    /** The same notice within five minutes is counted in the first, so that a runaway agent cannot flood a topic. */
    readonly announceDrop: (route: number, to: string, reason: string) => Effect.Effect<void>
  }
>() {
  static readonly layer = Layer.effect(
    Traffic,
    Effect.gen(function* () {
      const { sql, transaction, afterCommit } = yield* Store
      const config = yield* Config
      const outbox = yield* Outbox
      const hooks = yield* Hooks
      const notices = new Map<string, { readonly id: number; readonly at: number; readonly total: number }>()

      yield* hooks.on(
        "housekeeping",
        Effect.fnUntraced(function* () {
          const now = yield* Clock.currentTimeMillis
          yield* sql`delete from unattended_turns where at <= ${now - HOUR}`
          yield* sql`delete from peer_receipts where at < ${now - KEEP_RECEIPTS}`
          for (const [key, { at }] of notices) if (now - at > PAIR_WINDOW) notices.delete(key)
        }),
      )

      return Traffic.of({
        admit: Effect.fnUntraced(function* (target, source) {
          const now = yield* Clock.currentTimeMillis
          const { pair_messages_per_5_minutes: perPair, turns_per_hour: perHour } =
            config.read(limitsSection).messaging
          const recent = yield* sql<{ source: string | null; at: number }>`
            select source, at from unattended_turns where target = ${target} and at > ${now - HOUR}`
          if (recent.filter((it) => it.source === source && it.at > now - PAIR_WINDOW).length >= perPair)
            return `rate limit of ${count(perPair, "message")} in 5 minutes from one agent to another`
          if (recent.length >= perHour)
            return `rate limit of ${count(perHour, "turn")} an hour that no person began`
          yield* sql`insert into unattended_turns values (${target}, ${source ?? null}, ${now})`
          return undefined
        }),
        announceDrop: Effect.fnUntraced(function* (route, to, reason) {
          const now = yield* Clock.currentTimeMillis
          const key = JSON.stringify([route, to, reason])
          const last = notices.get(key)
          const recent = last && now - last.at < PAIR_WINDOW ? last : undefined
          const total = (recent?.total ?? 0) + 1
          const content = say(`🚦 ${count(total, "message")} to ${to} dropped: ${reason}.`)
          if (recent) yield* outbox.revise(recent.id, content)
          const id = recent?.id ?? (yield* outbox.post(route, content, { priority: "notice" })).last
          yield* afterCommit(Effect.sync(() => notices.set(key, { id, at: recent?.at ?? now, total })))
        }, transaction),
      })
    }),
  )
}
