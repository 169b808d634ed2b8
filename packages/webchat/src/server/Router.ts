import { isDiskFault } from "@c3/core/runtime/DiskFaults"
import { Paths } from "@c3/core/runtime/Paths"
import { Store } from "@c3/core/store/Store"
import { describeDefect } from "@c3/core/store/StoreFaults"
import { Effect, Schema } from "effect"
import type { IncomingMessage, ServerResponse } from "node:http"
import { join } from "node:path"
import { History } from "../History.ts"
import { makeLinks } from "../Links.ts"
import { type Login, LOGIN_IDLE, Logins } from "../Logins.ts"
import { KEY_HEADER } from "../Protocol.ts"
import { makeChatApi } from "./ChatApi.ts"
import { gone, headersForUntrusted, sendFile } from "./Files.ts"
import { type Exchange, type Handler, makeLimit, readJson, reject } from "./Http.ts"
import { notSaved } from "./Receiving.ts"
import { makeStreams } from "./Streams.ts"

const HEADERS = new Map([
  [
    "content-security-policy",
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; " +
      "connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  ],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  ["x-content-type-options", "nosniff"],
  ["referrer-policy", "same-origin"],
  ["cache-control", "no-store"],
])

/** The app holds no data, and is its own login page. */
const APP_FILES = {
  "index.html": "text/html; charset=utf-8",
  "app.js": "text/javascript",
  "worker.js": "text/javascript",
  "app.css": "text/css",
  "app.webmanifest": "application/manifest+json",
  "icon.svg": "image/svg+xml",
  "icon.png": "image/png",
}

const MINUTE = 60_000

// Cookies take no notice of ports, so two brokers on one host need two names.
const cookieName = ({ port }: URL): string => `c3_login${port}`

const loginOf = ({ request: { headers }, url }: Exchange): Login => ({
  cookie: new RegExp(`(?:^|; *)${cookieName(url)}=([\\w-]+)`).exec(headers.cookie ?? "")?.[1] ?? "",
  key: String(headers[KEY_HEADER]),
})

const setCookie = ({ response, url }: Exchange, value: string): void => {
  const life = value === "" ? 0 : LOGIN_IDLE / 1000
  const secure = url.protocol === "https:" ? "; Secure" : ""
  response.setHeader(
    "set-cookie",
    `${cookieName(url)}=${value}; Path=/; Max-Age=${life}; HttpOnly; SameSite=Strict${secure}`,
  )
}

const finish = (response: ServerResponse, status: number, body: unknown): void => {
  if (!response.headersSent)
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body ?? {}))
}

/** Checks who is asking, and hands each request to its handler. */
export const makeRouter = Effect.fnUntraced(function* (
  origins: () => ReadonlyArray<URL>,
  authority: string | undefined,
) {
  const store = yield* Store
  const logins = yield* Logins
  const history = yield* History
  const links = yield* makeLinks
  const streams = yield* makeStreams
  const app = join((yield* Paths).dist, "web")
  const loginLimit = makeLimit(10, MINUTE, "There were too many tries. Wait a minute, then reload.")
  const linkLimit = Effect.zipRight(
    makeLimit(1, MINUTE, "A link was asked for just now. Wait a minute."),
    makeLimit(5, 60 * MINUTE, "Too many links were asked for. At the desk, run: c3 web link"),
  )
  /** A blank store knows no login, and a browser must not take that for having been logged out. */
  const knowsLogins = Effect.suspend(() => (store.inMemory ? notSaved() : Effect.void))

  const appFile = ([name, type]: [string, string]): [string, Handler] => [
    `GET /${name === "index.html" ? "" : name}`,
    (exchange) => sendFile(exchange, join(app, name), { "content-type": type }),
  ]

  const forAnyone: Record<string, Handler> = {
    ...Object.fromEntries(Object.entries(APP_FILES).map(appFile)),
    "GET /ca.crt": (exchange) =>
      authority
        ? sendFile(exchange, authority, { "content-type": "application/x-x509-ca-cert" })
        : reject(404, "This web chat has no certificate authority."),
    "POST /api/login": Effect.fnUntraced(function* (exchange) {
      yield* Effect.zipRight(loginLimit, knowsLogins)
      const { secret } = yield* readJson(exchange, Schema.Struct({ secret: Schema.String }))
      const login = yield* logins.redeem(secret)
      if (!login) return yield* reject(401, "That link has been used or has expired.")
      yield* Effect.logInfo("A browser logged in to the web chat")
      setCookie(exchange, login.cookie)
      return { key: login.key }
    }),
    "POST /api/link": Effect.fnUntraced(function* () {
      yield* linkLimit
      const wasSent = yield* Effect.orElseSucceed(links.send(origins()[0] as URL), () => false)
      if (!wasSent) return yield* reject(409, "c3 cannot reach you on Telegram. Run: c3 web link --print")
    }),
  }

  const forOperator: Record<string, Handler> = {
    ...(yield* makeChatApi),
    "GET /api/events": (exchange) => {
      const login = loginOf(exchange)
      setCookie(exchange, login.cookie)
      return streams.open(
        exchange,
        Effect.map(logins.check(login), (found) => found === "whole"),
      )
    },
    "POST /api/logout": (exchange) => {
      setCookie(exchange, "")
      return Effect.zipRight(logins.revoke(loginOf(exchange).cookie), streams.hangUp)
    },
  }

  const route = Effect.fnUntraced(function* (request: IncomingMessage, response: ServerResponse) {
    const { method, headers, url: target = "" } = request
    const byHost = origins().find(({ host }) => host === headers.host?.toLowerCase())
    if (!byHost)
      return yield* reject(421, "c3 does not answer to this name. Set channels.web.public_url to it.")
    const byOrigin = origins().find(({ origin }) => origin === headers.origin)
    if (!byOrigin && (method !== "GET" || headers.origin !== undefined))
      return yield* reject(403, "c3 answers only its own page.")
    if (!target.startsWith("/")) return yield* reject(400, "That is not a path.")
    const exchange = { request, response, url: new URL(byHost.origin + target) }
    const name = `${method} ${exchange.url.pathname}`
    if (forAnyone[name]) return yield* forAnyone[name](exchange)

    yield* knowsLogins
    const login = yield* logins.check(loginOf(exchange))
    // An image cannot send the key. A file's id is as hard to guess, and only a whole login is told it.
    const [, fileId] = /^GET \/files\/(\w+)$/.exec(name) ?? []
    if (fileId && login !== "none") {
      const file = yield* history.file(fileId)
      return yield* file ? sendFile(exchange, file.path, headersForUntrusted(file.name)) : gone()
    }
    if (login !== "whole") return yield* reject(401, "This browser is not logged in.")
    return yield* forOperator[name]?.(exchange) ?? reject(404, "There is nothing here.")
  })

  const handle = (request: IncomingMessage, response: ServerResponse): Effect.Effect<void> =>
    route(request, response.setHeaders(HEADERS)).pipe(
      Effect.catchAllDefect((defect) =>
        isDiskFault(defect)
          ? notSaved()
          : Effect.zipRight(
              Effect.logError("A web request crashed", defect),
              reject(500, describeDefect(defect)),
            ),
      ),
      Effect.match({
        onSuccess: (body) => finish(response, 200, body),
        onFailure: ({ status, message }) => finish(response, status, { message }),
      }),
    )

  return { handle, hangUp: streams.hangUp }
})
