// The config keys of speech. As in the Go C3, 0 and "" mean the default.
import { group, key, optionalKey, section } from "@c3/core/runtime/ConfigKeys"
import { Schema } from "effect"

export const DEFAULTS = { sttSeconds: 300, ttsSeconds: 120, expiry: "24h", prefix: "[Transcribed voice]: " }

const UNIT_SECONDS: Record<string, number> = { "": 1, s: 1, m: 60, h: 3600, d: 86_400 }

/** Reads a number of seconds, or a duration as Go writes it, such as `24h` or `1h30m`. */
export const secondsOf = (value: unknown): number | undefined => {
  const text = typeof value === "string" || typeof value === "number" ? String(value).replace(/\s/g, "") : ""
  if (!/^((\d+(\.\d+)?[smhd])+|\d+(\.\d+)?)$/i.test(text)) return undefined
  const parts = [...text.toLowerCase().matchAll(/([\d.]+)(\w?)/g)]
  return parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_SECONDS[unit] ?? 0), 0)
}

export const LANGUAGE_CODE = /^[a-z]{2,3}([-_][a-z\d]{2,8})*$/i

const Expiry = Schema.Unknown.pipe(
  Schema.filter((value) => secondsOf(value) !== undefined || 'expected seconds, or a span such as "24h"'),
)
const Language = Schema.Trim.pipe(
  Schema.filter((code) => !code || LANGUAGE_CODE.test(code) || 'expected a code such as "en" or "hi-IN"'),
)
const timeout = (seconds: number, extra: string) =>
  key(Schema.NonNegative, seconds, `Time for all providers together, plus ${extra}.`)

const File = Schema.Struct({
  plugins: group({
    stt: group({
      enabled: key(Schema.Boolean, true, "Transcribes voice notes. With `false`, audio is a plain file."),
      timeout_seconds: timeout(DEFAULTS.sttSeconds, "18 s for each MiB, up to 720 s"),
      voice_retry_expiry: key(
        Expiry,
        DEFAULTS.expiry,
        "How long one run retries a download: seconds, or `1h30m`.",
      ),
    }),
    tts: group({
      enabled: key(Schema.Boolean, true, "Allows spoken answers."),
      timeout_seconds: timeout(DEFAULTS.ttsSeconds, "1 s for each 100 characters, up to 600 s"),
      chain: optionalKey(Schema.String, "The providers to try, in order. `C3_TTS_CHAIN` overrides it."),
      language: optionalKey(Language, "A language code. `C3_TTS_LANGUAGE` overrides it."),
    }),
  }),
  channels: group({
    telegram: group({ stt_prefix: key(Schema.String, DEFAULTS.prefix, "Starts each transcript.") }),
  }),
})
export type SpeechConfig = typeof File.Type

export const speechSection = section(File)
