// Remembers how much of each host's plan is used, and warns once when a limit is near.
import { Runners } from "@c3/agents/Runners"
import { Channels } from "@c3/core/outbound/Channels"
import { Outbox } from "@c3/core/outbound/Outbox"
import { say } from "@c3/core/ports/Content"
import { PlanLimit } from "@c3/core/ports/Facts"
import type { SessionState } from "@c3/core/ports/SessionState"
import { Config } from "@c3/core/runtime/Config"
import { Hooks } from "@c3/core/runtime/Hooks"
import { Store } from "@c3/core/store/Store"
import { preview } from "@c3/util/Text"
import { clockTime, DAY, MINUTE } from "@c3/util/Zone"
import { Clock, Context, Effect, Layer, Option, Schema } from "effect"

export const WARN_PERCENT = 90
const MAX_KEPT = 40
const KEPT_FOR = 30 * DAY
/** Two reports of one window give slightly different times for its end. */
const SAME_RESET = 15 * MINUTE
const STATE_KEY = "plan_limits"

const KnownLimit = Schema.Struct({
  ...PlanLimit.fields,
  host: Schema.String,
  label: Schema.String,
  seenAt: Schema.Number,
  /** The end of the window that has had its warning. */
  warnedUntil: Schema.optional(Schema.Number),
})
export type KnownLimit = typeof KnownLimit.Type

const decodeStored = Schema.decodeUnknownOption(Schema.parseJson(Schema.Array(KnownLimit)))

/** Where the host gives no time, a warning lasts for the window's whole length. */
const endOf = ({ window, resetsAt }: PlanLimit, now: number): number =>
  resetsAt ?? now + (Number(/^(\d+)-hour/.exec(window)?.[1]) * 60 * MINUTE || 7 * DAY)

const wasWarned = ({ resetsAt }: PlanLimit, warnedUntil: number | undefined, now: number): boolean =>
  warnedUntil !== undefined && (now < warnedUntil || (resetsAt ?? Infinity) < warnedUntil + SAME_RESET)

const make = Effect.gen(function* () {
  const store = yield* Store
  const outbox = yield* Outbox
  const channels = yield* Channels
  const config = yield* Config
  const runners = yield* Runners

  const all = Effect.map(store.get(STATE_KEY), (text) => Option.getOrElse(decodeStored(text), () => []))
  const labelOf = ({ info }: SessionState): string => runners.find(info.host)?.label ?? info.label

  const warning = ({ label, percent, window, resetsAt }: KnownLimit): string =>
    `⚠️ ${label} has used ${Math.floor(percent)}% of your plan's ${window} limit.` +
    (resetsAt === undefined ? "" : ` It resets ${clockTime(resetsAt, config.zone())}.`)

  const record = Effect.fnUntraced(function* (session: SessionState, limits: ReadonlyArray<PlanLimit>) {
    const now = yield* Clock.currentTimeMillis
    const { host, reportsTo } = session.info
    // A session that has been idle can still hold the figures of a window that is over.
    const current = limits.slice(0, MAX_KEPT).filter(({ resetsAt = Infinity }) => resetsAt > now)
    const isNear = current.some(({ percent }) => percent >= WARN_PERCENT)
    const route = session.route ?? reportsTo ?? (isNear ? (yield* channels.operatorRoute())?.id : undefined)
    const save = Effect.gen(function* () {
      const known = new Map((yield* all).map((it) => [`${it.host} ${it.window}`, it]))
      const warnings: Array<string> = []
      for (const limit of current) {
        const window = preview(limit.window, 40)
        const before = known.get(`${host} ${window}`)?.warnedUntil
        const warns = route !== undefined && limit.percent >= WARN_PERCENT && !wasWarned(limit, before, now)
        const warnedUntil = warns ? endOf(limit, now) : before
        const latest = { ...limit, window, host, label: labelOf(session), seenAt: now, warnedUntil }
        known.set(`${host} ${window}`, latest)
        if (warns) warnings.push(warning(latest))
      }
      const kept = [...known.values()].filter(({ seenAt }) => seenAt > now - KEPT_FOR).slice(-MAX_KEPT)
      yield* store.set(STATE_KEY, JSON.stringify(kept))
      if (route !== undefined && warnings.length > 0)
        yield* outbox.post(route, say(warnings.join("\n")), { priority: "notice", alert: true })
    })
    yield* store.transaction(save)
  })

  yield* (yield* Hooks).on("sessionEvent", ({ session, event }) =>
    event._tag === "FactsChanged" && event.facts.limits?.length
      ? record(session, event.facts.limits)
      : Effect.void,
  )

  return {
    /** The latest figure of each host's windows, from any session, also one that has ended. */
    all,
    /** The host's name, without that of an agent that runs on it. */
    labelOf,
  }
})

export class PlanLimits extends Context.Tag("c3/controls/PlanLimits")<
  PlanLimits,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.effect(PlanLimits, make)
}
