// Lets a browser turn its notifications on and off.
import { Effect, Schema } from "effect"
import type { Login } from "../LoginRepo.ts"
import { Push } from "../push/Push.ts"
import { type Exchange, type Handler, readJson, refused } from "./Requests.ts"

const base64Of = (bytes: number) =>
  Schema.String.pipe(Schema.filter((text) => Buffer.from(text, "base64url").length === bytes))

/** A browser's `PushSubscription`, as JSON. */
const Subscription = Schema.Struct({
  endpoint: Schema.String,
  keys: Schema.Struct({ p256dh: base64Of(65), auth: base64Of(16) }),
})

export const pushApi = (loginOf: (exchange: Exchange) => Login): Record<string, Handler> => ({
  "GET /api/push": Effect.fnUntraced(function* (exchange) {
    return { endpoint: yield* (yield* Push).endpointOf(loginOf(exchange).cookie) }
  }),
  "POST /api/push/key": Effect.fnUntraced(function* () {
    return { key: yield* refused((yield* Push).publicKey) }
  }),
  "POST /api/push/on": Effect.fnUntraced(function* (exchange) {
    const { endpoint, keys } = yield* readJson(exchange, Subscription)
    yield* refused((yield* Push).subscribe(loginOf(exchange).cookie, { endpoint, ...keys }))
  }),
  "POST /api/push/off": (exchange) =>
    Effect.flatMap(Push, (push) => push.unsubscribe(loginOf(exchange).cookie)),
})
