// Calls a provider. @effect/platform's fetch client has no size limit, and its errors hold the address and the key.
import { preview } from "@c3/util/Text"
import { Data, Effect, Option, Redacted, Schedule, Schema } from "effect"
import type { Access } from "./Services.ts"

export class ProviderFailed extends Data.TaggedError("ProviderFailed")<{
  /** Follows the provider's name, and never holds a key or an address. */
  readonly message: string
  readonly status?: number
  /** Set when the same request may work after this long. */
  readonly retryInMs?: number | undefined
  /** The setting that the service did not accept. */
  readonly refused?: "model" | "voice"
}> {}

export type Attempt<A> = Effect.Effect<A, ProviderFailed>

export const failed = (message: string): ProviderFailed => new ProviderFailed({ message })

const RETRY_MS = 2000
const MAX_RETRY_MS = 10_000
const MAX_RESPONSE = 32 * 2 ** 20

/** Once more, after 2 s or as long as the service asks. Past 10 s the next provider is quicker. */
const requestRetry = Schedule.identity<ProviderFailed>().pipe(
  Schedule.whileInput(({ retryInMs = Infinity }: ProviderFailed) => retryInMs <= MAX_RETRY_MS),
  Schedule.addDelay(({ retryInMs = 0 }) => retryInMs),
  Schedule.intersect(Schedule.recurs(1)),
)

export interface Call {
  readonly method?: "GET" | "POST" | "PUT" | "DELETE"
  readonly json?: object
  readonly body?: FormData | Blob
  readonly headers?: Readonly<Record<string, string>>
}

/** A field that a provider may leave out or set to null. */
export const nullish = <A, I>(schema: Schema.Schema<A, I>) => Schema.optionalWith(schema, { nullable: true })

const Detail = Schema.Union(Schema.String, Schema.Struct({ message: Schema.String }))
const ErrorBody = Schema.Struct({ error: Detail })
const AnyErrorBody = Schema.Union(ErrorBody, Schema.Struct({ detail: Detail }), Detail)
const readError = Schema.decodeUnknownOption(Schema.parseJson(ErrorBody))
const readAnyError = Schema.decodeUnknownOption(Schema.parseJson(AnyErrorBody))

const wordsOf = (error: typeof AnyErrorBody.Type): string => {
  if (typeof error === "string") return error
  return "message" in error ? error.message : wordsOf("error" in error ? error.error : error.detail)
}

/** A service's own words, made safe to show. */
export const quote = ({ key }: Access, error: typeof AnyErrorBody.Type): string => {
  const words = wordsOf(error)
  const masked = key ? words.replaceAll(Redacted.value(key), "<key>") : words
  return preview(masked.slice(0, 1000).replace(/\S*\*{3}\S*/g, "<key>"), 160)
}

const NO_SUCH_MODEL =
  /model_(?:not_found|decommissioned|deprecated)|(?:invalid|unknown|unsupported|not a valid)[ _]model|no endpoints found|\bmodel\b[^"]{0,80}(?:does not exist|not found|decommissioned|deprecated|no longer)/i

/** Models retire every few months, and each vendor has its own status and words for it. */
const REFUSED_SETTINGS = [
  [/paid_plan_required|cannot use library voices/i, "voice", "the voice needs a paid plan"],
  [/voice_not_found/, "voice", "it has no such voice"],
  [NO_SUCH_MODEL, "model", "it does not offer the model"],
] as const

const refusal = (access: Access, { status, headers }: Response, body: string): ProviderFailed => {
  const start = body.slice(0, 4096)
  const setting = status < 500 && status !== 429 && REFUSED_SETTINGS.find(([words]) => words.test(start))
  if (setting) return new ProviderFailed({ refused: setting[1], message: setting[2] })
  if (status === 402 || /insufficient_quota|quota_exceeded/.test(body))
    return failed(`the account is out of credit (HTTP ${status})`)
  // The answer to a bad key often repeats part of it.
  if (status === 401 || status === 403) return failed(`it refused the key (HTTP ${status})`)
  const error = readAnyError(start)
  const message = `HTTP ${status}${Option.isSome(error) ? `: ${quote(access, error.value)}` : ""}`
  const isTemporary = status === 408 || status === 429 || status >= 500
  const wait = Math.max(RETRY_MS, Number(headers.get("retry-after")) * 1000 || 0)
  return new ProviderFailed({ message, status, retryInMs: isTemporary ? wait : undefined })
}

const authorisation = ({ key, header }: Access): Record<string, string> =>
  !key ? {} : header ? { [header]: Redacted.value(key) } : { authorization: `Bearer ${Redacted.value(key)}` }

const exchange = async (access: Access, path: string, call: Call, signal: AbortSignal) => {
  const body = call.json ? JSON.stringify(call.json) : call.body
  const response = await fetch(access.base + path, {
    method: call.method ?? (body ? "POST" : "GET"),
    headers: {
      ...authorisation(access),
      ...(call.json && { "content-type": "application/json" }),
      ...call.headers,
    },
    body: body ?? null,
    // A redirect would carry the key to another host.
    redirect: "manual",
    signal,
  })
  const chunks: Array<Uint8Array> = []
  let size = 0
  for await (const chunk of response.body ?? []) {
    if ((size += chunk.length) > MAX_RESPONSE) throw failed("its answer is over 32 MiB")
    chunks.push(chunk)
  }
  const bytes = Buffer.concat(chunks)
  if (!response.ok) throw refusal(access, response, bytes.toString())
  const type = response.headers.get("content-type") ?? ""
  // Some servers report a failure with status 200.
  const error = type.startsWith("audio/") ? undefined : Option.getOrUndefined(readError(bytes.toString()))
  if (error) throw failed(quote(access, error))
  return { bytes, type }
}

/** One request, with its retry. It has no deadline of its own. */
export const request = (
  access: Access,
  path: string,
  call: Call = {},
): Attempt<{ bytes: Buffer; type: string }> =>
  Effect.tryPromise({
    try: (signal) => exchange(access, path, call, signal),
    catch: (error) => {
      if (error instanceof ProviderFailed) return error
      const code = (error as { cause?: { code?: string } }).cause?.code ?? "network error"
      return new ProviderFailed({ message: `it could not be reached (${code})`, retryInMs: RETRY_MS })
    },
  }).pipe(Effect.retry(requestRetry))

export const requestJson = <A, I>(
  schema: Schema.Schema<A, I>,
  ...args: Parameters<typeof request>
): Attempt<A> =>
  Effect.flatMap(request(...args), ({ bytes }) =>
    Effect.mapError(Schema.decodeUnknown(Schema.parseJson(schema))(bytes.toString()), () =>
      failed("its answer was not in the expected form; check its address"),
    ),
  )

/** Empty values are left out, and a list is one field for each item. */
export const form = (fields: Record<string, string | File | ReadonlyArray<string> | undefined>): Call => {
  const body = new FormData()
  for (const [name, value] of Object.entries(fields))
    for (const item of [value].flat()) if (item) body.append(name, item)
  return { body }
}

/** Quick at first, since most notes are short, and then every 3 s. */
const jobPoll = Schedule.union(Schedule.exponential("250 millis"), Schedule.spaced("3 seconds"))

export const pollUntil = <A>(check: Attempt<A>, isOver: (progress: A) => boolean): Attempt<A> =>
  Effect.repeat(check, Schedule.zipLeft(Schedule.recurUntil(isOver), jobPoll))
