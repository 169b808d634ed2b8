// `/usage`: the plan's limits, and how full each conversation is.
import { inPlace } from "@c3/core/outbound/InPlace"
import { bold, type Piece, say } from "@c3/core/ports/Content"
import type { Route } from "@c3/core/ports/Route"
import { visibleFrom } from "@c3/core/routes/RouteLookup"
import { Routes } from "@c3/core/routes/Routes"
import { Config } from "@c3/core/runtime/Config"
import { chatCommand } from "@c3/core/runtime/Operation"
import { Sessions } from "@c3/core/sessions/Sessions"
import { paragraphs } from "@c3/core/sessions/TurnText"
import { age } from "@c3/util/Text"
import { clockTime, MINUTE } from "@c3/util/Zone"
import { Array as Arrays, Clock, Effect } from "effect"
import { backToPanel, buttonFor } from "../Buttons.ts"
import { hasControl } from "../Panel.ts"
import { awake, findTarget, type Target, tryRefresh } from "../Target.ts"
import { type KnownLimit, PlanLimits, WARN_PERCENT } from "./PlanLimits.ts"

const FRESH_FOR = 5 * MINUTE
const CONTEXTS_SHOWN = 20
const OFFER_COMPACT_PERCENT = 50
const BAR_LENGTH = 10

const bar = (percent: number): string => {
  const filled = Math.min(BAR_LENGTH, Math.max(0, Math.round((percent * BAR_LENGTH) / 100)))
  return `${"▰".repeat(filled)}${"▱".repeat(BAR_LENGTH - filled)} ${Math.floor(percent)}%`
}

const describeLimit = (
  { window, percent, resetsAt, seenAt }: KnownLimit,
  now: number,
  zone: string,
): string => {
  if (resetsAt !== undefined && resetsAt <= now)
    return `\nThe ${window} limit has reset since it was last seen.`
  const notes = [
    resetsAt !== undefined && `resets ${clockTime(resetsAt, zone)}`,
    now - seenAt > FRESH_FOR && `as of ${age(now - seenAt)} ago`,
  ].filter(Boolean)
  const mark = percent >= WARN_PERCENT ? " ⚠️" : ""
  return `\n${bar(percent)} of the ${window} limit${mark}${notes.length > 0 ? `\n${notes.join(", ")}` : ""}`
}

const describeHost = Effect.fnUntraced(function* (host: string, label: string) {
  const limits = (yield* (yield* PlanLimits).all).filter((it) => it.host === host)
  const [now, zone] = [yield* Clock.currentTimeMillis, (yield* Config).zone()]
  const lines = limits.map((limit) => describeLimit(limit, now, zone))
  return [bold(label), ...(lines.length > 0 ? lines : ["\nIt has reported no plan limits."])]
})

const ofTopic = Effect.fnUntraced(function* (target: Target) {
  const session = target.session ?? (yield* Effect.orElseSucceed(awake(target), () => undefined))?.session
  if (session) yield* tryRefresh(session)
  const host = session?.info.host ?? target.agent?.runner ?? ""
  const percent = session?.facts.contextPercent
  const compacts =
    (percent ?? 0) >= OFFER_COMPACT_PERCENT && (yield* hasControl({ ...target, session }, "compact"))
  return {
    ...say(
      ...(yield* describeHost(host, session ? (yield* PlanLimits).labelOf(session) : target.label)),
      percent === undefined ? "" : `\n\n${bar(Math.round(percent))} of this conversation's context`,
    ),
    buttons: [[backToPanel(target), ...(compacts ? [buttonFor(target, "🗜 Compact", "/compact")] : [])]],
  }
})

const ofAll = Effect.fnUntraced(function* (here: Route) {
  const [sessions, routes, limits] = yield* Effect.all([Sessions, Routes, PlanLimits])
  const askable = sessions.all().filter(({ port }) => port?.controls.refreshFacts)
  const onePerHost = new Map(askable.map((it) => [it.info.host, it]))
  yield* Effect.forEach(onePerHost.values(), tryRefresh, { concurrency: "unbounded" })
  const hosts = new Map([
    ...sessions.all().map((it) => [it.info.host, limits.labelOf(it)] as const),
    ...(yield* limits.all).map(({ host, label }) => [host, label] as const),
  ])
  if (hosts.size === 0) return say("No figures yet. They come once a terminal is open or an agent has run.")
  const contexts = Arrays.flatMapNullable(visibleFrom(here, routes.all()), ({ id, name }) => {
    const percent = sessions.holder(id)?.facts.contextPercent
    return percent === undefined ? undefined : { name, percent: Math.round(percent) }
  }).toSorted((left, right) => right.percent - left.percent)
  const lines = contexts.slice(0, CONTEXTS_SHOWN).map(({ name, percent }) => `\n${bar(percent)} in ${name}`)
  const more = contexts.length - lines.length
  const context: ReadonlyArray<Piece> =
    lines.length > 0 ? [bold("Context"), ...lines, more > 0 ? `\n… and ${more} emptier` : ""] : []
  return say(...paragraphs(...(yield* Effect.forEach(hosts, (host) => describeHost(...host))), context))
})

export const usage = chatCommand({
  name: "usage",
  section: "conversation",
  summary: "See how much of your plan and of the context is used",
  details: "Outside a topic it covers every coding agent. c3 warns once when a limit reaches 90%.",
  urgent: true,
  run: Effect.fnUntraced(function* (invocation) {
    const { route, shown } = invocation
    const target = route.kind === "topic" || shown !== undefined ? yield* findTarget(route.id) : undefined
    return yield* inPlace(invocation, yield* target ? ofTopic(target) : ofAll(route))
  }),
})
