import { preview } from "@c3/util/Text"
import { Duration, Effect, Option, Redacted, Schedule, Schema } from "effect"
import type { Access } from "./Services.ts"

export class ProviderFailed extends Schema.TaggedError<ProviderFailed>()("ProviderFailed", {
  /** Follows the provider's name, and never holds a key or an address. */
  message: Schema.String,
  /** Set when the same request may work after this long. */
  retryInMs: Schema.optional(Schema.Number),
  /** The setting that the service did not accept. */
  refused: Schema.optional(Schema.Literal("model", "voice")),
}) {}

export const failed = (message: string): ProviderFailed => new ProviderFailed({ message })

const RETRY_MS = 2000
const MAX_RETRY_MS = 10_000
const MAX_RESPONSE = 32 * 2 ** 20

/** Once more, after 2 s or as long as the service asks. Past 10 s the next provider is the quicker way. */
export const requestRetry = Schedule.identity<ProviderFailed>().pipe(
  Schedule.whileInput(({ retryInMs = Infinity }: ProviderFailed) => retryInMs <= MAX_RETRY_MS),
  Schedule.addDelay(({ retryInMs = 0 }) => Duration.millis(retryInMs)),
  Schedule.intersect(Schedule.recurs(1)),
)

export interface Call {
  readonly method?: "GET" | "POST" | "PUT" | "DELETE"
  readonly json?: object
  readonly body?: FormData | Blob
  readonly headers?: Readonly<Record<string, string>>
}

export interface Answer {
  readonly bytes: Buffer
  readonly type: string
}

const Detail = Schema.Union(Schema.String, Schema.Struct({ message: Schema.String }))
const readComplaint = Schema.decodeUnknownOption(
  Schema.parseJson(Schema.Union(Schema.Struct({ error: Detail }), Schema.Struct({ detail: Detail }), Detail)),
)
const readError = Schema.decodeUnknownOption(Schema.parseJson(Schema.Struct({ error: Detail })))

/** A service's own words, made safe to show. */
export const quote = ({ key }: Access, words: string): string =>
  preview(
    (key ? words.replaceAll(Redacted.value(key), "<key>") : words)
      .slice(0, 1000)
      .replace(/\S*\*{3}\S*/g, "<key>"),
    160,
  )

const wordsOf = (complaint: Option.Option.Value<ReturnType<typeof readComplaint>>): string => {
  if (typeof complaint === "string") return complaint
  if ("message" in complaint) return complaint.message
  return wordsOf("error" in complaint ? complaint.error : complaint.detail)
}

const NO_SUCH_MODEL =
  /model_(?:not_found|decommissioned|deprecated)|(?:invalid|unknown|unsupported|not a valid)[ _]model|no endpoints found|\bmodel\b[^"]{0,80}(?:does not exist|not found|decommissioned|deprecated|no longer)/i
const PAID_VOICE = /paid_plan_required|cannot use library voices/i
const NO_SUCH_VOICE = /voice_not_found/

/** Models retire every few months, and each maker has its own status and words for it. */
const refusedSetting = (body: string): ProviderFailed | undefined => {
  if (PAID_VOICE.test(body))
    return new ProviderFailed({ refused: "voice", message: "the voice needs a paid plan" })
  if (NO_SUCH_VOICE.test(body))
    return new ProviderFailed({ refused: "voice", message: "it has no such voice" })
  return NO_SUCH_MODEL.test(body)
    ? new ProviderFailed({ refused: "model", message: "it does not offer the model" })
    : undefined
}

const refusal = (access: Access, { status, headers }: Response, body: string): ProviderFailed => {
  const setting = status < 500 && status !== 429 && refusedSetting(body.slice(0, 4096))
  if (setting) return setting
  if (status === 402 || /insufficient_quota|quota_exceeded/.test(body))
    return failed(`the account is out of credit (HTTP ${status})`)
  // The answer to a bad key often repeats part of it.
  if (status === 401 || status === 403) return failed(`it refused the key (HTTP ${status})`)
  const words = Option.match(readComplaint(body.slice(0, 4096)), {
    onNone: () => "",
    onSome: (complaint) => `: ${quote(access, wordsOf(complaint))}`,
  })
  const passing = status === 408 || status === 429 || status >= 500
  return new ProviderFailed({
    message: `HTTP ${status}${words}`,
    retryInMs: passing ? Math.max(RETRY_MS, Number(headers.get("retry-after")) * 1000 || 0) : undefined,
  })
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
  if (error) throw failed(quote(access, wordsOf(error)))
  return { bytes, type }
}

/** One request, with its retry. It has no deadline of its own. */
export const request = (
  access: Access,
  path: string,
  call: Call = {},
): Effect.Effect<Answer, ProviderFailed> =>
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
  access: Access,
  path: string,
  call?: Call,
): Effect.Effect<A, ProviderFailed> =>
  Effect.flatMap(request(access, path, call), ({ bytes }) =>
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
export const jobPoll = Schedule.union(Schedule.exponential("250 millis"), Schedule.spaced("3 seconds"))

export const pollUntil = <A>(
  look: Effect.Effect<A, ProviderFailed>,
  isOver: (progress: A) => boolean,
): Effect.Effect<A, ProviderFailed> =>
  Effect.repeat(look, Schedule.zipLeft(Schedule.recurUntil(isOver), jobPoll))
