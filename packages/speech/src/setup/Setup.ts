// Speech's commands, and what it adds to `c3 doctor`.
import { command, json, lazy, option, optionalWord, phrase, toggle, word } from "@c3/core/runtime/CliCommand"
import type { Direction } from "../Variables.ts"

const use = () => import("../cli/Use.ts")
const setUp = lazy(async () => (await import("../cli/Setup.ts")).setUp)

const provider = option("provider", "NAME", "Use only this provider")

const setupParams = {
  provider: optionalWord("PROVIDER"),
  key: option("key", "KEY", "The API key, or - for standard input; else the provider's variable"),
  url: option("url", "URL", "The address of your own server, or of a proxy"),
  model: option("model", "MODEL", "A model other than the default"),
  chain: option("chain", "LIST", "The providers to try, in order, with commas"),
  language: option("language", "CODE", "The language, such as en or hi; auto to detect it"),
  remove: toggle("remove", "Forget the provider's key and settings"),
}
const SETUP_DETAILS = "It writes speech.env beside the config. A running broker needs no restart."

const check = (direction: Direction, summary: string) =>
  command({
    name: `${direction} check`,
    summary,
    details: "It looks at keys and programs, and calls no provider unless you add --live.",
    params: { live: toggle("live", "Make one small real call to each provider that is ready"), json },
    run: (options) => lazy(async () => (await use()).check)(direction, options),
  })

const localCommands = [
  command({
    name: "setup stt",
    summary: "Set up a provider that transcribes voice notes",
    details: SETUP_DETAILS,
    params: { ...setupParams, translate: option("translate", "on|off", "Translate notes into English") },
    run: (options) => setUp("stt", options),
  }),
  command({
    name: "setup tts",
    summary: "Set up a provider that speaks answers",
    details: SETUP_DETAILS,
    params: { ...setupParams, voice: option("voice", "VOICE", "A voice other than the default") },
    run: (options) => setUp("tts", options),
  }),
  command({
    name: "stt",
    summary: "Transcribe an audio file, as a voice note would be",
    params: { file: word("FILE"), provider, json },
    run: lazy(async () => (await use()).transcribe),
  }),
  check("stt", "Show which providers would transcribe a voice note"),
  command({
    name: "tts say",
    summary: "Speak text or Markdown into an audio file",
    details:
      "With no text, it reads standard input. With no --out, the audio goes to a pipe, or else a temporary file.",
    params: { text: phrase("TEXT"), out: option("out", "FILE", "Where to write the audio"), provider },
    run: lazy(async () => (await use()).say),
  }),
  check("tts", "Show which providers would speak an answer"),
]

export const speechSetup = {
  localCommands,
  checks: { optional: lazy(async () => (await use()).checkSpeech) },
  setup: { extra: lazy(async () => (await import("../cli/Setup.ts")).offerVoice) },
}
