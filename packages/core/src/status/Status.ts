// The one source for `/status`, `c3 status` and every listing.
import { age } from "@c3/util/Text"
import { clockTime } from "@c3/util/Zone"
import { Clock, Context, Effect, Layer } from "effect"
import { Delivery } from "../inbound/Delivery.ts"
import { InboxRepo } from "../inbound/InboxRepo.ts"
import { Channels } from "../outbound/Channels.ts"
import { Outbox } from "../outbound/Outbox.ts"
import type { Channel, ChatGroup } from "../ports/Channel.ts"
import type { RouteId } from "../ports/Route.ts"
import { isPushable, limitAt, type SessionState } from "../ports/SessionState.ts"
import { cardTitle } from "../prompts/Cards.ts"
import { Prompts } from "../prompts/Prompts.ts"
import { Routes } from "../routes/Routes.ts"
import { MIRROR } from "../routes/RouteSettings.ts"
import { Config } from "../runtime/Config.ts"
import { Lifecycle } from "../runtime/Lifecycle.ts"
import { OtherMachines } from "../sessions/OtherMachines.ts"
import { Sessions } from "../sessions/Sessions.ts"
import type { BrokerStatus, RouteStatus, SessionStatus } from "./Api.ts"

const describeDelivery = ({ state, confirmed }: SessionState, now: number): string => {
  if (state._tag === "Away" || state._tag === "Starting") return "waiting"
  if (state._tag === "PullOnly" || state._tag === "BackingOff") return `pull-only (${state.reason})`
  return confirmed
    ? `live: ${confirmed.transport}, confirmed ${age(now - confirmed.at)} ago`
    : `live: ${state.transport}, not yet confirmed`
}

const delayOf = (session: SessionState, now: number, zone: string): string | undefined => {
  const { state, retrying, working } = session
  const limit = limitAt(session, now)
  if (limit) return `at a usage limit until ${clockTime(limit.until, zone)}`
  if (retrying && working) return `retrying: ${retrying}`
  return state._tag === "BackingOff" ? `next push in ${age(state.retryAt - now)}` : undefined
}

const stateOf = (
  holder: SessionState | undefined,
  queued: number,
  cards: number,
  now: number,
): RouteStatus["state"] => {
  if (cards > 0) return "waiting for you"
  if (queued > 0 && (!holder || !isPushable(holder) || limitAt(holder, now))) return "held"
  if (!holder) return "no session"
  return holder.working ? "working" : "idle"
}

const REMOTE_STATES = {
  waiting: "waiting for you",
  working: "working",
  finished: "idle",
  idle: "idle",
} as const

type StatusReport = Partial<Pick<BrokerStatus, "problems" | "notes">>

