// Makes login links, and sends them to the operator on another channel.
import { Channels } from "@c3/core/outbound/Channels"
import { say } from "@c3/core/ports/Content"
import { refuse } from "@c3/util/Refusal"
import { Effect } from "effect"
import { LoginRepo } from "./LoginRepo.ts"
import { isLocalOnly } from "./Origins.ts"
import { CHANNEL } from "./Settings.ts"

export const makeLink = Effect.fnUntraced(function* ({ origin }: URL) {
  return `${origin}/#login=${yield* (yield* LoginRepo).invite}`
})

/** The operator's private chat on another channel, if there is one. */
export const routeForLinks = Effect.flatMap(Channels, (channels) =>
  Effect.map(channels.operatorRoute(), (route) => (route?.channel === CHANNEL ? undefined : route)),
)

/** Returns false when there is no other channel. It bypasses the outbox, which would store the secret. */
export const sendLink = Effect.fnUntraced(
  function* (origin: URL) {
    const channels = yield* Channels
    const route = yield* routeForLinks
    if (!route) return false
    const channel = channels.of(route)
    const content = say(
      "🔑 Log in to c3's web chat. This link works once, for 10 minutes",
      isLocalOnly(origin) ? ", and only on the computer that runs c3" : "",
      `. Do not forward it.\n\n${yield* makeLink(origin)}`,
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
