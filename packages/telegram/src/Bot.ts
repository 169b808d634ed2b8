// The bot that the config names at this moment.
import { Config } from "@c3/core/runtime/Config"
import { Context, Effect, Either, Config as Environment, Layer, Redacted } from "effect"
import { apiUrls, type Call, CallFailed, makeCall } from "./BotClient.ts"
import { type Settings, telegramSection } from "./Settings.ts"

const make = Effect.gen(function* () {
  const config = yield* Config
  const override = yield* Effect.orElseSucceed(Environment.string("C3_TELEGRAM_API_URL"), () => "")
  const settings = (): Settings => config.read(telegramSection)
  let last: { readonly target: string; readonly call: Call } | undefined

  /** The same function until the token or the address changes. Left says why there is none, and the fix. */
  const connection = (): Either.Either<Call, string> => {
    const { enabled, token } = settings()
    if (!enabled) return Either.left("Telegram is switched off. Set channels.telegram.enabled to true.")
    if (!token) return Either.left("There is no bot token yet. Run: c3 setup")
    return Either.map(apiUrls(settings(), override), (urls) => {
      const target = [Redacted.value(token), ...urls].join(" ")
      if (last?.target !== target) last = { target, call: makeCall(token, urls) }
      return last.call
    })
  }

  const call: Call = (request, deadline) =>
    Effect.suspend(connection).pipe(
      Effect.mapError((description) => new CallFailed({ code: "unconfigured", description })),
      Effect.flatMap((current) => current(request, deadline)),
    )

  return { settings, connection, call }
})

export class Bot extends Context.Tag("c3/telegram/Bot")<Bot, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Bot, make)
}
