import { Downloads } from "@c3/core/inbound/Downloads"
import { DownloadFailed } from "@c3/core/ports/Channel"
import type { Attachment } from "@c3/core/ports/Message"
import type { Route } from "@c3/core/ports/Route"
import { Config } from "@c3/core/runtime/Config"
import { Duration, Effect } from "effect"
import { speechSection } from "../Settings.ts"
import type { Surroundings } from "../Variables.ts"
import { makeTranscriber } from "./Transcriber.ts"

const DEFAULT_PREFIX = "[Transcribed voice]: "
const AT_A_TIME = 2
const DOWNLOADS_AT_A_TIME = 4
const DOWNLOAD_DEADLINE = Duration.minutes(3)

export const AUDIBLE: ReadonlyArray<Attachment["kind"]> = ["voice", "video_note", "audio"]

/** The bounded steps that new notes and `retranscribe` share. */
export const makeListener = Effect.fnUntraced(function* (around: Surroundings) {
  const config = yield* Config
  const downloads = yield* Downloads
  const downloading = yield* Effect.makeSemaphore(DOWNLOADS_AT_A_TIME)
  const transcribing = yield* Effect.makeSemaphore(AT_A_TIME)
  const transcribe = makeTranscriber(around)
  const settings = () => config.read(speechSection)

  return {
    settings,
    enabled: (): boolean => settings().plugins?.stt?.enabled ?? true,
    /** Never blank, so that a transcript cannot pass for typed text or start with a slash. */
    prefix: (): string => {
      const configured = settings().channels?.telegram?.stt_prefix
      return configured?.trim() ? configured : DEFAULT_PREFIX
    },
    download: ({ channel }: Route, attachment: Attachment) =>
      downloads.fetch(channel, attachment).pipe(
        Effect.timeoutFail({
          duration: DOWNLOAD_DEADLINE,
          onTimeout: () => new DownloadFailed({ retry: true, message: "The download timed out." }),
        }),
        downloading.withPermits(1),
      ),
    transcribe: (path: string, { mime, seconds }: Attachment) =>
      Effect.suspend(() => transcribe({ path, mime, seconds }, settings())).pipe(
        transcribing.withPermits(1),
        Effect.tapError(({ message }) => Effect.logWarning(`Not transcribed. ${message}`)),
        Effect.tap(({ provider, warnings }) => Effect.logInfo(`Transcribed by ${provider}.`, ...warnings)),
        Effect.map(({ text }) => text),
      ),
  }
})

export type Listener = Effect.Effect.Success<ReturnType<typeof makeListener>>
