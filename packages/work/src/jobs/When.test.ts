import { seeded } from "@c3/testkit/Fuzz"
import { DAY, localDay, MINUTE, showTime, wallClock } from "@c3/util/Zone"
import { expect, it } from "@effect/vitest"
import { Effect, FastCheck } from "effect"
import { nextRun } from "./Rule.ts"
import { readRequest, readWhen } from "./When.ts"

// A Thursday, 12:00 in Berlin.
const setting = { now: Date.parse("2027-03-25T11:00:00Z"), zone: "Europe/Berlin", floorMinutes: 15 }
const read = (line) =>
  Effect.match(readRequest(line, setting), {
    onSuccess: ({ when, text }) => `${when.rule.kind} ${showTime(when.first, setting.zone)}: ${text}`,
    onFailure: ({ message }) => message,
  })

it.effect.each([
  ["+30m|tea", "once Thu 25 Mar 2027 12:30: tea"],
  ["+1h30m 5 push-ups", "once Thu 25 Mar 2027 13:30: 5 push-ups"],
  ["15:00 call mom", "once Thu 25 Mar 2027 15:00: call mom"],
  ["5pm get milk", "once Thu 25 Mar 2027 17:00: get milk"],
  ["15:00 on call", "once Thu 25 Mar 2027 15:00: on call"],
  ["9:30 — Stand Up", "once Fri 26 Mar 2027 09:30: Stand Up"],
  ["me in 10 minutes to stir", "once Thu 25 Mar 2027 12:10: stir"],
  ["“Tomorrow  9AM” two\nlines", "once Fri 26 Mar 2027 09:00: two\nlines"],
  ["tomorrow 9am|ls | wc", "once Fri 26 Mar 2027 09:00: ls | wc"],
  ["tonight at 8 bins", "once Thu 25 Mar 2027 20:00: bins"],
  ["tomorrow noon lunch", "once Fri 26 Mar 2027 12:00: lunch"],
  ["on monday at 9am x", "once Mon 29 Mar 2027 09:00: x"],
  ["2027-04-05 09:00 x", "once Mon 5 Apr 2027 09:00: x"],
  ["2027-04-05T09:00:00Z|x", "once Mon 5 Apr 2027 11:00: x"],
  ["2027-03-28 02:30 x", "once Sun 28 Mar 2027 03:30: x"],
  ["9am EST|x", "once Thu 25 Mar 2027 15:00: x"],
  ["daily 09:00 daily digest", "calendar Fri 26 Mar 2027 09:00: daily digest"],
  ["every day at 5 pm x", "calendar Thu 25 Mar 2027 17:00: x"],
  ["weekdays 08:30 x", "calendar Fri 26 Mar 2027 08:30: x"],
  ["weekly mon 09:00 x", "calendar Mon 29 Mar 2027 09:00: x"],
  ["every Tue and Sat at noon x", "calendar Sat 27 Mar 2027 12:00: x"],
  ["monthly 1st 12am rent", "calendar Thu 1 Apr 2027 00:00: rent"],
  ["every 2h until 2027-12-31 x", "interval Thu 25 Mar 2027 14:00: x"],
  ["daily 09:00 until 31 March x", "calendar Fri 26 Mar 2027 09:00: x"],
  ["0 9 1 * * rent", "calendar Thu 1 Apr 2027 09:00: rent"],
  ["cron */15 9-17 * * MON-FRI|x", "calendar Thu 25 Mar 2027 12:15: x"],
])("reads %j", ([line, expected]) => Effect.map(read(line), (result) => expect(result).toBe(expected)))

