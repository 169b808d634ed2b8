// What the web chat's request handlers share: reading a body, and limits.
import type { CoreServices } from "@c3/core/Core"
import type { Downloads } from "@c3/core/inbound/Downloads"
import type { Voice } from "@c3/core/ports/Voice"
import type { Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { afterOtherInput } from "@c3/util/EventLoop"
import { type HttpError, readBody, reject } from "@c3/util/Http"
import type { Refusal } from "@c3/util/Refusal"
import { Clock, Effect, Schema } from "effect"
import type { IncomingMessage, ServerResponse } from "node:http"
import type { Audience } from "../Audience.ts"
import type { HistoryRepo } from "../HistoryRepo.ts"
import type { LoginRepo } from "../LoginRepo.ts"
import type { Alerts } from "../push/Alerts.ts"
import type { Push } from "../push/Push.ts"

export type ServerNeeds =
  | CoreServices
  | Paths
  | Voice
  | Downloads
  | Audience
  | HistoryRepo
  | LoginRepo
  | Alerts
  | Push

export interface Exchange {
  readonly request: IncomingMessage
  readonly response: ServerResponse
  readonly url: URL
}

/** Its result is sent as JSON, unless it has begun a response of its own. */
export type Handler = (exchange: Exchange) => Effect.Effect<unknown, HttpError, ServerNeeds>

const MAX_JSON_BYTES = 4096

const malformed = (): HttpError => reject(400, "c3 does not understand that request. Reload the page.")
export const notSaved = (): HttpError =>
  reject(503, "c3 cannot write to its database. At the desk, run: c3 doctor")

export const refused = <A, R>(effect: Effect.Effect<A, Refusal, R>): Effect.Effect<A, HttpError, R> =>
  Effect.mapError(effect, ({ message }) => reject(400, message))

export const requireDisk = Effect.flatMap(Store, (store) => (store.inMemory ? notSaved() : Effect.void))

/** A body must state its length, so one that is too big is refused before it is read. */
const readStated = ({ request }: Exchange, limit: number): ReturnType<typeof readBody> =>
  request.headers["content-length"] === undefined
    ? reject(411, "The request must state its length.")
    : readBody(request, limit, "That is too big to send.")

export const decode = <A, I>(schema: Schema.Schema<A, I>, value: unknown): Effect.Effect<A, HttpError> =>
  Effect.mapError(Schema.decodeUnknown(schema)(value), malformed)

export const readJson = <A, I>(
  exchange: Exchange,
  schema: Schema.Schema<A, I>,
  limit = MAX_JSON_BYTES,
): Effect.Effect<A, HttpError> =>
  Effect.flatMap(readStated(exchange, limit), (body) => decode(Schema.parseJson(schema), String(body)))

export const readForm = Effect.fnUntraced(function* (exchange: Exchange, limit: number) {
  const headers = { "content-type": exchange.request.headers["content-type"] ?? "" }
  // Each step copies the whole upload, so others run between them.
  const bytes = yield* Effect.zipLeft(readStated(exchange, limit), afterOtherInput)
  const body = yield* Effect.as(afterOtherInput, new Response(bytes, { headers }))
  return yield* Effect.zipLeft(
    Effect.tryPromise({ try: () => body.formData(), catch: malformed }),
    afterOtherInput,
  )
})

/** A rate limit: `most` requests in any `spanMs`. */
export const makeLimit = (most: number, spanMs: number, message: string): Effect.Effect<void, HttpError> => {
  let times: ReadonlyArray<number> = []
  return Effect.flatMap(Clock.currentTimeMillis, (now) => {
    times = times.filter((time) => now - time < spanMs)
    if (times.length >= most) return reject(429, message)
    times = [...times, now]
    return Effect.void
  })
}
