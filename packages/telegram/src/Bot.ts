import { Config } from "@c3/core/runtime/Config"
import { Context, Effect, Either, Config as Environment, Layer, Redacted } from "effect"
import { apiUrls, type Call, CallFailed, makeCall } from "./BotClient.ts"
import { type Settings, telegramSection } from "./Settings.ts"

/** The bot that the config names at this moment. */
export class Bot extends Context.Tag("c3/telegram/Bot")<
  Bot,
  {
    readonly settings: () => Settings
    /** The same function until the token or the address changes. Left says why there is none, and the fix. */
    readonly connection: () => Either.Either<Call, string>
    /** Fails as `unconfigured` while there is no connection. */
    readonly call: Call
  }
>() {
  static readonly layer = Layer.effect(
    Bot,
    Effect.gen(function* () {
      const config = yield* Config
      const override = yield* Effect.orDie(
        Environment.string("C3_TELEGRAM_API_URL").pipe(Environment.withDefault("")),
      )
      const settings = (): Settings => config.read(telegramSection)
      let last: { readonly target: string; readonly call: Call } | undefined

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

      return Bot.of({
        settings,
        connection,
        call: (request, deadline) =>
          Effect.suspend(() =>
            Either.match(connection(), {
              onLeft: (description) => Effect.fail(new CallFailed({ code: "unconfigured", description })),
              onRight: (call) => call(request, deadline),
            }),
          ),
      })
    }),
  )
}
