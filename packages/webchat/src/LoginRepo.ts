// The table `web_logins`, and the unused login links, which are kept only in memory.
import { Hooks } from "@c3/core/runtime/Hooks"
import { rowsOf } from "@c3/core/store/Rows"
import { Store } from "@c3/core/store/Store"
import { Clock, Context, Duration, Effect, Layer, Schema } from "effect"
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
export const hash = (secret: string): string => createHash("sha256").update(secret).digest("base64url")

const logins = rowsOf("web_logins", Schema.Struct({ key: Schema.String, usedAt: Schema.Number }))
export const oldestLive = Effect.map(Clock.currentTimeMillis, (now) => now - LOGIN_IDLE)

const make = Effect.gen(function* () {
  const { sql } = yield* Store
  /** When each link expires, by the hash of its secret. */
  const links = new Map<string, number>()

  const prune = (oldest: number) => sql`
    delete from web_logins where used_at < ${oldest}
      or cookie in (select cookie from web_logins order by used_at desc limit -1 offset ${MAX_LOGINS})`
  yield* (yield* Hooks).on("housekeeping", () => Effect.flatMap(oldestLive, prune))

  return {
    /** Returns the secret of a new link. */
    invite: Effect.map(Clock.currentTimeMillis, (now) => {
      const secret = newSecret()
      links.set(hash(secret), now + LINK_LIFE)
      for (const old of [...links.keys()].slice(0, -MAX_LINKS)) links.delete(old)
      return secret
    }),
    /** Returns undefined for a secret that is wrong, used or expired. */
    redeem: Effect.fnUntraced(function* (secret: string) {
      const now = yield* Clock.currentTimeMillis
      const expiresAt = links.get(hash(secret)) ?? 0
      links.delete(hash(secret))
      if (expiresAt <= now) return undefined
      const login: Login = { cookie: newSecret(), key: newSecret() }
      yield* sql`
        insert into web_logins (cookie, key, used_at) values (${hash(login.cookie)}, ${hash(login.key)}, ${now})`
      return login
    }),
    /** Says how much of a live login this is. Only a whole one is kept alive by its use. */
    check: Effect.fnUntraced(function* ({
      cookie,
      key,
    }: Login): Effect.fn.Return<"whole" | "cookie" | "none"> {
      const now = yield* Clock.currentTimeMillis
      const row = yield* logins.first(
        sql`select key, used_at as usedAt from web_logins where cookie = ${hash(cookie)}`,
      )
      if (!row || now - row.usedAt > LOGIN_IDLE) return "none"
      if (row.key !== hash(key)) return "cookie"
      if (now - row.usedAt > TOUCH_AFTER)
        yield* sql`update web_logins set used_at = ${now} where cookie = ${hash(cookie)}`
      return "whole"
    }),
    count: Effect.flatMap(oldestLive, (oldest) =>
      Effect.map(sql`select 1 from web_logins where used_at >= ${oldest}`, ({ length }) => length),
    ),
    revoke: (cookie: string) => Effect.asVoid(sql`delete from web_logins where cookie = ${hash(cookie)}`),
    /** Also cancels unused links. Returns the number of logins. */
    revokeAll: Effect.map(sql`delete from web_logins returning 1`, ({ length }) => {
      links.clear()
      return length
    }),
  }
})

export class LoginRepo extends Context.Tag("c3/webchat/LoginRepo")<
  LoginRepo,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(LoginRepo, make)
}
