// Opens the web chat's port, with or without TLS.
import { listenOnPort } from "@c3/util/Http"
import { refuse } from "@c3/util/Refusal"
import { Clock, Effect, Either } from "effect"
import { createServer } from "node:http"
import { createServer as createSecureServer } from "node:https"
import type { AddressInfo } from "node:net"
import { hostOf, originsOf, planListening } from "../Origins.ts"
import type { Settings } from "../Settings.ts"
import { loadIdentity } from "./Identity.ts"
import { makeRouter } from "./Router.ts"
import { followConversations } from "./Streams.ts"

const MAX_CONNECTIONS = 256

const ADVICE: Record<string, string> = {
  EADDRINUSE: "another program has that port. End it, or set channels.web.listen to another port",
  EADDRNOTAVAIL: "this machine does not have that address now. Start Tailscale, or fix channels.web.listen",
  EACCES: "that port needs root. Set channels.web.listen to one above 1023",
}

/** Serves the web chat until the scope closes. */
export const listen = Effect.fnUntraced(function* (settings: Settings) {
  const plan = yield* Either.mapLeft(planListening(settings), refuse)
  let origins = originsOf(plan, plan.port)
  const identity = plan.tls ? yield* loadIdentity([...new Set(origins.map(hostOf))]) : undefined
  const server = identity ? createSecureServer({ key: identity.pem, cert: identity.pem }) : createServer()
  server.maxConnections = MAX_CONNECTIONS
  server.on("request", yield* makeRouter(() => origins, identity?.authority.path))
  yield* Effect.forkScoped(Effect.interruptible(followConversations))
  yield* Effect.mapError(listenOnPort(server, plan.port, plan.host), ({ code, message }) =>
    refuse(`The web chat cannot listen on ${plan.address}: ${ADVICE[code] ?? message}.`),
  )
  origins = originsOf(plan, (server.address() as AddressInfo).port)
  return {
    origin: origins[0] as URL,
    authority: identity?.authority,
    /** Its certificate is due for renewal. */
    isStale: Effect.map(Clock.currentTimeMillis, (now) => now > (identity?.renewAt ?? Infinity)),
  }
})

export type Listening = Effect.Effect.Success<ReturnType<typeof listen>>
