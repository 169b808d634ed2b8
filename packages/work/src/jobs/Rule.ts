// When a job runs, and how its next run is found.
import { DAY, localDay, momentOf, wallClock } from "@c3/util/Zone"
import { Effect, Schema } from "effect"

/** The last local day, as 2027-03-31. */
const until = Schema.optional(Schema.String)

/** Stored as JSON. Times are milliseconds since the epoch. */
export const Rule = Schema.Union(
  Schema.Struct({ kind: Schema.Literal("once"), at: Schema.Number }),
  // Elapsed time, which a clock change does not move.
  Schema.Struct({ kind: Schema.Literal("interval"), from: Schema.Number, every: Schema.Number, until }),
  // Five cron fields, read in the user's zone.
  Schema.Struct({ kind: Schema.Literal("calendar"), pattern: Schema.String, until }),
)
export type Rule = typeof Rule.Type

// It is loaded on first use, so that a broker with no jobs never pays for it.
const loadCroner = Effect.promise(() => import("croner"))

/** The next wall-clock times that match. croner is kept in UTC, where no hour repeats or is skipped. */
export const matchesAfter = (
  pattern: string,
  wall: Date,
  amount: number,
): Effect.Effect<ReadonlyArray<number>> =>
  Effect.map(loadCroner, ({ Cron }) =>
    new Cron(pattern, { utcOffset: 0, mode: "5-part" }).nextRuns(amount, wall).map((it) => it.getTime()),
  )

const nextOnCalendar = Effect.fnUntraced(function* (pattern: string, after: number, zone: string) {
  // Just after clocks go forward, a match from inside the gap may still be to come.
  const earlier = wallClock(after - DAY, zone).getTime() + DAY
  let wall = Math.min(earlier, wallClock(after, zone).getTime())
  let best: number | undefined
  while (true) {
    const [match] = yield* matchesAfter(pattern, new Date(wall), 1)
    if (match === undefined) return best
    const at = momentOf(match, zone)
    if (at > after) best = Math.min(at, best ?? at)
    if (at > after && wallClock(at, zone).getTime() === match) return best
    wall = match
  }
})

/** The first occurrence later than `after`, if there is one. Call it outside transactions. */
export const nextRun = Effect.fnUntraced(function* (rule: Rule, after: number, zone: string) {
  if (rule.kind === "once") return rule.at > after ? rule.at : undefined
  const next =
    rule.kind === "interval"
      ? rule.from + (Math.max(0, Math.floor((after - rule.from) / rule.every)) + 1) * rule.every
      : yield* nextOnCalendar(rule.pattern, after, zone)
  return next !== undefined && rule.until !== undefined && localDay(next, zone) > rule.until
    ? undefined
    : next
})
