// Calls the Bot API through grammY, with a deadline and failover.
import { unlessAlarmed } from "@c3/util/Alarm"
import { Data, type Duration, Effect, Either, Redacted } from "effect"
import { Api, GrammyError, HttpError } from "grammy/web"
import { Readable } from "node:stream"
import type { ReadableStream } from "node:stream/web"
import { request } from "./HttpRequest.ts"
import { API_URL_RULE, HOSTED_API, parseApiUrl, type Settings } from "./Settings.ts"

/** A Bot API call that failed. It holds neither the token nor what was being sent. */
export class CallFailed extends Data.TaggedError("CallFailed")<{
  /** Telegram's error code; `unconfigured` or `unsent` if no request left; `lost` if one may have. */
  readonly code: number | "unconfigured" | "unsent" | "lost"
  readonly description: string
  readonly retryAfterMs?: number | undefined
  readonly migratedTo?: number | undefined
}> {}

export type Called<A> = Effect.Effect<A, CallFailed>

/** grammY's types name a polyfill's AbortSignal, though its web build takes the native one. */
type Signal = NonNullable<Parameters<Api["getMe"]>[0]>

type Raw = Api["raw"]
export type Method = keyof Raw
export type Params<M extends Method> = Parameters<Raw[M]>[0]
export type Result<M extends Method> = Awaited<ReturnType<Raw[M]>>

/** `readFile` downloads a `file_path` from `getFile`. */
type Request<A> = (api: Raw, signal: Signal, readFile: (path: string) => Promise<Uint8Array>) => Promise<A>

export const method =
  <M extends Method>(name: M, params: Params<M>): Request<Result<M>> =>
  (api, signal) =>
    (api[name] as (params: unknown, signal: Signal) => Promise<Result<M>>)(params, signal)

/** One try. Interrupting it, passing the deadline or a failure of `alarm` closes the request. */
export type Call = <A>(
  request: Request<A>,
  deadline?: Duration.DurationInput,
  alarm?: Called<never>,
) => Called<A>

/** Where the token goes: `C3_TELEGRAM_API_URL`, else the config's addresses, else Telegram's own. */
export const apiUrls = (
  settings: Pick<Settings, "apiUrls">,
  override: string | undefined,
): Either.Either<ReadonlyArray<string>, string> => {
  if (!override?.trim()) return Either.right(settings.apiUrls.length > 0 ? settings.apiUrls : [HOSTED_API])
  const url = parseApiUrl(override)
  return url ? Either.right([url]) : Either.left(`C3_TELEGRAM_API_URL must be ${API_URL_RULE}.`)
}

interface Outgoing {
  readonly headers: Record<string, string>
  readonly body: string | ReadableStream
  readonly signal: AbortSignal
}

/**
 * Replaces `fetch`, whose streams and objects cost more than the rest of a call. grammY uses only `json`.
 * A proxy's error page or a captive portal means that Telegram never saw the call, so it counts as a 502.
 */
const post = async (url: string, { headers, body, signal }: Outgoing): Promise<Pick<Response, "json">> => {
  const payload = typeof body === "string" ? body : Readable.fromWeb(body)
  const { statusCode, body: answer } = await request(url, { method: "POST", headers, body: payload, signal })
  const text = await answer.text()
  if (/^\s*\{/.test(text)) return { json: async (): Promise<unknown> => JSON.parse(text) }
  const description = `HTTP ${statusCode} without a Bot API answer`
  return { json: async () => ({ ok: false, error_code: statusCode === 413 ? 413 : 502, description }) }
}

interface NetworkError {
  readonly code?: string
  readonly syscall?: string
  readonly message?: string
  readonly errors?: ReadonlyArray<NetworkError>
}

const neverConnected = (error: NetworkError): boolean =>
  error.errors?.every(neverConnected) ??
  (error.syscall === "connect" ||
    error.syscall === "getaddrinfo" ||
    /CONNECT_TIMEOUT|UND_ERR_PRX|CERT|UNABLE_TO_|ERR_TLS|ERR_SSL_WRONG_VERSION/.test(error.code ?? "") ||
    /before secure TLS connection|when HTTP Tunneling|^Proxy Authentication/.test(error.message ?? ""))

const download = async (url: string, signal: AbortSignal): Promise<Uint8Array> => {
  const { statusCode, body } = await request(url, { method: "GET", signal })
  if (statusCode === 200) return body.bytes()
  await body.dump()
  // An expired link is a 404, and the next try gets a new one.
  throw new CallFailed({ code: 502, description: `HTTP ${statusCode} for the file` })
}

const toFailure = (error: unknown, token: string): CallFailed => {
  if (error instanceof CallFailed) return error
  if (error instanceof GrammyError) {
    const { retry_after, migrate_to_chat_id } = error.parameters
    return new CallFailed({
      code: error.error_code ?? 502,
      description: String(error.description ?? "no description").replaceAll(token, "<token>"),
      retryAfterMs: error.error_code === 429 ? (retry_after ?? 5) * 1000 : undefined,
      migratedTo: migrate_to_chat_id,
    })
  }
  // Only the code is kept, as a message may quote the address, and so the token.
  const cause = (error instanceof HttpError ? error.error : error) as NetworkError
  return new CallFailed({
    code: neverConnected(cause) ? "unsent" : "lost",
    description: cause.code ?? "the connection failed",
  })
}

const FAILURES_BEFORE_FAILOVER = 5

/** Calls go to the first address, and to the next after five network failures in a row. */
export const makeCall = (token: Redacted.Redacted, urls: ReadonlyArray<string>): Call => {
  const secret = Redacted.value(token)
  const apis = urls.map((apiRoot) => new Api(secret, { apiRoot, fetch: post as unknown as typeof fetch }).raw)
  let current = 0
  let failures = 0
  const count = (failure?: CallFailed): Effect.Effect<void> => {
    const reached = failure === undefined || (typeof failure.code === "number" && failure.code < 500)
    failures = reached ? 0 : (failures + 1) % FAILURES_BEFORE_FAILOVER
    if (!reached && failures === 0) current = (current + 1) % apis.length
    return Effect.void
  }
  return (send, deadline = "30 seconds", alarm) => {
    const late = Effect.flatMap(
      Effect.sleep(deadline),
      () => new CallFailed({ code: "lost", description: "no answer in time" }),
    )
    const attempt = Effect.tryPromise({
      try: (signal) =>
        send(apis[current] as Raw, signal as unknown as Signal, (path) =>
          download(`${urls[current]}/file/bot${secret}/${path}`, signal),
        ),
      catch: (error) => toFailure(error, secret),
    })
    return unlessAlarmed(attempt, alarm ? Effect.raceFirst(late, alarm) : late).pipe(
      Effect.tapBoth({ onFailure: count, onSuccess: () => count() }),
    )
  }
}
