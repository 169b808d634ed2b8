// The op `fetch_queue`, and its receipts.
import { Delivery, mayRead } from "@c3/core/inbound/Delivery"
import { asListed, InboxRepo } from "@c3/core/inbound/InboxRepo"
import { MAX_QUEUED } from "@c3/core/inbound/QueueLimits"
import type { Route } from "@c3/core/ports/Route"
import type { Item } from "@c3/core/ports/Session"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Routes } from "@c3/core/routes/Routes"
import { heldRoute } from "@c3/core/runtime/Tools"
import { refuse } from "@c3/util/Refusal"
import { Effect, Schema } from "effect"
import { MAX_FRAME } from "./Frames.ts"
import { toInbound } from "./Inbound.ts"
import { field, type Ops, type Peer, withFields } from "./Peer.ts"

const DEFAULT_LIMIT = 3
const MAX_ID_BYTES = 1024
/** What the messages of one answer may take up. The rest is for its other fields. */
const ROOM = MAX_FRAME - 64 * 1024

export const amountFields = { limit: field.integer, all: field.flag }
const Fetch = Schema.Struct({ id: field.text, ack: field.flag, ...amountFields })

export const amountOf = ({ limit, all }: Schema.Struct.Type<typeof amountFields>): number =>
  all ? MAX_QUEUED : limit > 0 ? Math.min(limit, MAX_QUEUED) : DEFAULT_LIMIT

/** Looks at a route's oldest waiting rows, as many as fit one frame. One that is not ready shows its placeholder. */
export const peek = Effect.fnUntraced(function* (session: SessionState, route: Route, amount: number) {
  const [inbox, routes, delivery] = yield* Effect.all([InboxRepo, Routes, Delivery])
  const inFlightTokens = delivery.inFlightTokens(route.id)
  const rows: Array<Item> = []
  let size = 0
  const waiting = [
    ...(yield* inbox.ready(route.id, amount, inFlightTokens)),
    ...(yield* inbox.pending(route.id)),
  ]
  for (const row of waiting.sort((left, right) => left.id - right.id).slice(0, amount)) {
    if (!mayRead(session, row)) continue
    const item = { ...row, message: asListed(row) }
    size += Buffer.byteLength(JSON.stringify(toInbound(routes, route, item))) + 1
    if (size > ROOM) break
    rows.push(item)
  }
  return { rows, remaining: (yield* inbox.countQueued(route.id, inFlightTokens)) - rows.length }
})

/** `bytesRead` is how much the adapter has sent so far. */
export const makeFetching = Effect.fnUntraced(function* (peer: Peer, bytesRead: () => number) {
  const delivery = yield* Delivery
  const routes = yield* Routes
  const { session } = peer
  const reserved: Array<{ readonly token: string; readonly answeredAt: number }> = []

  /** Core reserves a page at a time, and the answer may hold many. */
  const reserve = Effect.fnUntraced(function* (route: Route, amount: number) {
    const preview = yield* peek(session, route, amount)
    const rows: Array<Item> = []
    const tokens: Array<string> = []
    let { remaining } = preview
    // Fetch at least once, so that core sets aside the rows that this session may not read.
    const wanted = Math.max(preview.rows.length, 1)
    while (rows.length < wanted) {
      const page = yield* delivery.fetch(session, route.id, wanted - rows.length)
      remaining = page.remaining
      if (!page.batch) break
      rows.push(...page.batch.items)
      tokens.push(page.batch.token)
    }
    return { rows, remaining, tokens }
  })

  const fetch = Effect.fnUntraced(function* (request: typeof Fetch.Type) {
    if (Buffer.byteLength(request.id) > MAX_ID_BYTES) return yield* refuse("id is over 1 KiB. Shorten it.")
    const route = routes.get(yield* heldRoute(session))
    const { rows, remaining, tokens } = request.ack
      ? yield* reserve(route, amountOf(request))
      : { ...(yield* peek(session, route, amountOf(request))), tokens: [] }
    const messages = rows.map((row) => toInbound(routes, route, row))
    if (peer.send({ op: "fetch_queue_result", id: request.id, messages, remaining }))
      reserved.push(...tokens.map((token) => ({ token, answeredAt: bytesRead() })))
  })

  const ops: Ops = {
    fetch_queue: {
      run: withFields(Fetch, fetch),
      answer: { op: "fetch_queue_result", echo: "id", failure: (err) => ({ remaining: 0, err }) },
      needsSameVersion: ({ ack }) => ack === true,
    },
  }

  /** A frame confirms only the fetches that were answered before it arrived, since adapters may pipeline. */
  const confirm = (offset: number): Effect.Effect<void> => {
    if (reserved.length === 0) return Effect.void
    return Effect.forEach(
      reserved.splice(0, reserved.filter(({ answeredAt }) => answeredAt <= offset).length),
      ({ token }) => peer.report({ _tag: "Received", token, transport: "fetch" }),
      { discard: true },
    )
  }
  return { ops, confirm }
})
