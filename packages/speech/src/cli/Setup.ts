// Runs `c3 setup stt` and `c3 setup tts`, which edit speech.env.
import { forgetRecorded } from "@c3/client/BrokerProcess"
import { installedService } from "@c3/client/InstalledService"
import { print } from "@c3/client/Output"
import { askSecret, atTerminal, confirm } from "@c3/client/Questions"
import { writeText } from "@c3/util/JsonFile"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { parseSwitch } from "@c3/util/Words"
import { Prompt } from "@effect/cli"
import { Effect, Redacted } from "effect"
import { findProvider, type Provider, settingOf, splitList, unknownProvider } from "../Chain.ts"
import { bareValue, editKeyFile, parseKeyFile } from "../KeyFile.ts"
import { accessTo, type Service, switchOf } from "../Services.ts"
import { LANGUAGE_CODE } from "../Settings.ts"
import { STT_PROVIDERS } from "../stt/Providers.ts"
import { TTS_PROVIDERS } from "../tts/Providers.ts"
import { type Direction, keyFile, readPlainText, readVariables, type Variables } from "../Variables.ts"
import { brokerReadiness, loadSpeech, readStdin } from "./Use.ts"

type Flag = "provider" | "key" | "url" | "model" | "voice" | "chain" | "language" | "translate"
type Options = { readonly remove: boolean } & Partial<Record<Flag, string | undefined>>

/** An empty value removes the name, and `undefined` leaves it. */
type Changes = Record<string, string | undefined>

const PROVIDERS: Record<Direction, ReadonlyArray<Provider>> = { stt: STT_PROVIDERS, tts: TTS_PROVIDERS }
const TRY_IT = {
  stt: "To try it, send a voice note, or run: c3 stt FILE",
  tts: "To try it, run: c3 tts say Hello",
}

const stopped = (): Refusal => refuse("Nothing was saved.")

const askAddress = Prompt.text({ message: "Its address, such as http://127.0.0.1:8080" }).pipe(
  Effect.mapError(stopped),
)

const named = (direction: Direction, typed: string, where: string): Effect.Effect<Provider, Refusal> => {
  const found = findProvider(PROVIDERS[direction], typed)
  return found ? Effect.succeed(found) : refuse(unknownProvider(PROVIDERS[direction], where))
}

const changesProvider = ({ key, url, model, voice }: Options): boolean =>
  (key ?? url ?? model ?? voice) !== undefined

const choose = (direction: Direction) => {
  const all = PROVIDERS[direction].filter(({ service }) => service)
  if (!atTerminal())
    return refuse(
      `Name a provider: c3 setup ${direction} PROVIDER --key -\nChoose from: ${all.map(({ name }) => name).join(", ")}.`,
    )
  const choices = all.map((value) => ({
    value,
    title: value.name,
    description: value.service?.hosted ? new URL(value.service.hosted).host : "your own server",
  }))
  return Effect.mapError(Prompt.select({ message: "Which provider?", choices }), stopped)
}

const generalChanges = Effect.fnUntraced(function* (
  direction: Direction,
  { chain, language, translate }: Options,
) {
  const prefix = `C3_${direction.toUpperCase()}`
  const order = yield* Effect.forEach(splitList(chain ?? ""), (name, index) =>
    named(direction, name, `Name ${index + 1} in --chain`),
  )
  const code = language?.trim().replace(/^auto$/i, "")
  if (code && !LANGUAGE_CODE.test(code))
    return yield* refuse("--language takes auto, or a code such as en or hi.")
  if (translate !== undefined && parseSwitch(translate) === undefined)
    return yield* refuse("--translate takes on or off.")
  return {
    [`${prefix}_CHAIN`]: chain && order.map(({ name }) => name).join(","),
    [`${prefix}_LANGUAGE`]: code,
    [`${prefix}_TRANSLATE`]: translate,
  } as Changes
})

