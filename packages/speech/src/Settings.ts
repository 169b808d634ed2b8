import { section } from "@c3/core/runtime/ConfigKeys"
import { Duration, Schema } from "effect"

const { optional } = Schema

const UNIT_SECONDS: Record<string, number> = { "": 1, s: 1, m: 60, h: 3600, d: 86_400 }

/** Seconds, or Go's way of writing a span, such as `24h` or `1h30m`. */
export const parseSpan = (value: unknown): Duration.Duration | undefined => {
  const text = typeof value === "string" || typeof value === "number" ? String(value).replace(/\s/g, "") : ""
  if (!/^((\d+(\.\d+)?[smhd])+|\d+(\.\d+)?)$/i.test(text)) return undefined
  const parts = [...text.toLowerCase().matchAll(/([\d.]+)(\w?)/g)]
  return Duration.seconds(
    parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_SECONDS[unit] ?? 0), 0),
  )
}

export const LANGUAGE_CODE = /^[a-z]{2,3}([-_][a-z\d]{2,8})*$/i

const Span = Schema.Unknown.pipe(
  Schema.filter((value) => parseSpan(value) !== undefined || 'expected seconds, or a span such as "24h"'),
)
const Language = Schema.Trim.pipe(
  Schema.filter(
    (code) => code === "" || LANGUAGE_CODE.test(code) || 'expected a code such as "en" or "hi-IN"',
  ),
)
const common = { enabled: optional(Schema.Boolean), timeout_seconds: optional(Schema.NonNegative) }

const File = Schema.Struct({
  plugins: optional(
    Schema.Struct({
      stt: optional(Schema.Struct({ ...common, voice_retry_expiry: optional(Span) })),
      tts: optional(
        Schema.Struct({ ...common, chain: optional(Schema.String), language: optional(Language) }),
      ),
    }),
  ),
  channels: optional(
    Schema.Struct({ telegram: optional(Schema.Struct({ stt_prefix: optional(Schema.String) })) }),
  ),
})

/** The keys of `mappings.json` that speech reads. As in the Go C3, 0 and "" mean the default. */
export type SpeechConfig = typeof File.Type

export const speechSection = section(File)
