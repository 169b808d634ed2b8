// Chooses an ElevenLabs voice. No one voice serves every account: a free one may not use the library's.
import { Effect, Schema } from "effect"
import { nullish, requestJson } from "../Http.ts"
import type { Access } from "../Services.ts"

/** A library voice, which works on a paid plan. It is for a key that may speak but not list voices. */
const FALLBACK = "21m00Tcm4TlvDq8ikWAM"

const Voice = Schema.Struct({
  voice_id: Schema.String,
  category: nullish(Schema.String),
  sharing: Schema.optional(Schema.Unknown),
})
const Voices = Schema.Struct({ voices: Schema.Array(Voice) })

/** Stock voices first, then the account's own, then those that it took from the library. */
const rank = ({ category, sharing }: typeof Voice.Type): number =>
  category === "premade" ? 0 : sharing ? 2 : 1

/** The same voice each time, for as long as the account's list stays the same. */
export const accountVoice = (access: Access): Effect.Effect<string> =>
  Effect.match(requestJson(Voices, access, "/voices"), {
    onFailure: () => FALLBACK,
    onSuccess: ({ voices }) =>
      voices.toSorted(
        (one, other) => rank(one) - rank(other) || one.voice_id.localeCompare(other.voice_id),
      )[0]?.voice_id ?? FALLBACK,
  })
