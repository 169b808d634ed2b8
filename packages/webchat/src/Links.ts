import { Channels } from "@c3/core/outbound/Channels"
import { say } from "@c3/core/ports/Content"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { Logins } from "./Logins.ts"
import { isLocalOnly } from "./Reach.ts"
import { CHANNEL } from "./Settings.ts"

export const makeLinks = Effect.gen(function* () {
  const channels = yield* Channels
  const logins = yield* Logins

  const make = (origin: URL): Effect.Effect<string> =>
    Effect.map(logins.invite, (secret) => `${origin.origin}/#login=${secret}`)

  /** The operator's private chat on another channel. */
  const elsewhere = Effect.map(channels.operatorRoute(), (route) =>
    route?.channel === CHANNEL ? undefined : route,
  )

  /** False when there is no other channel. It goes round the outbox, which would store the secret. */
  const send = Effect.fnUntraced(
    function* (origin: URL) {
      const route = yield* elsewhere
      if (!route) return false
      const channel = channels.of(route)
      const content = say(
        "🔑 Log in to c3's web chat. This link works once, for 10 minutes",
        isLocalOnly(origin) ? ", and only on the computer that runs c3" : "",
        `. Do not forward it.\n\n${yield* make(origin)}`,
      )
      for (const part of channel.render(content)) {
        yield* Effect.sleep(yield* channel.delay(route.chat, "send", "card"))
        yield* channel.send(route, part, {
          priority: "card",
          replyTo: undefined,
          silent: false,
          repeat: false,
        })
      }
      return true
    },
    Effect.timeoutFail({ duration: "15 seconds", onTimeout: () => refuse("It took too long.") }),
    Effect.mapError(({ message }) =>
      refuse(`The login link was not sent. ${message} At the desk, run: c3 web link --print`),
    ),
  )

  return { make, send }
})
