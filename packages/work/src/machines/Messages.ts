// Agents' messages between machines. The hub finds the receiver and names the sender, and the receiver applies its limits.
import { Agents } from "@c3/agents/Agents"
import { Channels } from "@c3/core/outbound/Channels"
import type { Route, RouteId } from "@c3/core/ports/Route"
import { Routes, sameName } from "@c3/core/routes/Routes"
import { operation } from "@c3/core/runtime/Operation"
import { Store } from "@c3/core/store/Store"
import { makeDirectory } from "@c3/machines/hub/Directory"
import { fromMember } from "@c3/machines/hub/MemberCalls"
import { Members } from "@c3/machines/hub/Members"
import { CHANNEL, whereOf } from "@c3/machines/link/Wire"
import { Membership } from "@c3/machines/member/Membership"
import { randomId } from "@c3/util/RandomId"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { foldName } from "@c3/util/Text"
import { Context, Duration, Effect, Layer } from "effect"
import {
  type AgentMessage,
  AgentMessages,
  drop,
  type Dropped,
  MAX_NAME,
  NOT_OPEN,
} from "../messaging/AgentMessages.ts"
import { MessagingRepo } from "../messaging/MessagingRepo.ts"
import { Inventories, sayWhich } from "./Inventories.ts"
import { makeMessageQueue, THE_HUB } from "./MessageQueue.ts"
import { type Outcome, PassMessage, type RelayedMessage } from "./Wire.ts"

/** How long a sender waits to hear of its message. The hub answers sooner, so that a member can pass that on. */
const SENDER_WAITS = Duration.seconds(5)
const HUB_WAITS = Duration.seconds(3)

interface Receiver {
  readonly machine: string
  readonly name: string
  /** Absent when the name is an agent's. */
  readonly topic?: Route | undefined
}

const stamp = (name: string, machine: string): string =>
  `${name.slice(0, MAX_NAME - machine.length - 1)}@${machine}`

const tell = (to: string, { dropped, isHeld }: Outcome): Effect.Effect<string, Refusal> =>
  dropped === undefined
    ? Effect.succeed(
        isHeld ? `Queued for ${to}. c3 tries for 24 hours, so do not send it again.` : `Sent to ${to}.`,
      )
    : refuse(`Dropped: ${dropped}.`)

const orDropped = (receiving: Effect.Effect<Outcome, Dropped | Refusal>): Effect.Effect<Outcome, Refusal> =>
  Effect.catchTag(receiving, "Dropped", ({ reason }) => Effect.succeed({ dropped: reason }))

