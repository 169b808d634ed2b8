// Downloads and transcribes a few recordings at a time, for new messages and for `retranscribe`.
import { Downloads } from "@c3/core/inbound/Downloads"
import { Uploads } from "@c3/core/outbound/Uploads"
import { DownloadFailed } from "@c3/core/ports/Channel"
import { type Content, type Piece, say } from "@c3/core/ports/Content"
import type { Attachment } from "@c3/core/ports/Message"
import type { Route } from "@c3/core/ports/Route"
import { Config } from "@c3/core/runtime/Config"
import { shorten } from "@c3/util/Text"
import { Context, Effect, FiberSet, Layer } from "effect"
import { DEFAULTS, speechSection } from "../Settings.ts"
import type { Surroundings } from "../Variables.ts"
import { makeTranscriber } from "./Transcriber.ts"

/** A longer transcript would take several messages, so it goes as a file. */
const MAX_QUOTED = 3500
const EXCERPT = 400

export const AUDIBLE: ReadonlyArray<Attachment["kind"]> = ["voice", "video_note", "audio"]

const quoted = (text: string): Piece => ({ style: "quote", text: `🎤 ${text}` })
const onTimeout = (): DownloadFailed =>
  new DownloadFailed({ retry: true, message: "The download timed out." })

const make = Effect.fnUntraced(function* (around: Surroundings) {
  const config = yield* Config
  const downloads = yield* Downloads
  const uploads = yield* Uploads
  const downloading = yield* Effect.makeSemaphore(4)
  const transcribing = yield* Effect.makeSemaphore(2)
  const transcribe = makeTranscriber(around)

  return {
    settings: () => config.read(speechSection).plugins.stt,
    /** Never blank, so that a transcript cannot pass for typed text or start with a slash. */
    prefix: (): string => {
      const { stt_prefix } = config.read(speechSection).channels.telegram
      return stt_prefix.trim() ? stt_prefix : DEFAULTS.prefix
    },
    download: ({ channel }: Route, attachment: Attachment) =>
      downloads
        .fetch(channel, attachment)
        .pipe(Effect.timeoutFail({ duration: "3 minutes", onTimeout }), downloading.withPermits(1)),
    transcribe: (path: string, { mime, seconds }: Attachment) =>
      Effect.suspend(() => transcribe({ path, mime, seconds }, config.read(speechSection))).pipe(
        transcribing.withPermits(1),
        Effect.tapError(({ message }) => Effect.logWarning(`Not transcribed. ${message}`)),
        Effect.tap(({ provider, warnings }) => Effect.logInfo(`Transcribed by ${provider}.`, ...warnings)),
        Effect.map(({ text }) => text),
      ),
    /** Shows the sender what the agent is told that they said. */
    readback: (text: string): Effect.Effect<Content> => {
      if (text.length <= MAX_QUOTED) return Effect.succeed(say(quoted(text)))
      const ending = text.slice(-EXCERPT).replace(/^\S{0,40}\s|^[\uDC00-\uDFFF]/, "")
      const excerpt = say(quoted(`${shorten(text, EXCERPT)}\n\n…${ending}`))
      return Effect.match(uploads.keep("transcript.txt", Buffer.from(text)), {
        onFailure: () => excerpt,
        onSuccess: (path): Content => ({ ...excerpt, media: [{ kind: "file", source: { path } }] }),
      })
    },
    /** Its fibers belong to the broker, so they outlive the call that starts them. */
    fork: yield* FiberSet.makeRuntime<never>(),
  }
})

export class Transcription extends Context.Tag("c3/speech/Transcription")<
  Transcription,
  Effect.Effect.Success<ReturnType<typeof make>>
>() {
  static readonly layer = (around: Surroundings) => Layer.scoped(Transcription, make(around))
}