/** From the flags, else this shell's variables, else a question. What is stored already is kept. */
const accessChanges = Effect.fnUntraced(function* (service: Service, options: Options, variables: Variables) {
  const typed = options.key === "-" ? yield* readStdin : options.key
  if (typed !== undefined && !service.key) return yield* refuse("That provider takes no key.")
  // People paste the whole NAME=value line.
  const pasted = parseKeyFile(typed ?? "").assignments.find(({ name }) => name === service.key)
  const changes: Changes = {
    [service.url]: options.url ?? process.env[service.url],
    ...(service.key && { [service.key]: pasted?.value ?? typed ?? process.env[service.key] }),
  }
  const needed = switchOf(service)
  if (!changes[needed] && atTerminal() && (!changesProvider(options) || !variables.source(needed)))
    changes[needed] =
      (yield* service.hosted ? Effect.map(askSecret(`Paste your ${needed}`), Redacted.value) : askAddress) ||
      undefined
  const get = (name: string): string | undefined =>
    bareValue(changes[name] ?? variables.get(name) ?? "") || undefined
  if (!get(needed))
    return yield* refuse(
      service.hosted
        ? "Give the key with --key, or with --key - on standard input."
        : "Give the server's address with --url.",
    )
  const secret = (name: string) => (get(name) ? Redacted.make(get(name) as string) : undefined)
  yield* Effect.mapError(accessTo(service, { get, secret }), refuse)
  return changes
})

const providerChanges = Effect.fnUntraced(function* (
  direction: Direction,
  provider: Provider,
  options: Options,
  variables: Variables,
) {
  const { service } = provider
  const own: Changes = {
    [settingOf(direction, provider, "MODEL")]: options.model,
    [settingOf(direction, provider, "VOICE")]: options.voice,
  }
  if (options.remove)
    return Object.fromEntries(
      [...Object.keys(own), service?.key ?? [], service?.url ?? []].flat().map((name) => [name, ""]),
    )
  return { ...own, ...(service && (yield* accessChanges(service, options, variables))) }
})

export const setUp = Effect.fnUntraced(function* (direction: Direction, options: Options) {
  const { around } = yield* loadSpeech
  const general = yield* generalChanges(direction, options)
  const onlyGeneral =
    Object.values(general).some((value) => value !== undefined) &&
    !options.remove &&
    !changesProvider(options)
  const provider =
    options.provider !== undefined
      ? yield* named(direction, options.provider, "That")
      : onlyGeneral
        ? undefined
        : yield* choose(direction)
  const variables = yield* readVariables(around, direction)
  const changes = {
    ...general,
    ...(provider && (yield* providerChanges(direction, provider, options, variables))),
  }
  const values = Object.entries(changes).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, bareValue(value)] as const],
  )
  const [bad] = values.find(([, value]) => /[\p{Cc}\u2028\u2029"]/u.test(value)) ?? []
  if (bad) return yield* refuse(`${bad} must be one line, with no quotes in it.`)
  const path = keyFile(around)
  yield* writeText(path, editKeyFile(yield* readPlainText(path), Object.fromEntries(values)))

  const superseded = yield* forgetRecorded(values.map(([name]) => name))
  const renew = (yield* installedService) ? "c3 service install" : "c3 restart"

  const { providers, problems, names: ready } = yield* brokerReadiness(direction)
  const chosen = providers.find(({ name }) => name === provider?.name)
  const isWorthSaying = chosen?.state === "ready" || (chosen?.state === "not set up" && !options.remove)
  yield* print(
    `Saved in ${path}.`,
    isWorthSaying && `${chosen.name}: ${chosen.detail}`,
    ...problems,
    ...superseded.map(
      (name) => `The broker has an older ${name} from your shell. Unset it there, then run: ${renew}`,
    ),
    chosen?.state === "not in the chain" &&
      `The chain leaves it out. To add it: c3 setup ${direction} --chain ${[...ready, chosen.name].join(",")}`,
    ready.length > 0 ? `c3 will try: ${ready.join(", ")}. ${TRY_IT[direction]}` : "No provider is ready.",
  )
})

export const offerVoice = Effect.fnUntraced(function* () {
  const { enabled, ready } = yield* brokerReadiness("stt")
  if (!enabled || ready) return
  if (yield* confirm("Set up voice notes? That takes a speech provider's key, or your own server.", false))
    return yield* setUp("stt", { remove: false })
  yield* print("To talk to your agents in voice notes, run: c3 setup stt")
})
