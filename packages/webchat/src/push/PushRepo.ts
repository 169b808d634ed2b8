// The table `web_push`: the subscription of each login that has asked for notifications.
import { rowsOf } from "@c3/core/store/Rows"
import type { Sql } from "@c3/core/store/Transaction"
import { Effect, Schema } from "effect"
import { hash, oldestLive } from "../LoginRepo.ts"

const Subscription = Schema.Struct({ endpoint: Schema.String, p256dh: Schema.String, auth: Schema.String })
export type Subscription = typeof Subscription.Type

const rows = rowsOf("web_push", Subscription)

export const pushRepo = (sql: Sql) => ({
  /** Those whose login has not lapsed. */
  live: Effect.flatMap(oldestLive, (oldest) =>
    rows.all(sql`
      select endpoint, p256dh, auth from web_push join web_logins on cookie = login where used_at >= ${oldest}`),
  ),
  ofLogin: (cookie: string) =>
    rows.first(sql`select endpoint, p256dh, auth from web_push where login = ${hash(cookie)}`),
  /** It replaces the login's last one, and the same browser's under an earlier login. */
  save: (cookie: string, { endpoint, p256dh, auth }: Subscription) => sql`
    insert or replace into web_push (login, endpoint, p256dh, auth)
    values (${hash(cookie)}, ${endpoint}, ${p256dh}, ${auth})`,
  removeOfLogin: (cookie: string) => sql`delete from web_push where login = ${hash(cookie)}`,
  remove: (endpoint: string) => sql`delete from web_push where endpoint = ${endpoint}`,
})
