// Checks who is asking, and passes each request to its handler.
import { isDiskFault } from "@c3/core/runtime/DiskFaults"
import { describeDefect } from "@c3/core/store/StoreFaults"
import { reject, requestListener } from "@c3/util/Http"
import { MINUTE } from "@c3/util/Zone"
import { Effect, Schema } from "effect"
import type { IncomingMessage, ServerResponse } from "node:http"
import { Audience } from "../Audience.ts"
import { HistoryRepo } from "../HistoryRepo.ts"
import { routeForLinks, sendLink } from "../Links.ts"
import { type Login, LOGIN_IDLE, LoginRepo } from "../LoginRepo.ts"
import { KEY_HEADER } from "../Protocol.ts"
import { appFileHandler } from "./AppFiles.ts"
import { chatApi } from "./ChatApi.ts"
import { conversationApi } from "./ConversationApi.ts"
import { gone, headersForUntrusted, sendFile } from "./Files.ts"
import { operationHandler } from "./PageOperations.ts"
import { pushApi } from "./PushApi.ts"
import { type Exchange, type Handler, makeLimit, notSaved, readJson, requireDisk } from "./Requests.ts"
import { streamEvents } from "./Streams.ts"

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

// Cookies ignore ports, so two brokers on one host need two names.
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

/** `origins` is a function because the port may be unknown until the server listens. */
export const makeRouter = Effect.fnUntraced(function* (
  origins: () => ReadonlyArray<URL>,
  authority: string | undefined,
) {
  const [logins, history, audience] = yield* Effect.all([LoginRepo, HistoryRepo, Audience])
  const loginLimit = makeLimit(10, MINUTE, "There were too many tries. Wait a minute, then reload.")
  const linkLimit = Effect.zipRight(
    makeLimit(1, MINUTE, "A link was asked for just now. Wait a minute."),
    makeLimit(5, 60 * MINUTE, "Too many links were asked for. At the desk, run: c3 web link"),
  )

  const forAnyone: Record<string, Handler> = {
    "GET /ca.crt": (exchange) =>
      authority
        ? sendFile(exchange, authority, { "content-type": "application/x-x509-ca-cert" })
        : reject(404, "This web chat has no certificate authority."),
    "POST /api/login": Effect.fnUntraced(function* (exchange) {
      yield* Effect.zipRight(loginLimit, requireDisk)
      const { secret } = yield* readJson(exchange, Schema.Struct({ secret: Schema.String }))
      const login = yield* logins.redeem(secret)
      if (!login) return yield* reject(401, "That link has been used or has expired.")
      yield* Effect.logInfo("A browser logged in to the web chat")
      setCookie(exchange, login.cookie)
      return { key: login.key }
    }),
    "GET /api/link": () => Effect.map(routeForLinks, (route) => ({ canSend: route !== undefined })),
    "POST /api/link": Effect.fnUntraced(function* () {
      yield* linkLimit
      const wasSent = yield* Effect.orElseSucceed(sendLink(origins()[0] as URL), () => false)
      if (!wasSent) return yield* reject(409, "c3 cannot reach you on Telegram. Run: c3 web link --print")
    }),
  }

  const forOperator: Record<string, Handler> = {
    ...chatApi,
    ...conversationApi,
    ...pushApi(loginOf),
    "GET /api/events": (exchange) => {
      const login = loginOf(exchange)
      setCookie(exchange, login.cookie)
      return streamEvents(exchange.response, login)
    },
    "POST /api/logout": (exchange) => {
      setCookie(exchange, "")
      return Effect.zipRight(logins.revoke(loginOf(exchange).cookie), audience.hangUp)
    },
  }

  const handle = Effect.fnUntraced(function* (request: IncomingMessage, response: ServerResponse) {
    response.setHeaders(HEADERS)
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
    const open = forAnyone[name] ?? appFileHandler(name)
    if (open) return yield* open(exchange)

    // A store in memory knows no login, and a browser must not conclude that it was logged out.
    yield* requireDisk
    const login = yield* logins.check(loginOf(exchange))
    // An image cannot send the key. A file's id is as hard to guess, and only a whole login is told it.
    const [, fileId] = /^GET \/files\/(\w+)$/.exec(name) ?? []
    if (fileId && login !== "none") {
      const file = yield* history.file(fileId)
      return yield* file ? sendFile(exchange, file.path, headersForUntrusted(file.name)) : gone()
    }
    if (login !== "whole") return yield* reject(401, "This browser is not logged in.")
    return yield* (
      (forOperator[name] ?? operationHandler(name))?.(exchange) ?? reject(404, "There is nothing here.")
    )
  })

  return yield* requestListener({
    handle,
    onDefect: (defect) => (isDiskFault(defect) ? notSaved() : reject(500, describeDefect(defect))),
  })
})
