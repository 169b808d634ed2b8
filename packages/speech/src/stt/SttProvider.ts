// What a speech-to-text provider declares, and the audio and options that it is given.
import type { Effect } from "effect"
import { extname } from "node:path"
import type { Provider } from "../Chain.ts"
import type { Attempt } from "../Http.ts"
import type { Access } from "../Services.ts"
import type { Variables } from "../Variables.ts"
import type { Term } from "./Vocabulary.ts"

/** The formats that providers take, by the extension they expect. The first media type is the one sent. */
const FORMATS = {
  ogg: ["audio/ogg", "audio/opus", ".oga", ".opus"],
  mp3: ["audio/mpeg", "audio/mp3", ".mpga"],
  m4a: ["audio/mp4", "audio/x-m4a", "audio/m4a"],
  wav: ["audio/wav", "audio/x-wav", "audio/wave"],
  flac: ["audio/flac", "audio/x-flac"],
  webm: ["audio/webm", "video/webm"],
  mp4: ["video/mp4"],
}

export type Format = keyof typeof FORMATS

/** Audio on this machine, with what its channel said about it. */
export interface Recording {
  readonly path: string
  readonly mime?: string | undefined
  readonly seconds?: number | undefined
}

export const formatOf = ({ path, mime }: Recording): Format | undefined => {
  const find = (label: string | undefined): Format | undefined =>
    (Object.keys(FORMATS) as Array<Format>).find(
      (format) => label === `.${format}` || FORMATS[format].includes(label ?? ""),
    )
  return find(mime?.split(";")[0]?.trim().toLowerCase()) ?? find(extname(path).toLowerCase())
}

/** Providers go by the name, and several refuse Telegram's `.oga`. The sender's file name is not sent. */
export const asUpload = (bytes: Uint8Array<ArrayBuffer>, format: Format): File =>
  new File([bytes], `audio.${format}`, { type: FORMATS[format][0] as string })

export interface Job {
  readonly access: Access
  readonly model: string
  readonly file: File
  readonly format: Format
  readonly seconds: number | undefined
  /** The same sound as 16 kHz mono WAV, when ffmpeg is there. */
  readonly wav: Effect.Effect<File | undefined>
  /** An ISO 639 code, or undefined to detect it. */
  readonly language: string | undefined
  /** Into English. */
  readonly translate: boolean
  readonly terms: ReadonlyArray<Term>
  readonly variables: Variables
}

export interface SttProvider extends Provider {
  /** The default when translating, where `model` cannot. */
  readonly translationModel?: string
  readonly timeoutSeconds: number
  /** Empty text means that it heard no speech. */
  transcribe(job: Job): Attempt<string>
}
