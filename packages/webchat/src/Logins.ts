import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { Clock, Context, Duration, Effect, Layer } from "effect"
import { createHash, randomBytes } from "node:crypto"

const LINK_LIFE = Duration.toMillis("10 minutes")
export const LOGIN_IDLE = Duration.toMillis("7 days")
const TOUCH_AFTER = Duration.toMillis("1 hour")
const MAX_LINKS = 20
const MAX_LOGINS = 50

/**
 * A browser sends its cookies to every port of a host, so another user's server on loopback could collect one.
 * The key is kept in the page's own storage, which belongs to one port.
 */
export interface Login {
  readonly cookie: string
  readonly key: string
}

const newSecret = (): string => randomBytes(32).toString("base64url")
const hash = (secret: string): string => createHash("sha256").update(secret).digest("base64url")

export class Logins extends Context.Tag("c3/webchat/Logins")<
  Logins,
  {
    /** Gives a link's secret. Only its hash is kept, and only in memory. */
    readonly invite: Effect.Effect<string>
    /** Undefined for a secret that is wrong, used or old. */
    readonly redeem: (secret: string) => Effect.Effect<Login | undefined>
    /** How much of a live login this is. Only a whole one is kept alive by its use. */
    readonly check: (login: Login) => Effect.Effect<"whole" | "cookie" | "none">
    readonly count: Effect.Effect<number>
    readonly revoke: (cookie: string) => Effect.Effect<void>
    /** Also cancels unused links. Gives the number of logins. */
    readonly revokeAll: Effect.Effect<number>
  }
>() {
  static readonly layer = Layer.effect(
    Logins,
    Effect.gen(function* () {
      const { sql } = yield* Store
      const links = new Map<string, number>()
      const oldestLive = Effect.map(Clock.currentTimeMillis, (now) => now - LOGIN_IDLE)

      yield* (yield* Hooks).on("housekeeping", () =>
        Effect.flatMap(
          oldestLive,
          (oldest) => sql`
            delete from web_logins where used_at < ${oldest}
              or cookie in (select cookie from web_logins order by used_at desc limit -1 offset ${MAX_LOGINS})`,
        ),
      )

      return Logins.of({
        invite: Effect.map(Clock.currentTimeMillis, (now) => {
          const secret = newSecret()
          links.set(hash(secret), now + LINK_LIFE)
          for (const old of [...links.keys()].slice(0, -MAX_LINKS)) links.delete(old)
          return secret
        }),
        redeem: Effect.fnUntraced(function* (secret) {
          const now = yield* Clock.currentTimeMillis
          const expiresAt = links.get(hash(secret)) ?? 0
          links.delete(hash(secret))
          if (expiresAt <= now) return undefined
          const login = { cookie: newSecret(), key: newSecret() }
          yield* sql`insert into web_logins values (${hash(login.cookie)}, ${hash(login.key)}, ${now})`
          return login
        }),
        check: Effect.fnUntraced(function* ({ cookie, key }) {
          const now = yield* Clock.currentTimeMillis
          const [row] = yield* sql<{ key: string; used_at: number }>`
            select key, used_at from web_logins where cookie = ${hash(cookie)} and used_at >= ${now - LOGIN_IDLE}`
          if (!row) return "none"
          if (row.key !== hash(key)) return "cookie"
          if (now - row.used_at > TOUCH_AFTER)
            yield* sql`update web_logins set used_at = ${now} where cookie = ${hash(cookie)}`
          return "whole"
        }),
        count: Effect.flatMap(oldestLive, (oldest) =>
          Effect.map(sql`select 1 from web_logins where used_at >= ${oldest}`, ({ length }) => length),
        ),
        revoke: (cookie) => Effect.asVoid(sql`delete from web_logins where cookie = ${hash(cookie)}`),
        revokeAll: Effect.map(sql`delete from web_logins returning 1`, ({ length }) => {
          links.clear()
          return length
        }),
      })
    }),
  )
}
