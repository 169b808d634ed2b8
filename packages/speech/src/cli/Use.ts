// Runs `c3 stt`, `c3 tts` and their checks.
import { brokerEnvironment } from "@c3/client/BrokerProcess"
import { callBroker } from "@c3/client/ControlClient"
import { print, printJson } from "@c3/client/Output"
import { loadConfig } from "@c3/core/runtime/Config"
import { type Findings, ok, warning } from "@c3/core/runtime/Finding"
import { configFile, Paths } from "@c3/core/runtime/Paths"
import { GetStatus } from "@c3/core/status/Api"
import { refuse } from "@c3/util/Refusal"
import { table } from "@c3/util/Table"
import { count } from "@c3/util/Text"
import { Console, Effect } from "effect"
import { mkdtempSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { extname, join } from "node:path"
import { text as readAll } from "node:stream/consumers"
import { withLiveCalls } from "../LiveCheck.ts"
import { speechReadiness } from "../Readiness.ts"
import { speechSection } from "../Settings.ts"
import { makeTranscriber, readSttSetup } from "../stt/Transcriber.ts"
import { makeSynthesizer, NO_VOICE } from "../tts/Synthesizer.ts"
import { type Direction, ENVIRONMENT } from "../Variables.ts"

export const readStdin = Effect.promise(() => readAll(process.stdin))

export const loadSpeech = Effect.gen(function* () {
  const paths = yield* Paths
  const file = yield* loadConfig(configFile(paths), [speechSection])
  const config = yield* Effect.mapError(speechSection(file), refuse)
  return { around: { env: process.env, config: paths.config }, config }
})

/** What a broker in the background could use, as it has none of this shell's keys. */
export const brokerReadiness = Effect.fnUntraced(function* (direction: Direction) {
  const { around, config } = yield* loadSpeech
  const readiness = yield* speechReadiness(direction, { ...around, env: yield* brokerEnvironment }, config)
  const names = readiness.providers.flatMap(({ name, state }) => (state === "ready" ? [name] : []))
  return { ...readiness, names }
})

const findingFor = (direction: Direction, check: string) =>
  Effect.map(brokerReadiness(direction), ({ enabled, ready, names, problems }) => {
    if (!enabled) return ok(check, "switched off in the config")
    if (ready && problems.length === 0) return ok(check, names.join(", "))
    return warning(check, problems.join(" ") || `No provider has a saved key. Run: c3 setup ${direction}`)
  })

const isMember = callBroker(GetStatus, {}).pipe(
  Effect.timeout("10 seconds"),
  Effect.match({ onSuccess: ({ channels }) => channels[0]?.channel === "hub", onFailure: () => false }),
)

export const checkSpeech = (): Findings =>
  Effect.flatMap(isMember, (it) =>
    it
      ? Effect.succeed([ok("Voice", "the hub transcribes and speaks")])
      : Effect.allSuccesses([findingFor("stt", "Voice in"), findingFor("tts", "Voice out")]),
  )

const warn = (warnings: ReadonlyArray<string>): Effect.Effect<void> =>
  Effect.forEach(warnings, (warning) => Console.error(warning), { discard: true })

const WITHOUT_FFMPEG = {
  stt: "ffmpeg is not installed, so silence is not filtered out and a video note is sent whole.",
  tts: "ffmpeg is not installed, so speech from openrouter or espeak-ng comes as a WAV file.",
}

export const check = Effect.fnUntraced(function* (
  direction: Direction,
  { live, json }: { readonly live: boolean; readonly json: boolean },
) {
  const { around, config } = yield* loadSpeech
  const judged = yield* speechReadiness(direction, around, config)
  const readiness = live ? yield* withLiveCalls(judged, direction, around, config) : judged
  const { enabled, ready, providers, ffmpeg, problems } = readiness
  const vocabulary = direction === "stt" ? (yield* readSttSetup(around)).vocabulary : undefined
  const unsaved = providers.filter(({ state, source }) => state === "ready" && source === ENVIRONMENT)
  yield* json
    ? printJson({ ...readiness, vocabulary: vocabulary?.terms })
    : print(
        ...table(providers.map(({ name, state, detail }) => [name, state, state === "broken" ? "" : detail])),
        vocabulary && `Vocabulary: ${count(vocabulary.terms.length, "term")} in ${vocabulary.path}`,
        !ffmpeg && WITHOUT_FFMPEG[direction],
        ...unsaved.map(
          ({ name }) =>
            `A broker that an agent starts does not see this shell's variables. Save them: c3 setup ${direction} ${name}`,
        ),
      )
  if (!enabled) return yield* refuse(`It is turned off. Remove plugins.${direction}.enabled from the config.`)
  const missing = direction === "stt" ? "No provider is ready. Run: c3 setup stt" : NO_VOICE
  if (!ready || problems.length > 0)
    return yield* refuse([...problems, ...(judged.ready ? [] : [missing])].join("\n"))
})

type Options = { readonly provider: string | undefined }

export const transcribe = Effect.fnUntraced(function* (options: Options & { file: string; json: boolean }) {
  const { around, config } = yield* loadSpeech
  const transcript = yield* Effect.mapError(
    makeTranscriber(around)({ path: options.file }, config, options.provider),
    ({ kind, message }) => refuse(kind === "unset" ? `${message} Run: c3 setup stt` : message),
  )
  if (options.json) return yield* printJson(transcript)
  yield* warn(transcript.warnings)
  yield* print(transcript.text)
})

export const say = Effect.fnUntraced(function* (
  options: Options & Record<"text" | "out", string | undefined>,
) {
  const { around, config } = yield* loadSpeech
  const text = options.text ?? (process.stdin.isTTY ? "" : yield* readStdin)
  const speech = yield* makeSynthesizer(around)(text, config, options.provider)
  if (!speech) return yield* refuse("There are no words to speak. Try: c3 tts say Hello")
  const { bytes, format, provider, warnings } = speech
  yield* warn(warnings)
  if (options.out === undefined && !process.stdout.isTTY)
    return yield* Effect.async<void>((resume) => void process.stdout.write(bytes, () => resume(Effect.void)))
  const path = options.out ?? join(mkdtempSync(join(tmpdir(), "c3-")), `speech.${format}`)
  yield* Effect.try({
    try: () => writeFileSync(path, bytes),
    catch: (error) =>
      refuse(`Cannot write ${path} (${(error as NodeJS.ErrnoException).code}). Choose another --out.`),
  })
  if (extname(path).toLowerCase() !== `.${format}`)
    yield* warn([`The audio is ${format}, whatever the file's name.`])
  yield* print(`Wrote ${path}, spoken by ${provider}.`)
})
