import type { CoreServices } from "@c3/core/Core"
import type { Downloads } from "@c3/core/inbound/Downloads"
import { type Voice } from "@c3/core/ports/Voice"
import type { Paths } from "@c3/core/runtime/Paths"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Clock, Effect, Either, FiberSet, type Scope } from "effect"
import { once } from "node:events"
import { createServer } from "node:http"
import { createServer as createSecureServer } from "node:https"
import type { AddressInfo } from "node:net"
import type { Audience } from "../Audience.ts"
import type { History } from "../History.ts"
import type { Logins } from "../Logins.ts"
import { hostOf, originsOf, planReach } from "../Reach.ts"
import type { Settings } from "../Settings.ts"
import { type Authority, loadIdentity } from "./Identity.ts"
import { makeRouter } from "./Router.ts"

const MAX_CONNECTIONS = 256

export type ServerNeeds = CoreServices | Paths | Voice | Downloads | Audience | History | Logins

export interface Listening {
  readonly origin: URL
  readonly authority: Authority | undefined
  /** Its certificate is due for renewal. */
  readonly isStale: Effect.Effect<boolean>
  /** Ends every event stream. A browser that is still logged in comes back. */
  readonly hangUp: Effect.Effect<void>
}

const ADVICE: Record<string, string> = {
  EADDRINUSE: "another program has that port. End it, or set channels.web.listen to another port",
  EADDRNOTAVAIL: "this machine does not have that address now. Start Tailscale, or mend channels.web.listen",
  EACCES: "that port needs root. Set channels.web.listen to one above 1023",
}

/** Serves the web chat until the scope closes. */
export const listen = Effect.fnUntraced(function* (
  settings: Settings,
): Effect.fn.Return<Listening, Refusal, ServerNeeds | Scope.Scope> {
  const reach = yield* Either.mapLeft(planReach(settings), refuse)
  let origins = originsOf(reach, reach.port)
  const identity = reach.tls ? yield* loadIdentity([...new Set(origins.map(hostOf))]) : undefined
  const { handle, hangUp } = yield* makeRouter(() => origins, identity?.authority.path)
  const fork = yield* FiberSet.makeRuntime()
  const server = identity ? createSecureServer({ key: identity.pem, cert: identity.pem }) : createServer()
  server.maxConnections = MAX_CONNECTIONS
  server.on("request", (request, response) => void fork(handle(request, response)))
  yield* Effect.addFinalizer(() => Effect.sync(() => server.close().closeAllConnections()))
  yield* Effect.tryPromise({
    try: () => once(server.listen(reach.port, reach.host), "listening"),
    catch: (error) => {
      const { code = "", message } = error as NodeJS.ErrnoException
      return refuse(`The web chat cannot listen on ${settings.listen}: ${ADVICE[code] ?? message}.`)
    },
  })
  server.on("error", (error) => void fork(Effect.logWarning("The web chat dropped a connection", error)))
  origins = originsOf(reach, (server.address() as AddressInfo).port)
  return {
    origin: origins[0] as URL,
    authority: identity?.authority,
    isStale: Effect.map(Clock.currentTimeMillis, (now) => now > (identity?.renewAt ?? Infinity)),
    hangUp,
  }
})
