// The web channel, a chat in the browser, with its operations for logins and the certificate authority.
import { Empty } from "@c3/core/runtime/Endpoints"
import { feature } from "@c3/core/runtime/Feature"
import { operation } from "@c3/core/runtime/Operation"
import { Store } from "@c3/core/store/Store"
import { refuse } from "@c3/util/Refusal"
import { count } from "@c3/util/Text"
import { Effect, Layer, Schema } from "effect"
import { MakeLink } from "./Api.ts"
import { Audience } from "./Audience.ts"
import { HistoryRepo } from "./HistoryRepo.ts"
import { makeLink, sendLink } from "./Links.ts"
import { LoginRepo } from "./LoginRepo.ts"
import { isLocalOnly } from "./Origins.ts"
import { Alerts } from "./push/Alerts.ts"
import { Push } from "./push/Push.ts"
import { webSection } from "./Settings.ts"
import { webchatSetup } from "./setup/Setup.ts"
import { Site } from "./Site.ts"
import { webTables } from "./Tables.ts"
import { registerChannel } from "./WebChannel.ts"

const link = operation({
  ...MakeLink,
  run: Effect.fnUntraced(function* ({ print }: { readonly print: boolean }) {
    const { origin } = yield* (yield* Site).listening
    const wasSent = !print && (yield* sendLink(origin))
    return { link: wasSent ? undefined : yield* makeLink(origin), isLocalOnly: isLocalOnly(origin) }
  }),
})

const logOut = operation({
  name: "web/logout",
  summary: "Log every browser out, and cancel unused links",
  input: Empty,
  output: Schema.Struct({ browsers: Schema.Number }),
  run: Effect.fnUntraced(function* () {
    const browsers = yield* (yield* LoginRepo).revokeAll
    yield* (yield* Audience).hangUp
    if (!(yield* Store).inMemory) return { browsers }
    return yield* refuse("c3's database is unavailable, so the logins may return. Run: c3 doctor")
  }),
  show: ({ browsers }) => `Logged out ${count(browsers, "browser")}. Unused links no longer work.`,
}).cli({ name: "web logout", params: {} })

const showAuthority = operation({
  name: "web/ca",
  summary: "Show the certificate that your devices must trust",
  input: Empty,
  output: Schema.Struct({ path: Schema.String, url: Schema.String, fingerprint: Schema.String }),
  run: Effect.fnUntraced(function* () {
    const { authority, origin } = yield* (yield* Site).listening
    if (authority) return { ...authority, url: `${origin.origin}/ca.crt` }
    return yield* refuse("The web chat has no certificate authority until channels.web.tls is true.")
  }),
  show: ({ path, url, fingerprint }) =>
    [
      `File:     ${path}`,
      `Address:  ${url}`,
      `SHA-256:  ${fingerprint}`,
      "",
      "Install it on each device as a trusted authority, once the device shows the same fingerprint.",
      "On an iPhone, also turn it on in Settings > General > About > Certificate Trust Settings.",
    ].join("\n"),
}).cli({ name: "web ca", params: {}, json: true })

export const webchat = feature({
  title: "The web chat",
  sections: [webSection],
  tables: [webTables],
  layer: Layer.effectDiscard(registerChannel).pipe(
    Layer.provideMerge(Site.layer),
    Layer.provideMerge(Alerts.layer),
    Layer.provideMerge(Layer.mergeAll(HistoryRepo.layer, LoginRepo.layer, Push.layer)),
    Layer.provideMerge(Audience.layer),
  ),
  operations: [link, logOut, showAuthority],
  start: Effect.flatMap(Site, (site) => site.start),
  ...webchatSetup,
})
