// Pushes batches to an adapter, and turns its acks into receipts.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import type { Batch, Reach } from "@c3/core/ports/Session"
import { Routes } from "@c3/core/routes/Routes"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { Deferred, Duration, Effect, Schema } from "effect"
import { toInbound, toMerged } from "./Inbound.ts"
import { always, field, type Ops, type Peer, withFields } from "./Peer.ts"

const ACK_DEADLINE = Duration.seconds(15)
/** Events are never acked. An adapter that is still connected this long after one is taken to have it. */
const EVENT_GRACE = Duration.millis(500)

interface Outstanding {
  readonly token: string
  readonly messageId: number
  readonly outcome: Deferred.Deferred<void, Refusal>
}

const Ack = Schema.Struct({
  update_id: field.integer,
  ok: field.flag,
  count: field.integer,
  delivery_token: field.text,
})

const RenderState = Schema.Struct({
  render_state: Schema.Literal("capable", "probing", "cross_session", "queue_only"),
  render_reason: field.text,
})

export const PUSH: Reach = { mode: "push", transport: "adapter" }
export const pullOnly = (reason: string): Reach => ({
  mode: "pull",
  reason: reason.replace(/\s+/g, " ").slice(0, 120) || "its adapter takes no pushed messages",
})

/** `neverPush` overrides any `render_state`. */
export const makePushes = Effect.fnUntraced(function* (peer: Peer, neverPush: boolean) {
  const inbox = yield* InboxRepo
  const routes = yield* Routes
  /** The last push on each route. It is kept past its deadline, since a late ack still counts. */
  const outstanding = new Map<number, Outstanding>()
  const received = (token: string): Effect.Effect<void> =>
    peer.report({ _tag: "Received", token, transport: "adapter" })

  const deliver = Effect.fnUntraced(function* ({ token, items, more }: Batch) {
    if (peer.session.route === null) return yield* refuse("it is not attached")
    const route = routes.get(peer.session.route)
    const burst = items.filter(({ message }) => !message.event)
    const last = burst.at(-1)
    const pending = more ? (yield* inbox.countQueued(route.id)) - items.length : 0
    for (const event of items.slice(0, items.length - burst.length))
      peer.send({ op: "inbound", inbound: toInbound(routes, route, event) })
    if (!last) return yield* Effect.zipRight(Effect.sleep(EVENT_GRACE), received(token))

    const outcome = yield* Deferred.make<void, Refusal>()
    outstanding.set(route.id, { token, messageId: last.message.id, outcome })
    peer.send({
      op: "inbound",
      inbound: toMerged(routes, route, last, burst),
      pending: pending > 0 ? pending : undefined,
      covered: burst.length,
      delivery_token: token,
    })
    yield* Effect.timeoutFail(outcome, {
      duration: ACK_DEADLINE,
      onTimeout: () => refuse("its adapter did not acknowledge a message within 15 seconds"),
    })
  })

  const acknowledge = Effect.fnUntraced(function* (ack: typeof Ack.Type) {
    const [match, another] = [...outstanding].filter(([, { token, messageId }]) =>
      ack.delivery_token ? token === ack.delivery_token : messageId === ack.update_id,
    )
    if (!match || another) return
    const [route, { token, outcome }] = match
    outstanding.delete(route)
    if (!ack.ok || ack.count < 1)
      return yield* Effect.asVoid(Deferred.fail(outcome, refuse("its adapter could not hand a message over")))
    yield* received(token)
    yield* Deferred.succeed(outcome, undefined)
  })

  const ops: Ops = {
    inbound_delivered: { run: withFields(Ack, acknowledge), needsSameVersion: always },
    render_state: {
      run: withFields(RenderState, ({ render_state: state, render_reason: reason }) => {
        const reach = state === "queue_only" ? pullOnly(reason) : PUSH
        // An adapter may repeat its state after each failure, which must not set off another push.
        const same = reach.mode === "push" && "transport" in peer.session.state
        return neverPush || same ? Effect.void : peer.report({ _tag: "ReachChanged", reach })
      }),
    },
  }
  return { deliver, ops }
})
