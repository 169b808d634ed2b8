// Gets a bot token from the person, checks it with Telegram and saves it.
import { print } from "@c3/client/Output"
import { askSecret, atTerminal, confirm } from "@c3/client/Questions"
import { openConfig } from "@c3/client/Setup"
import { setValues } from "@c3/util/JsonEdits"
import { refuse } from "@c3/util/Refusal"
import { Console, Effect, Either, Option, Redacted } from "effect"
import { text } from "node:stream/consumers"
import { apiUrls, type Call, type CallFailed, makeCall, method } from "../BotClient.ts"
import { classify, WEBHOOK_SET } from "../Failures.ts"
import { telegramKey, telegramSection } from "../Settings.ts"

const HOW_TO_GET_ONE =
  "To get a token, open https://t.me/BotFather, send /newbot and answer its two questions."

export interface TokenOptions {
  readonly token: string | undefined
  readonly deleteWebhook: boolean
}

export const readSettings = Effect.map(openConfig(telegramSection), (config) => config.read(telegramSection))

/** Finds the token in whatever was pasted: alone, in quotes, or inside BotFather's whole message. */
const findToken = (pasted: string): Redacted.Redacted | undefined => {
  const found = pasted.slice(0, 10_000).match(/(?<!\d)\d+:[\w-]*[a-z][\w-]*/gi) ?? []
  const [longest] = found.sort((left, right) => right.length - left.length)
  return longest ? Redacted.make(longest) : undefined
}

const explained = <A>(call: Effect.Effect<A, CallFailed>) =>
  Effect.mapError(call, (failure) => refuse(classify(failure).message))

/** Saves the token only once Telegram has accepted it. */
const accept = Effect.fnUntraced(function* (pasted: string) {
  const token = findToken(pasted)
  if (!token)
    return yield* refuse(
      `That is not a bot token, which is digits, a colon and then letters. ${HOW_TO_GET_ONE}`,
    )
  const config = yield* openConfig(telegramSection)
  const settings = config.read(telegramSection)
  const call = makeCall(
    token,
    yield* Either.mapLeft(apiUrls(settings, process.env.C3_TELEGRAM_API_URL), refuse),
  )
  const { username } = yield* explained(call((api, signal) => api.getMe(signal), "15 seconds"))
  if (!settings.token || Redacted.value(settings.token) !== Redacted.value(token))
    yield* config.update((file) => setValues(file, [[telegramKey("bot_token"), Redacted.value(token)]]))
  yield* print(`✓ The token works. Your bot is @${username}.`)
  return call
})

const askUntilAccepted = Effect.gen(function* () {
  yield* print(HOW_TO_GET_ONE)
  while (true) {
    const result = yield* Effect.either(accept(Redacted.value(yield* askSecret("Paste the bot token"))))
    if (Either.isRight(result)) return result.right
    yield* print(result.left.message)
  }
})

const clearWebhook = Effect.fnUntraced(function* (call: Call, agreed: boolean) {
  // If Telegram does not say, the broker's first poll will.
  const webhook = yield* Effect.option(call((api, signal) => api.getWebhookInfo(signal), "15 seconds"))
  if (Option.isNone(webhook) || !webhook.value.url) return
  const question = "This bot has a webhook, so another service gets its messages. Remove it?"
  if (!agreed && !(yield* confirm(question, false))) return yield* refuse(WEBHOOK_SET)
  yield* explained(call(method("deleteWebhook", {})))
  yield* print("✓ The webhook is removed.")
})

const findCall = Effect.fnUntraced(function* ({ token }: TokenOptions, keepSaved: boolean) {
  const given = token ?? (process.env.C3_BOT_TOKEN || undefined)
  if (given !== undefined && given !== "-") return yield* accept(given)
  const { token: savedToken } = yield* readSettings
  const saved = savedToken && given === undefined ? Redacted.value(savedToken) : undefined
  if (saved && keepSaved)
    return yield* Effect.catchIf(accept(saved), atTerminal, ({ message }) =>
      Effect.zipRight(print(message), askUntilAccepted),
    )
  if (atTerminal()) return yield* askUntilAccepted
  yield* Console.error("Reading the bot token from standard input.")
  const piped = (yield* Effect.promise(() => text(process.stdin))).trim() || saved
  if (piped) return yield* accept(piped)
  return yield* refuse(`No token was given. Pipe it in, set C3_BOT_TOKEN or pass --token. ${HOW_TO_GET_ONE}`)
})

/** Ends with a working token in the config. With `keepSaved`, one that is there already is not asked for again. */
export const setUpToken = (options: TokenOptions, keepSaved: boolean) =>
  Effect.flatMap(findCall(options, keepSaved), (call) => clearWebhook(call, options.deleteWebhook))
