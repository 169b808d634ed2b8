// The voice note that follows each answer, `/tts`, and the `Voice` port.
import { Outbox } from "@c3/core/outbound/Outbox"
import { mask } from "@c3/core/outbound/secrets/Masking"
import { Secrets } from "@c3/core/outbound/secrets/Secrets"
import { Uploads } from "@c3/core/outbound/Uploads"
import { OutboxId, say } from "@c3/core/ports/Content"
import type { RouteId } from "@c3/core/ports/Route"
import { Voice } from "@c3/core/ports/Voice"
import { Routes } from "@c3/core/routes/Routes"
import { routeSetting, routeSwitch } from "@c3/core/routes/RouteSettings"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { chatCommand } from "@c3/core/runtime/Operation"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { refuse } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Context, Effect, Layer, Schema } from "effect"
import { speechSection } from "../Settings.ts"
import type { Surroundings } from "../Variables.ts"
import { MEDIA_TYPES } from "./Sound.ts"
import { makeSynthesizer, NO_VOICE, readTtsSetup } from "./Synthesizer.ts"

/** When answers come faster than speech, only this many of the newest still get a voice note. */
const MAX_WAITING = 10
const TURNED_OFF = "Speech is turned off by plugins.tts.enabled in c3's config."

const Answer = Schema.Struct({ markdown: Schema.String, row: OutboxId })
type Answer = typeof Answer.Type

const SPEAKS = routeSwitch("tts")
/** The answers that wait for their voice notes. */
const UNSPOKEN = routeSetting("unspoken", Schema.parseJson(Schema.Array(Answer)), [])

const make = Effect.fnUntraced(function* (around: Surroundings) {
  const config = yield* Config
  const routes = yield* Routes
  const outbox = yield* Outbox
  const uploads = yield* Uploads
  const speaking = yield* Effect.makeSemaphore(2)
  const synthesize = makeSynthesizer(around)
  const waiting = new Map<RouteId, ReadonlyArray<Answer>>()
  /** Routes that were told of a failure, and need not be told again until speech has worked. */
  const warned = new Set<RouteId>()

  const enabled = (): boolean => config.read(speechSection).plugins.tts.enabled
  const isOn = (route: RouteId): boolean => enabled() && routes.setting(route, SPEAKS)

  const speak = Effect.fnUntraced(function* (markdown: string) {
    if (!enabled()) return yield* refuse(TURNED_OFF)
    const speech = yield* speaking.withPermits(1)(synthesize(markdown, config.read(speechSection)))
    if (speech?.warnings.length) yield* Effect.logWarning(`Spoken by ${speech.provider}.`, ...speech.warnings)
    return speech
  })

  const addVoiceNote = Effect.fnUntraced(function* (route: RouteId, { markdown, row }: Answer) {
    const speech = isOn(route) ? yield* speak(markdown) : undefined
    if (!speech || !isOn(route)) return
    const path = yield* uploads.keep(`answer.${speech.format}`, speech.bytes)
    // Chat services take no WAV as a voice note.
    const kind = speech.format === "wav" ? "file" : "voice"
    const options = { priority: "notice", replyTo: (yield* outbox.sentAs(row))?.messageId } as const
    yield* outbox.post(route, { spans: [], media: [{ kind, source: { path } }] }, options)
    warned.delete(route)
  })

  const warn = Effect.fnUntraced(function* (route: RouteId, reason: string) {
    yield* Effect.logWarning(`No voice note. ${reason}`)
    if (warned.has(route)) return
    warned.add(route)
    const notice = say(`🔇 No voice note. ${reason}\nTo stop trying: /tts off`)
    yield* outbox.post(route, notice, { priority: "notice" })
  })

  /** They are stored too, so that an answer just before a restart still gets its note. */
  const setWaiting = (route: RouteId, answers: ReadonlyArray<Answer>): Effect.Effect<void> => {
    waiting.set(route, answers)
    return routes.setSetting(route, UNSPOKEN, answers)
  }
  const waitingIn = (route: RouteId): ReadonlyArray<Answer> =>
    waiting.get(route) ?? routes.setting(route, UNSPOKEN)

  const workers = yield* makeWorkers(
    "Speaking in route",
    Effect.fnUntraced(function* (route: RouteId): Effect.fn.Return<Next> {
      const [answer] = waitingIn(route)
      if (!answer) return "idle"
      yield* Effect.catchAll(addVoiceNote(route, answer), ({ message }) => warn(route, message))
      const rest = waitingIn(route).filter(({ row }) => row !== answer.row)
      yield* setWaiting(route, rest)
      return "again"
    }),
    (route) => ({ route }),
  )

  yield* (yield* Hooks).on("answerPosted", ({ route: { id }, ...answer }) =>
    isOn(id)
      ? Effect.zipRight(setWaiting(id, [...waitingIn(id), answer].slice(-MAX_WAITING)), workers.wake(id))
      : Effect.void,
  )

  /** Returns the name of the provider that will speak. */
  const turnOn = Effect.fnUntraced(function* (route: RouteId) {
    if (!enabled()) return yield* refuse(TURNED_OFF)
    const { usable, problems } = yield* readTtsSetup(around, config.read(speechSection))
    if (!usable[0]) return yield* refuse([...problems, NO_VOICE].join(" "))
    yield* routes.setSetting(route, SPEAKS, true)
    warned.delete(route)
    return usable[0].name
  })

  const resume = Effect.gen(function* () {
    for (const { id } of routes.all()) if (waitingIn(id).length > 0) yield* workers.wake(id)
  })

  return { isOn, turnOn, speak, resume }
})

export class VoiceOut extends Context.Tag("c3/speech/VoiceOut")<
  VoiceOut,
  Effect.Effect.Success<ReturnType<typeof make>>
>() {
  static readonly layer = (around: Surroundings) => Layer.scoped(VoiceOut, make(around))
}

export const tts = chatCommand({
  name: "tts",
  section: "conversation",
  usage: "[on|off]",
  summary: "Add a voice note to each answer",
  details: "It applies to this topic only. The text is posted first and never waits.",
  run: Effect.fnUntraced(function* ({ route, args }) {
    const { isOn, turnOn } = yield* VoiceOut
    const wanted = args === "" ? isOn(route.id) : parseSwitch(args)
    if (wanted === undefined) return yield* refuse("Send /tts on or /tts off.")
    if (!wanted) {
      if (args !== "") yield* (yield* Routes).setSetting(route.id, SPEAKS, false)
      return say("Spoken answers are off. To hear them: /tts on")
    }
    const voice = yield* turnOn(route.id)
    return say(`🔊 Spoken answers are on: a voice note follows each answer here. Voice: ${voice}.`)
  }),
})

export const voicePort = Layer.effect(
  Voice,
  Effect.zipWith(VoiceOut, Secrets, ({ speak }, secrets) => ({
    speak: (markdown: string) =>
      Effect.map(
        speak(mask(markdown, secrets.rules(true))),
        (speech) => speech && { bytes: speech.bytes, mime: MEDIA_TYPES[speech.format] },
      ),
  })),
)
