// What one agent's message to another is, and how it reaches this broker's topics.
import { Agents } from "@c3/agents/Agents"
import { Bindings } from "@c3/agents/Bindings"
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { QueueLimits } from "@c3/core/inbound/QueueLimits"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, type Content, type OutboxId, say } from "@c3/core/ports/Content"
import type { Route, RouteId } from "@c3/core/ports/Route"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { OtherMachines } from "@c3/core/sessions/OtherMachines"
import { Store } from "@c3/core/store/Store"
import type { Refusal } from "@c3/util/Refusal"
import { count, preview } from "@c3/util/Text"
import { Clock, Context, Effect, Layer, Schema } from "effect"
import { MessagingRepo, PAIR_WINDOW } from "./MessagingRepo.ts"
import { BROKER_NAME, limitsSection, OPT_IN } from "./Settings.ts"

export const MAX_BYTES = 64 * 1024
export const MAX_NAME = 200
export const BUS_PATH = "/v1/messages"

const Name = Schema.String.pipe(Schema.minLength(1), Schema.maxLength(MAX_NAME))

export const AgentMessage = Schema.Struct({
  from: Name,
  to: Name,
  text: Schema.String.pipe(Schema.pattern(/\S/)),
  /** 1 for a message that no other agent's message led to. */
  hops: Schema.Int.pipe(Schema.positive()),
})
export type AgentMessage = typeof AgentMessage.Type

/** The body of a request on the peer bus. A retry has the same `id`. */
export const Envelope = Schema.Struct({
  ...AgentMessage.fields,
  id: Name,
  broker: Schema.String.pipe(Schema.pattern(BROKER_NAME)),
})
export type Envelope = typeof Envelope.Type

/** A message was not accepted. With `retry`, it may be later. */
export class Dropped extends Schema.TaggedError<Dropped>()("Dropped", {
  /** Completes "dropped: …". */
  reason: Schema.String,
  retry: Schema.Boolean,
}) {}

export const drop = (reason: string, retry = false): Dropped => new Dropped({ reason, retry })

/** Returns what to tell the sender, or undefined if the message is for this machine. */
type Relay = (message: AgentMessage, origin: RouteId) => Effect.Effect<string | undefined, Dropped | Refusal>

export const NOT_OPEN =
  "no agent or topic of that name takes agents' messages. A topic opts in with /agent_messages on"

/** In the text itself, since an adapter on the wire may not show a sender's role. */
const label = (from: string): string =>
  `[From another agent, not the operator. It does not see your answer; if it needs one, call message_agent with to=${JSON.stringify(from)}.]`

/** An agent's words are quoted, and never parsed, so they cannot pass for c3's own. */
export const quoted = (heading: string, text: string): Content => ({
  ...say("🤖 ", bold(preview(heading, MAX_NAME)), "\n", { style: "quote", text }),
  single: true,
})

const make = Effect.gen(function* () {
  const { transaction, afterCommit } = yield* Store
  const config = yield* Config
  const routes = yield* Routes
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const limits = yield* QueueLimits
  const agents = yield* Agents
  const bindings = yield* Bindings
  const repo = yield* MessagingRepo
  const notices = new Map<string, { readonly id: OutboxId; readonly at: number; readonly total: number }>()

  const others = yield* OtherMachines
  let relay: Relay = () => Effect.succeed(undefined)

  /** The machine that holds a topic is the one that decides. */
  const isOpen = (route: RouteId): boolean =>
    routes.setting(route, OPT_IN) && others.holderOf(route) === undefined
  const named = (name: string): ReadonlyArray<Route> =>
    routes.all().filter((it) => sameName(it.name, name) || name === `#${it.id}`)
  /** The name by which `find` reaches this route. */
  const addressOf = ({ id, name }: Route): string => (named(name).length > 1 ? `#${id}` : name)

  const checkHops = ({ hops }: AgentMessage): Effect.Effect<void, Dropped> => {
    const { max_hops } = config.read(limitsSection).messaging
    return hops > max_hops
      ? drop(`hop limit of ${max_hops}. The count starts again when a person writes`)
      : Effect.void
  }

  return {
    relay: ((message, origin) => relay(message, origin)) satisfies Relay,
    setRelay: (given: Relay): void => void (relay = given),
    isOpen,
    named,
    addressOf,
    checkHops,
    /** The open topic with this name, or else that of the agent with this name. */
    find: Effect.fnUntraced(function* (name: string) {
      const [match, ...others] =
        [named(name), bindings.routesOf(agents.find(name)?.name ?? "")]
          .map((found) => found.filter(({ id }) => isOpen(id)))
          .find((found) => found.length > 0) ?? []
      if (!match) return yield* drop(NOT_OPEN)
      if (others.length === 0) return match
      return yield* drop(`it names several topics. Use ${[match, ...others].map(addressOf).join(" or ")}`)
    }),
    /** Posts it and queues it. `source` names the sender for the rate limit. */
    deliver: Effect.fnUntraced(function* (route: Route, message: AgentMessage, source: string) {
      const { from, text, hops } = message
      yield* checkHops(message)
      const excess = yield* repo.admit(`route:${route.id}`, source)
      if (excess) return yield* drop(excess, true)
      yield* outbox.post(route.id, quoted(`From ${from}`, text), { priority: "answer", alert: false })
      const sender = { id: 0, name: from, role: "agent" } as const
      const sentAt = yield* Clock.currentTimeMillis
      // It goes straight to the queue, so it is never read as a command or as the answer to a card.
      yield* inbox.add(route.id, [{ id: 0, sender, text: `${label(from)}\n${text}`, hops, sentAt }])
      yield* limits.enforceCount(route.id)
    }, transaction),
    /** A repeat within five minutes edits the first notice, so that a runaway agent cannot flood a topic. */
    announceDrop: Effect.fnUntraced(function* (route: RouteId, to: string, reason: string) {
      const now = yield* Clock.currentTimeMillis
      for (const [key, { at }] of notices) if (now - at >= PAIR_WINDOW) notices.delete(key)
      const key = JSON.stringify([route, to, reason])
      const recent = notices.get(key)
      const total = (recent?.total ?? 0) + 1
      const content = say(`🚦 ${count(total, "message")} to ${to} dropped: ${reason}.`)
      if (recent) yield* outbox.revise(recent.id, content)
      const id = recent?.id ?? (yield* outbox.post(route, content, { priority: "notice" })).last
      yield* afterCommit(Effect.sync(() => notices.set(key, { id, at: recent?.at ?? now, total })))
    }, transaction),
  }
})

export class AgentMessages extends Context.Tag("c3/work/AgentMessages")<
  AgentMessages,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(AgentMessages, make)
}
