// Runs local programs: ffmpeg, to measure and convert audio, and the system's voice.
import { temporaryFolder } from "@c3/util/Files"
import { execute, type Output } from "@c3/util/Processes"
import { Effect } from "effect"
import { readFile } from "node:fs/promises"
import { join, resolve } from "node:path"
import type { Surroundings } from "./Variables.ts"

const MAX_OUTPUT = 256 * 2 ** 20

/** Undefined when the program is missing or fails. It gets PATH and no other variable, so no key reaches it. */
export const runProgram = (
  { env }: Surroundings,
  program: string,
  args: ReadonlyArray<string>,
  input?: Uint8Array | string,
): Effect.Effect<Output | undefined> =>
  execute([program, ...args], {
    env: { PATH: env.PATH },
    input,
    timeout: 120_000,
    killSignal: "SIGKILL",
    maxOutput: MAX_OUTPUT,
    // ffmpeg reports its measurements there.
    stderrKept: MAX_OUTPUT / 2,
  }).pipe(Effect.orElseSucceed(() => undefined))

export const scratchFolder = temporaryFolder("c3-speech-")

const QUIET = ["-hide_banner", "-nostats"]

/** Only plain containers: a playlist that poses as audio could make ffmpeg open other files or addresses. */
const CONTAINERS = "ogg,mp3,wav,mov,matroska,flac,aac,aiff,amr,asf,caf"
const CONFINED = ["-protocol_whitelist", "file", "-format_whitelist", CONTAINERS]

const reading = (path: string): Array<string> => [...QUIET, ...CONFINED, "-i", `file:${resolve(path)}`, "-vn"]

/** The peak level and the length. Undefined without ffmpeg, or when it cannot read the file. */
export const measure = Effect.fnUntraced(function* (around: Surroundings, path: string) {
  const filter = "aformat=sample_rates=16000:channel_layouts=mono,volumedetect"
  const ran = yield* runProgram(around, "ffmpeg", [...reading(path), "-af", filter, "-f", "null", "-"])
  // A file's own tags are printed too, but indented, and before these lines.
  const last = (name: string): number => {
    const lines = ran?.stderr.matchAll(new RegExp(`^\\[Parsed_volumedetect.*] ${name}: (\\S+)`, "gm")) ?? []
    return Number([...lines].at(-1)?.[1])
  }
  const peakDb = last("max_volume")
  return Number.isNaN(peakDb) ? undefined : { peakDb, seconds: last("n_samples") / 16_000 }
})

const CODECS = { ogg: ["libopus", "-b:a", "32k"], wav: ["pcm_s16le"] }

/** The file's sound alone, as 16 kHz mono. It goes through a file, as a WAV in a pipe states no length. */
export const extractSound = Effect.fnUntraced(
  function* (around: Surroundings, path: string, format: keyof typeof CODECS) {
    const output = join(yield* scratchFolder, `sound.${format}`)
    const encoding = ["-map_metadata", "-1", "-ac", "1", "-ar", "16000", "-c:a", ...CODECS[format]]
    const ran = yield* runProgram(around, "ffmpeg", [...reading(path), ...encoding, output])
    return ran && (yield* Effect.tryPromise(() => readFile(output)))
  },
  Effect.scoped,
  Effect.orElseSucceed(() => undefined),
)

const WAV_TO_MP3 = [...QUIET, "-f", "wav", "-i", "pipe:", "-b:a", "64k", "-f", "mp3", "pipe:"]

export const wavToMp3 = (around: Surroundings, wav: Uint8Array): Effect.Effect<Buffer | undefined> =>
  Effect.map(runProgram(around, "ffmpeg", WAV_TO_MP3, wav), (ran) => ran?.stdout)
