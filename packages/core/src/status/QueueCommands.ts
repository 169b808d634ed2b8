// `/queue` and `/drain`, for topics.
import { refuse } from "@c3/util/Refusal"
import { age, count, preview } from "@c3/util/Text"
import { splitWords } from "@c3/util/Words"
import { Clock, Effect } from "effect"
import { Delivery } from "../inbound/Delivery.ts"
import { asListed, InboxRepo } from "../inbound/InboxRepo.ts"
import { QueueLimits } from "../inbound/QueueLimits.ts"
import { bold, code, say } from "../ports/Content.ts"
import type { Route, RouteId } from "../ports/Route.ts"
import { findByName, visibleFrom } from "../routes/RouteLookup.ts"
import { Routes } from "../routes/Routes.ts"
import type { Invocation } from "../runtime/Commands.ts"
import { chatCommand } from "../runtime/Operation.ts"
import { Store } from "../store/Store.ts"
import {
  DRAIN_EXAMPLES,
  parseDrain,
  type Reference,
  select,
  type Selector,
  toReference,
} from "./DrainGrammar.ts"
import { describeBacklog, Status } from "./Status.ts"

const PAGE = 25

const numbered = Effect.fnUntraced(function* (here: Route) {
  const { routes } = yield* (yield* Status).read
  return visibleFrom(here, routes).filter(({ queued, aside }) => queued + aside > 0)
})

const resolve = Effect.fnUntraced(function* (here: Route, reference: Reference, among: ReadonlyArray<Route>) {
  if ("name" in reference) return yield* findByName(among, reference.name)
  const { serial } = reference
  const queue = (yield* numbered(here))[serial - 1]
  const route = among.find(({ id }) => id === queue?.id)
  return (
    route ??
    (yield* refuse(`/queue lists no queue number ${serial}. For a topic named so, write name:${serial}`))
  )
})

/** Queued rows, but for those on their way to a session. */
const waiting = Effect.fnUntraced(function* (route: RouteId) {
  const rows = yield* (yield* InboxRepo).list(route, "queued")
  const inFlight = (yield* Delivery).inFlightTokens(route)
  return rows.filter(({ token }) => token === null || !inFlight.includes(token))
})

const listQueues = Effect.fnUntraced(function* (here: Route) {
  const queues = yield* numbered(here)
  if (queues.length === 0) return say("Nothing is queued.")
  const now = yield* Clock.currentTimeMillis
  return say(
    ...queues.flatMap((queue, index) => [
      `${index + 1}. `,
      bold(queue.name),
      `: ${describeBacklog(queue, now).join("; ")}\n`,
    ]),
    "\nTo read one, send ",
    code("/queue 1"),
  )
})

/** One page of a route's queue. */
export const describeQueue = Effect.fnUntraced(function* (route: Route, start = 1) {
  const rows = yield* waiting(route.id)
  const now = yield* Clock.currentTimeMillis
  const next = start + PAGE
  const aside = (yield* (yield* Status).readOne(route.id)).routes[0]?.aside ?? 0
  return say(
    bold(route.name),
    `: ${count(rows.length, "message")} queued`,
    ...rows
      .slice(start - 1, next - 1)
      .map(asListed)
      .flatMap((message, index) => [
        `\n${start + index}. ${preview(message.sender.name, 24)}, ${age(now - message.sentAt)} ago: `,
        code(preview(message.text) || "(no text)"),
      ]),
    ...(next <= rows.length ? ["\n\nMore: ", code(`/queue "${route.name}" ${next}`)] : []),
    ...(aside > 0
      ? [
          `\n\n${aside} set aside. At the desk, this brings them back: `,
          code(`c3 queue restore "${route.name}"`),
        ]
      : []),
  )
})

const showQueue = Effect.fnUntraced(function* ({ route: here, args }: Invocation) {
  const words = splitWords(args)
  const visible = visibleFrom(here, (yield* Routes).all())
  const last = words.length > 1 ? toReference(words.slice(-1)) : undefined
  const page = (name: typeof words, start: number) =>
    Effect.flatMap(resolve(here, toReference(name), visible), (route) => describeQueue(route, start))
  if (!last || "name" in last) return yield* page(words, 1)
  return yield* Effect.orElse(page(words, 1), () => page(words.slice(0, -1), Math.max(1, last.serial)))
})

const move = Effect.fnUntraced(function* (source: Route, target: Route, selector: Selector) {
  const [inbox, limits] = yield* Effect.all([InboxRepo, QueueLimits])
  const rows = yield* waiting(source.id)
  const [from, to] = yield* select(selector, rows.length)
  const moving = rows.slice(from - 1, to)
  yield* inbox.move(moving, target.id, source)
  yield* limits.enforceCount(target.id)
  return say(
    `Moved ${count(moving.length, "message")} (${from === to ? from : `${from}-${to}`}) from `,
    bold(source.name),
    " to ",
    bold(target.name),
    `, which now has ${yield* inbox.countQueued(target.id)}. The first: `,
    code(preview(moving[0]?.message.text ?? "") || "(no text)"),
  )
})

const drain = Effect.fnUntraced(function* ({ route: here, args }: Invocation) {
  const routes = yield* Routes
  const { source, selector, target } = yield* parseDrain(args)
  const visible = visibleFrom(here, routes.all())
  const from = yield* resolve(here, source, visible)
  const targets = [...new Set([...visible, ...routes.all().filter(({ kind }) => kind === "dm")])]
  const to = target ? yield* resolve(here, target, targets) : here
  if (from.id === to.id)
    return yield* refuse(`They are in ${to.name} already. Add "to" and another topic's name.`)
  // Numbers shift as queues empty, so the riskier moves need a name.
  if ("serial" in source && (selector.kind === "all" || from.chat !== to.chat))
    return yield* refuse(`For this move, give the queue by name: "${from.name}". Nothing was moved.`)
  return yield* (yield* Store).transaction(move(from, to, selector))
})

export const queueCommands = [
  chatCommand({
    name: "queue",
    usage: "[TOPIC] [START]",
    alsoIn: "queue",
    summary: "See held messages",
    details: "Alone it numbers the queues. With a name or a number it lists that queue, 25 at a time.",
    isReport: true,
    run: (invocation) => (invocation.args === "" ? listQueues(invocation.route) : showQueue(invocation)),
  }),
  chatCommand({
    name: "drain",
    usage: "TOPIC WHICH [to TOPIC]",
    section: "queue",
    summary: "Move held messages to another topic",
    details: `Without "to", they come here. ${DRAIN_EXAMPLES}`,
    run: drain,
  }),
]
