// Reads times that repeat, and spans of time.
import { refuse, type Refusal } from "@c3/util/Refusal"
import { DAY, MINUTE } from "@c3/util/Zone"
import { Effect } from "effect"
import type { Rule } from "./Rule.ts"

const UNITS: Readonly<Record<string, number>> = { s: 1000, m: MINUTE, h: 60 * MINUTE, d: DAY, w: 7 * DAY }
const PART =
  /(\d+(?:\.\d+)?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?![a-z]) ?/g

/** "30m", "1h30m", "2 hours". */
export const readSpan = (text: string): number | undefined =>
  text === "" || text.replace(PART, "") !== ""
    ? undefined
    : Array.from(text.matchAll(PART)).reduce(
        (sum, [, amount, unit = ""]) => sum + Math.round(Number(amount) * (UNITS[unit.charAt(0)] ?? 0)),
        0,
      )

/** Nobody writes 09:30 or 9:30 for the evening, but "5:30" and "at 9" are said of both halves of the day. */
export const checkHalfOfDay = (text: string, hour: number, minute: number): Effect.Effect<void, Refusal> => {
  const isPlain =
    hour === 0 ||
    hour > 12 ||
    /\d ?[ap]\.?m\b|noon|midday|night|morning|evening/.test(text) ||
    new RegExp(`(?<!\\d)(0${hour}${hour > 6 ? `|${hour}` : ""})[:.]\\d\\d`).test(text)
  const time = `${hour}${minute === 0 ? "" : `:${String(minute).padStart(2, "0")}`}`
  return isPlain
    ? Effect.void
    : refuse(`"${text}" could be morning or evening. Write ${time}am or ${time}pm, or a time such as 17:30.`)
}

const CLOCK = /^(.+?),? (?:at )?(?:(\d{1,2})(?:[:.](\d\d))? ?(?:([ap])\.?m\.?)?|(noon|midnight))$/
const WEEKDAYS = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"]

const weekday = (word: string): number =>
  word.length < 3 ? -1 : WEEKDAYS.findIndex((name) => `${name}s`.startsWith(word))

/** Cron's last three fields. */
const readDays = (text: string): string | undefined => {
  if (/^(daily|every ?day)$/.test(text)) return "* * *"
  if (/^(every weekday|weekdays)$/.test(text)) return "* * 1-5"
  if (/^(every weekend|weekends)$/.test(text)) return "* * 0,6"
  const date = /^(?:monthly|every month) (?:on )?(?:the )?(\d{1,2})(?:st|nd|rd|th)?$/.exec(text)?.[1]
  if (date) return `${date} * *`
  const listed = /^(?:weekly|every week|every) (?:on )?(.+)$|^(\w+days)$/.exec(text)
  const days = (listed?.[1] ?? listed?.[2])?.split(/,? and |, ?| /).map(weekday)
  return days && !days.includes(-1) ? `* * ${days.join(",")}` : undefined
}

const CRON = /^(?:cron:? )?((?:[\d*][\d*,/-]* ){2}[\d*l][\d*,/lw-]* [\w*,/-]+ [\w*,/#-]+)$/

/** The forms that repeat, without their `until`. The text is lower case, with single spaces. */
export const readRecurrence = Effect.fnUntraced(function* (
  text: string,
  now: number,
): Effect.fn.Return<Exclude<Rule, { kind: "once" }> | undefined, Refusal> {
  const pattern = CRON.exec(text)?.[1]
  if (pattern) return { kind: "calendar", pattern }
  const period = text === "hourly" ? "1h" : /^every (.+)$/.exec(text)?.[1]
  const every = period && readSpan(period.replace(/^(?=hour$|minute$)/, "1"))
  if (typeof every === "number") return { kind: "interval", from: now, every }
  if (readDays(text)) return yield* refuse(`"${text}" needs a time of day, such as: ${text} 09:00`)

  const [, head = "", hours = "0", minutes = "0", half, word] = CLOCK.exec(text) ?? []
  const days = readDays(head)
  if (!days) return undefined
  const [given, minute] = [word === "noon" ? 12 : Number(hours), Number(minutes)]
  if (minute > 59 || given > (half ? 12 : 23))
    return yield* refuse(`"${text}" has no such time of day. Write it as: ${head} 09:00`)
  yield* checkHalfOfDay(text, given, minute)
  const hour = half ? (given % 12) + (half === "p" ? 12 : 0) : given
  return { kind: "calendar", pattern: `${minute} ${hour} ${days}` }
})
