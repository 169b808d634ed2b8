// Reads the time of a job as people write it.
import { afterOtherInput } from "@c3/util/EventLoop"
import { refuse, type Refusal } from "@c3/util/Refusal"
import { preview } from "@c3/util/Text"
import { DAY, MINUTE, momentOf, showTime, wallClock } from "@c3/util/Zone"
import type { ParsedResult } from "chrono-node"
import { Effect, Either } from "effect"
import { checkHalfOfDay, readRecurrence, readSpan } from "./Recurrence.ts"
import { matchesAfter, nextRun, type Rule } from "./Rule.ts"

/** What a time is read against. */
export interface TimeContext {
  readonly now: number
  readonly zone: string
  readonly floorMinutes: number
}

export interface When {
  /** The person's words, tidied. */
  readonly words: string
  readonly rule: Rule
  readonly first: number
}

export const FORMS =
  "+30m, 15:00, tomorrow 9am, daily 09:00, weekdays 08:30, weekly mon 09:00, every 2h until 31 March, or cron's 0 9 1 * *"
const MAX_WORDS = 16
const MAX_CHARACTERS = 120
const HORIZON = 3660 * DAY

const tidy = (text: string): string =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\p{Cf}|["'“”‘’«»`]/gu, "")
    .replace(/[‐‑–—−]/g, "-")
    .replace(/\s+/g, " ")
    .replace(/^ |[ ,;:]+$/g, "")

let isCompiled = false

/** Compiling all of chrono's patterns takes about 100 ms, so each parser first runs by itself. */
const loadChrono = Effect.gen(function* () {
  const { casual, Chrono } = yield* Effect.promise(() => import("chrono-node"))
  for (const parser of isCompiled ? [] : casual.parsers) {
    yield* afterOtherInput
    // V8 compiles a pattern to machine code on its second run.
    for (const text of ["next friday at 9am", "31 march 15:00"])
      new Chrono({ parsers: [parser], refiners: [] }).parse(text)
  }
  isCompiled = true
  return casual
})

/** Only a reading that accounts for every word counts, so that a typo never moves the time. */
const readDate = Effect.fnUntraced(function* (text: string, { now, zone }: TimeContext) {
  const casual = yield* loadChrono
  const timezone = (wallClock(now, zone).getTime() - now) / MINUTE
  const [result] = casual.parse(text, { instant: new Date(now), timezone }, { forwardDate: true })
  if (!result || result.end || !/^((on|at|this) )?#\.?$/.test(text.replace(result.text, "#")))
    return undefined
  // chrono knows zones named GET, EAT and CAT, which a person more likely meant as words.
  if (/ (get|eat|cat|wet|west|art|pet|got|cast|east)$/.test(text)) return undefined
  const [, left, right] = /(?<![\d/.:-])(\d\d?)(?:\/|[.-](?=\d\d?[.-]))(\d\d?)(?!\d)/.exec(text) ?? []
  if (Number(left) !== Number(right) && Number(left) <= 12 && Number(right) <= 12)
    return yield* refuse(`In "${text}" the day and the month could be either way round. Write it as 4 March.`)
  return result
})

const wallOf = ({ start }: ParsedResult, { now, zone }: TimeContext): number => {
  const [year = 0, month = 1, ...rest] = (["year", "month", "day", "hour", "minute"] as const).map(
    (part) => start.get(part) ?? 0,
  )
  const today = wallClock(now, zone)
  // Once its hour has passed, chrono takes today's date for next year's.
  const isToday =
    start.isCertain("day") &&
    !start.isCertain("year") &&
    month - 1 === today.getUTCMonth() &&
    rest[0] === today.getUTCDate()
  return Date.UTC(isToday ? today.getUTCFullYear() : year, month - 1, ...rest)
}

const readOnce = Effect.fnUntraced(function* (
  text: string,
  context: TimeContext,
): Effect.fn.Return<Rule | undefined, Refusal> {
  const span = readSpan(text.replace(/^(\+ ?|in )/, ""))
  if (span !== undefined) return { kind: "once", at: context.now + span }
  const result = yield* readDate(text, context)
  if (!result) return undefined
  const { start } = result
  const isRelative = result.tags().has("result/relativeDate") && !text.startsWith("next ")
  if (!start.isCertain("hour") && !isRelative)
    return yield* refuse(`"${text}" needs a time of day, such as: tomorrow 9am`)
  if (result.tags().has("parser/ENTimeExpressionParser"))
    yield* checkHalfOfDay(text, start.get("hour") ?? 0, start.get("minute") ?? 0)
  const at = start.isCertain("timezoneOffset")
    ? start.date().getTime()
    : momentOf(wallOf(result, context), context.zone)
  return { kind: "once", at }
})

/** Undefined when the words are no time at all; a refusal when they are one that cannot be used. */
const readRule = Effect.fnUntraced(function* (
  text: string,
  context: TimeContext,
): Effect.fn.Return<Rule | undefined, Refusal> {
  if (text.length > MAX_CHARACTERS) return undefined
  const [, head = text, last] = /^(.+?),? (?:until|till) (.+)$/.exec(text) ?? []
  const rule = yield* readRecurrence(head, context.now)
  if (!rule) return last === undefined ? yield* readOnce(text, context) : undefined
  if (last === undefined) return rule
  const end = yield* readDate(last, context)
  if (!end) return undefined
  if (end.start.isCertain("hour"))
    return yield* refuse(`"until" takes a day and no time, such as: ${head} until 31 March`)
  return { ...rule, until: new Date(wallOf(end, context)).toISOString().slice(0, 10) }
})

/** More than two days of runs at the default floor. */
const GAPS_SEEN = 200

const shortestGap = (rule: Rule, now: number): Effect.Effect<number, Refusal> => {
  if (rule.kind !== "calendar") return Effect.succeed(rule.kind === "interval" ? rule.every : Infinity)
  const isOnceADay = /^\d+ \d+ /.test(rule.pattern)
  return matchesAfter(rule.pattern, new Date(now), isOnceADay ? 2 : GAPS_SEEN).pipe(
    Effect.map((runs) => Math.min(...runs.slice(1).map((at, index) => at - (runs[index] ?? 0)))),
    Effect.catchAllDefect((error) =>
      refuse(`${(error as Error).message.replace(/^\w+: /, "")}. For 09:00 on each 1st, write: 0 9 1 * *`),
    ),
  )
}

const check = Effect.fnUntraced(function* (
  words: string,
  rule: Rule,
  { now, zone, floorMinutes }: TimeContext,
) {
  if ((yield* shortestGap(rule, now)) < floorMinutes * MINUTE)
    return yield* refuse(`A job repeats no faster than this: every ${floorMinutes}m`)
  const span = rule.kind === "once" ? rule.at - now : rule.kind === "interval" ? rule.every : 0
  if (!(span < HORIZON)) return yield* refuse(`"${words}" is over ten years away. Try a time such as +30m.`)
  const first = yield* nextRun(rule, now, zone)
  if (first !== undefined) return { words, rule, first }
  return yield* refuse(
    rule.kind === "once"
      ? `"${words}" has passed: it is ${showTime(now, zone)} in ${zone}. Try +30m, or tomorrow 9am.`
      : `"${words}" would never run. Try: daily 09:00 until 31 December`,
  )
})

const unreadable = (text: string): Refusal =>
  refuse(`"${preview(text)}" is not a time. Write one like ${FORMS}`)

/** Reads words that are a time and nothing else. */
export const readWhen = Effect.fnUntraced(function* (text: string, context: TimeContext) {
  const rule = (yield* readRule(tidy(text), context)) ?? (yield* unreadable(text))
  return yield* check(tidy(text), rule, context)
})

/** Words that can end a time or begin a sentence, as "sun" and "may" can. */
const AMBIGUOUS = /\s((?!am$|pm$|mon$|tue|thu|fri$)[a-z]{2,4}|march|second|morning|night)$/
/** After a time, these show that some of it was not understood. */
const LEFT_OVER = /^(until|till|except|every|each|[ap]\.?m|\d+:\d\d)\b/i
const REPEATS = /^(daily|weekly|monthly|weekdays|weekends)\b/i

/** Reads `WHEN|TEXT`, or a time and then the text, in which case the time is as many words as make one. */
export const readRequest = Effect.fnUntraced(function* (
  line: string,
  context: TimeContext,
): Effect.fn.Return<{ readonly when: When; readonly text: string }, Refusal> {
  const request = line.replace(/^me\s+/i, "")
  const bar = request.indexOf("|")
  if (bar >= 0)
    return { when: yield* readWhen(request.slice(0, bar), context), text: request.slice(bar + 1).trim() }

  const ends = Array.from(
    request.slice(0, MAX_CHARACTERS * 2).matchAll(/\S+/g),
    (it) => it.index + it[0].length,
  )
  for (const end of ends.slice(0, MAX_WORDS).reverse()) {
    const words = tidy(request.slice(0, end))
    const rule = yield* readRule(words, context)
    if (!rule) continue
    const text = request.slice(end).trim()
    const shorter = words.replace(AMBIGUOUS, "")
    const isUnclear =
      LEFT_OVER.test(text) ||
      (rule.kind === "once" && REPEATS.test(text)) ||
      (shorter !== words &&
        Either.getOrUndefined(yield* Effect.either(readRule(shorter, context))) !== undefined)
    if (isUnclear)
      return yield* refuse("It is not clear where the time ends. Put | after it, as in: daily 09:00|stand up")
    return { when: yield* check(words, rule, context), text: text.replace(/^(to|[-–—:])\s+/i, "") }
  }
  return yield* refuse(`Start with a time, as in: 15:00 call mom\nOther times: ${FORMS}`)
})