const make = Effect.gen(function* () {
  const routes = yield* Routes
  const sessions = yield* Sessions
  const inbox = yield* InboxRepo
  const outbox = yield* Outbox
  const prompts = yield* Prompts
  const delivery = yield* Delivery
  const channels = yield* Channels
  const config = yield* Config
  const lifecycle = yield* Lifecycle
  const machines = yield* OtherMachines
  const startedAt = yield* Clock.currentTimeMillis

  const contributors: Array<Effect.Effect<StatusReport>> = []

  /** What takes the place of this machine's view of a route, where there are several. */
  const onMachine = (route: RouteId): Partial<RouteStatus> | undefined => {
    const [members, machine] = [machines.members(), machines.holderOf(route)]
    if (!members) return machine === undefined ? undefined : { machine }
    if (machine === undefined) return sessions.holder(route) && { machine: members.ownName }
    if (members.away.includes(machine)) return { machine, machineIsAway: true }
    const work = members.work.find((it) => it.route === route && it.machine === machine && it.kind !== "task")
    return work
      ? { machine, state: REMOTE_STATES[work.state], ...(work.kind === "agent" && { agent: work.detail }) }
      : { machine }
  }

  const read = Effect.fnUntraced(function* (only?: number) {
    const now = yield* Clock.currentTimeMillis
    const unsent = yield* outbox.unsent
    const waiting = yield* prompts.waiting
    const sessionStatus = (session: SessionState): SessionStatus => ({
      ...session.info,
      route: session.route === null ? null : routes.get(session.route).name,
      connected: session.port !== undefined,
      delivery: describeDelivery(session, now),
      delay: delayOf(session, now, config.zone()),
    })

    const groups = new Map<Channel, ReadonlyArray<ChatGroup>>()
    for (const channel of channels.all()) groups.set(channel, yield* channel.groups)
    const routeStatuses: Array<RouteStatus> = []
    for (const tally of yield* inbox.tallies) {
      if (only !== undefined && tally.route !== only) continue
      const route = routes.get(tally.route)
      const channel = channels.of(route)
      const holder = sessions.holder(route.id)
      const inFlightTokens = delivery.inFlightTokens(route.id)
      const queued =
        inFlightTokens.length > 0 ? yield* inbox.countQueued(route.id, inFlightTokens) : tally.queued
      const cards: Array<RouteStatus["cards"][number]> = []
      for (const prompt of waiting.filter((it) => it.route === route.id)) {
        const sent = prompt.card === undefined ? undefined : yield* outbox.sentAs(prompt.card)
        cards.push({
          title: cardTitle(prompt.request),
          link: sent && channel.link(sent.route, sent.messageId),
        })
      }
      const outgoing = unsent.filter((row) => row.route === route.id)
      routeStatuses.push({
        // Spreading the route would make this loop several times slower.
        id: route.id,
        channel: route.channel,
        chat: route.chat,
        thread: route.thread,
        kind: route.kind,
        name: route.name,
        unreachable: channels.whyUnreachable(route),
        group: groups.get(channel)?.find(({ chat }) => chat === route.chat)?.name ?? null,
        link: channel.link(route),
        state: stateOf(holder, queued, cards.length, now),
        queued,
        onTheirWay: Math.max(0, tally.queued - queued),
        oldestAt: tally.oldestAt,
        aside: tally.aside,
        unsent: outgoing.filter(({ failure }) => failure === null).length,
        failed: outgoing.filter(({ failure }) => failure !== null).length,
        mirror: routes.setting(route.id, MIRROR),
        holder: holder ? sessionStatus(holder) : null,
        cards,
        ...onMachine(route.id),
      })
    }
    const health = yield* Effect.forEach(channels.all(), (channel) => channel.health)
    const reports = yield* Effect.all(contributors)
    const configProblem = config.problem()
    return {
      pid: process.pid,
      now,
      startedAt,
      problems: [
        ...(configProblem ? [`The last good config is still in force. ${configProblem}`] : []),
        ...[...health, ...reports].flatMap(({ problems = [] }) => problems),
        ...(lifecycle.phase() === "running" ? [] : ["c3 is restarting. Messages are stored meanwhile."]),
      ],
      notes: reports.flatMap(({ notes = [] }) => notes),
      channels: health,
      routes: routeStatuses,
      sessions: sessions
        .all()
        .filter(({ route }) => only === undefined || route === only)
        .map(sessionStatus),
    }
  })
  return {
    read: Effect.suspend(() => read()),
    /** The same, with only this route and its holder. */
    readOne: read,
    contribute: (report: Effect.Effect<StatusReport>) => Effect.sync(() => void contributors.push(report)),
  }
})

export class Status extends Context.Tag("c3/core/Status")<Status, Effect.Effect.Success<typeof make>>() {
  static readonly layer = Layer.effect(Status, make)
}

/** What waits on a route, in a few words each. */
export const describeBacklog = (route: RouteStatus, now: number): ReadonlyArray<string> =>
  [
    route.queued > 0 && `${route.queued} queued, oldest ${age(now - (route.oldestAt ?? now))}`,
    route.onTheirWay > 0 && `${route.onTheirWay} on the way to the session`,
    route.aside > 0 && `${route.aside} set aside`,
    route.unsent > 0 && `${route.unsent} waiting to be posted`,
    route.failed > 0 && `${route.failed} not posted`,
  ].filter((part) => part !== false)