it.effect.each([
  ["", /Start with a time.*15:00 call mom/],
  ["call mom", /Start with a time/],
  ["25:00 x", /Start with a time/],
  ["15:00 tomorow|x", /is not a time/],
  ["tomorrow at 9 x", /morning or evening. Write 9am or 9pm/],
  ["5:30 x", /Write 5:30am or 5:30pm/],
  ["daily 5 x", /morning or evening/],
  ["tomorrow x", /needs a time of day/],
  ["daily x", /needs a time of day, such as: daily 09:00/],
  ["daily 24:10 x", /no such time/],
  ["3/4 9am x", /either way round/],
  ["today 8am x", /has passed: it is Thu 25 Mar 2027 12:00 in Europe\/Berlin/],
  ["25 March 8am x", /has passed/],
  ["+0m x", /has passed/],
  ["+99999999999999999999w x", /ten years/],
  ["15:00 sun cream", /Put \| after it/],
  ["9am every day pills", /Put \| after it/],
  ["daily 09:00 until whenever x", /Put \| after it/],
  ["daily 09:00 until 2026-01-01 x", /would never run/],
  ["0 0 30 2 *|x", /would never run/],
  ["every 5m x", /no faster than this: every 15m/],
  ["0,5 9 * * *|x", /no faster/],
  ["99 9 * * *|x", /minute.*0 9 1 \* \*/],
])("explains %j", ([line, expected]) => Effect.map(read(line), (result) => expect(result).toMatch(expected)))

const ZONES = [
  "Europe/Berlin",
  "America/New_York",
  "Australia/Lord_Howe",
  "America/Santiago",
  "Asia/Kathmandu",
]
const CHANGES = ["03-14", "03-28", "04-04", "09-05", "10-03", "10-31", "11-07"]
const SEEDED = { fastCheck: seeded(6, 100) }
const pad = (value) => String(value).padStart(2, "0")

it.effect.prop(
  "a daily time, however it is spelled, fires once on each local day around a clock change",
  [
    FastCheck.constantFrom(...ZONES),
    FastCheck.constantFrom(...CHANGES),
    FastCheck.constantFrom(0, 1, 2, 3, 9, 12, 22),
    FastCheck.nat(59),
    FastCheck.boolean(),
  ],
  Effect.fnUntraced(function* ([zone, day, hour, minute, spoken]) {
    const now = Date.parse(`2027-${day}`) - 3 * DAY
    const words = spoken
      ? ` Every\u00a0DAY at ${hour % 12 || 12}:${pad(minute)} ${hour < 12 ? "a.m." : "PM"}`
      : `daily ${pad(hour)}:${pad(minute)}`
    const { rule, first } = yield* readWhen(words, { ...setting, now, zone })
    const runs = [first]
    while (runs.length < 6) runs.push(yield* nextRun(rule, runs.at(-1), zone))
    const days = runs.map((at) => (Date.parse(localDay(at, zone)) - Date.parse(localDay(first, zone))) / DAY)
    expect(days).toEqual([0, 1, 2, 3, 4, 5])
    const moved = runs.filter((at) => wallClock(at, zone).getTime() % DAY !== (hour * 60 + minute) * MINUTE)
    expect(moved.length).toBeLessThanOrEqual(1)
    // A broker that starts just before a run finds that same run.
    for (const at of runs) expect(yield* nextRun(rule, at - MINUTE, zone)).toBe(at)
  }),
  SEEDED,
)

const WORDS =
  "every daily weekly monthly until at in on + 0 9 31 99 2h 15m 9am 15:00 25:61 * */20 1-5 l mon sun march tomorrow 3/4 2027-02-30 next | tea"

it.effect.prop(
  "any words give a time in the future or a refusal, never a crash",
  [
    FastCheck.array(FastCheck.oneof(FastCheck.constantFrom(...WORDS.split(" ")), FastCheck.string()), {
      maxLength: 7,
    }),
  ],
  ([words]) =>
    Effect.match(readRequest(words.join(" "), setting), {
      onSuccess: ({ when }) => expect(when.first).toBeGreaterThan(setting.now),
      onFailure: ({ message }) => expect(message).toMatch(/\d/),
    }).pipe(Effect.asVoid),
  SEEDED,
)