const make = Effect.gen(function* () {
  const [store, routes, channels, agents] = yield* Effect.all([Store, Routes, Channels, Agents])
  const [members, membership, inventories] = yield* Effect.all([Members, Membership, Inventories])
  const [messages, repo] = yield* Effect.all([AgentMessages, MessagingRepo])
  const directory = yield* makeDirectory
  const queue = yield* makeMessageQueue
  const { machineOf } = members

  /** A topic's name comes before an agent's. Of several machines, the sender's own wins. */
  const findReceiver = Effect.fnUntraced(function* (
    to: string,
    near: string,
  ): Effect.fn.Return<Receiver, Dropped> {
    const { name, machine: given } =
      messages.named(to).length > 0 ? { name: to, machine: undefined } : inventories.split(to)
    const isMeant = (machine: string): boolean => machine === (given ?? machine)
    // Only a member knows which of its topics have opted in.
    const topics = messages
      .named(name)
      .filter(({ id }) => (members.holderOf(id) ?? messages.isOpen(id)) && isMeant(machineOf(id)))
    const machines = topics[0]
      ? [...new Set(topics.map(({ id }) => machineOf(id)))]
      : inventories.withAgent(name).filter(isMeant)
    const [machine, ...others] = machines.includes(near) ? [near] : machines
    if (machine === undefined) return yield* drop(NOT_OPEN)
    if (others.length > 0)
      return yield* drop(`more than one machine has ${name}. Use ${sayWhich(name, machines)}`)
    const there = topics.filter(({ id }) => machineOf(id) === machine)
    if (there.length > 1)
      return yield* drop(
        `it names several topics. Use ${there.map(({ id }) => stamp(`#${id}`, machine)).join(" or ")}`,
      )
    return { machine, name, topic: there[0] }
  })

  const deliverHere = Effect.fnUntraced(function* (
    topic: Route | undefined,
    message: AgentMessage,
    source: string,
  ) {
    if (topic && !messages.isOpen(topic.id)) return yield* drop(NOT_OPEN)
    yield* messages.deliver(topic ?? (yield* messages.find(message.to)), message, source)
  })

  /** Returns the machine that it now waits for, unless the receiver is on the hub. */
  const passOn = Effect.fnUntraced(function* (
    { machine, name, topic }: Receiver,
    message: RelayedMessage,
    origin: RouteId,
    source: string,
  ) {
    const addressed = { ...message, to: name, at: topic && whereOf(topic) }
    if (machine === members.ownName())
      return yield* Effect.as(deliverHere(topic, addressed, source), undefined)
    yield* messages.checkHops(message)
    // This keeps one sender from filling the queue of a machine that is away.
    const excess = yield* repo.admit(`machine:${machine}:${topic?.id ?? foldName(name)}`, source)
    if (excess) return yield* drop(excess)
    return yield* Effect.as(queue.add(machine, origin, addressed), machine)
  }, store.transaction)

  const sendOnHub = Effect.fnUntraced(function* (message: AgentMessage, origin: RouteId) {
    const isTopicsOwn = message.from === messages.addressOf(routes.get(origin))
    const near = isTopicsOwn ? machineOf(origin) : members.ownName()
    const receiver = yield* findReceiver(message.to, near)
    const from = receiver.machine === near ? message.from : stamp(message.from, near)
    const id = randomId()
    const passing = passOn(receiver, { ...message, from, id }, origin, `route:${origin}`)
    return yield* tell(message.to, yield* queue.outcomeOf(id, SENDER_WAITS, passing))
  })

  const sendOnMember = Effect.fnUntraced(function* (message: AgentMessage, origin: RouteId) {
    const own = `@${membership.directory()?.you}`
    // A number before the machine's name is the hub's number for the topic.
    const isOwn = message.to.toLowerCase().endsWith(own) && !message.to.startsWith("#")
    const to = isOwn ? message.to.slice(0, -own.length) : message.to
    if (isOwn)
      return yield* Effect.as(
        deliverHere(undefined, { ...message, to }, `route:${origin}`),
        `Sent to ${message.to}.`,
      )
    if (messages.named(to).some(({ id }) => messages.isOpen(id))) return undefined
    if (agents.find(to) && (yield* Effect.isSuccess(messages.find(to)))) return undefined
    yield* messages.checkHops(message)
    const [id, route] = [randomId(), routes.get(origin)]
    const adding = queue.add(THE_HUB, origin, {
      ...message,
      id,
      at: route.channel === CHANNEL ? whereOf(route) : undefined,
    })
    return yield* tell(to, yield* queue.outcomeOf(id, SENDER_WAITS, Effect.as(adding, THE_HUB)))
  })

  messages.setRelay((message, origin) =>
    membership.joined()
      ? sendOnMember(message, origin)
      : members.all().length > 0
        ? sendOnHub(message, origin)
        : Effect.succeed(undefined),
  )

  /** A member writes in the name of a topic where it may post, or of one of its agents. */
  const senderOf = Effect.fnUntraced(function* (machine: string, { at, from }: RelayedMessage) {
    const [claimed, operator] = [at && directory.find(at), yield* channels.operatorRoute()]
    const origin = claimed && (yield* members.mayPost(claimed.id, machine)) ? claimed : operator
    if (!origin) return yield* drop("no operator is paired on the hub")
    const isAgent = !sameName(from, origin.name) && inventories.withAgent(from).includes(machine)
    return { origin: origin.id, from: stamp(isAgent ? foldName(from) : messages.addressOf(origin), machine) }
  })

  return {
    resume: queue.resume,
    receiveOnHub: Effect.fnUntraced(function* (machine: string, message: RelayedMessage) {
      yield* store.requireDisk
      const id = randomId()
      const accept = Effect.gen(function* () {
        if (!(yield* repo.addReceipt(`machine:${machine}:${message.id}`))) return undefined
        const { origin, from } = yield* senderOf(machine, message)
        return yield* passOn(
          yield* findReceiver(message.to, machine),
          { ...message, id, from },
          origin,
          `machine:${from}`,
        )
      })
      return yield* queue.outcomeOf(id, HUB_WAITS, store.transaction(accept))
    }, orDropped),
    receiveOnMember: Effect.fnUntraced(
      function* (message: RelayedMessage) {
        yield* store.requireDisk
        if (!(yield* repo.addReceipt(`hub:${message.id}`))) return {}
        const topic =
          message.at && (routes.find({ channel: CHANNEL, ...message.at }) ?? (yield* drop(NOT_OPEN)))
        return yield* Effect.as(deliverHere(topic, message, `machine:${message.from}`), {})
      },
      store.transaction,
      orDropped,
    ),
  }
})

export class Messages extends Context.Tag("c3/work/machines/Messages")<
  Messages,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(Messages, make)
}

export const messageOperations = [
  fromMember(PassMessage, (machine, message) =>
    Effect.flatMap(Messages, (it) => it.receiveOnHub(machine, message)),
  ),
  operation({
    ...PassMessage,
    run: (message) => Effect.flatMap(Messages, (it) => it.receiveOnMember(message)),
  }),
]
