// What a speech-to-text provider is given, and what it declares.
import type { Effect } from "effect"
import type { Provider } from "../Chain.ts"
import type { Attempt } from "../Http.ts"
import type { Access } from "../Services.ts"
import type { Variables } from "../Variables.ts"
import type { Format } from "./Recording.ts"
import type { Term } from "./Vocabulary.ts"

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
