import { Channels } from "@c3/core/outbound/Channels"
import { Endpoints } from "@c3/core/runtime/Endpoints"
import { feature } from "@c3/core/runtime/Feature"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { Effect, Layer } from "effect"
import { GetAuthority, LogOut, MakeLink } from "./Api.ts"
import { Audience } from "./Audience.ts"
import { History } from "./History.ts"
import { makeLinks } from "./Links.ts"
import { Logins } from "./Logins.ts"
import { isLocalOnly } from "./Reach.ts"
import { webSection } from "./Settings.ts"
import { webchatSetup } from "./setup/Setup.ts"
import { Site } from "./Site.ts"
import { webTables } from "./Tables.ts"
import { makeChannel } from "./WebChannel.ts"

const register = Effect.gen(function* () {
  const endpoints = yield* Endpoints
  const store = yield* Store
  const logins = yield* Logins
  const site = yield* Site
  const links = yield* makeLinks
  yield* (yield* Channels).register(yield* makeChannel)

  yield* endpoints.serve(
    MakeLink,
    Effect.fnUntraced(function* ({ print }) {
      const { origin } = yield* site.listening
      const wasSent = !print && (yield* links.send(origin))
      return { link: wasSent ? undefined : yield* links.make(origin), isLocalOnly: isLocalOnly(origin) }
    }),
  )
  yield* endpoints.serve(
    LogOut,
    Effect.fnUntraced(function* () {
      const browsers = yield* logins.revokeAll
      yield* Effect.ignore(Effect.flatMap(site.listening, ({ hangUp }) => hangUp))
      if (store.inMemory)
        return yield* refuse("c3's database is unavailable, so the logins may return. Run: c3 doctor")
      return { browsers }
    }),
  )
  yield* endpoints.serve(GetAuthority, () =>
    Effect.flatMap(site.listening, ({ authority, origin }) =>
      authority
        ? Effect.succeed({ ...authority, url: `${origin.origin}/ca.crt` })
        : refuse("The web chat has no certificate authority until channels.web.tls is true."),
    ),
  )
})

/** The web channel. */
export const webchat = feature({
  title: "The web chat",
  sections: [webSection],
  tables: [webTables],
  layer: Layer.effectDiscard(register).pipe(
    Layer.provide(Site.layer),
    Layer.provide(Layer.mergeAll(History.layer, Logins.layer)),
    Layer.provide(Audience.layer),
  ),
  ...webchatSetup,
})
