import { FastCheck } from "effect"
import { expect, it } from "vitest"
import { makeRateLimits } from "./RateLimits.ts"

const GROUP = -1_009_000_000_001
const START = 1_000_000

const mostWithin = (times, ms) =>
  Math.max(...times.map((from) => times.filter((at) => at >= from && at < from + ms).length))

/** Sends as fast as the limits allow. */
const saturate = (limits, chat, kind, ms) => {
  const times = []
  for (let now = START; (now += limits.delay(now, chat, kind, "answer")) < START + ms; times.push(now))
    limits.spend(now, chat, kind)
  return times
}

it("keeps a saturated group under 20 a minute, while cards ten seconds apart wait at most 11 s", () => {
  const gaps = FastCheck.array(FastCheck.integer({ min: 100, max: 600 }), { minLength: 1, maxLength: 12 })
  FastCheck.assert(
    FastCheck.property(gaps, (ticks) => {
      const limits = makeRateLimits(() => true)
      const sent = []
      let now = START
      const trySend = (priority) => {
        if (limits.delay(now, GROUP, "send", priority) > 0) return false
        limits.spend(now, GROUP, "send")
        return sent.push(now)
      }
      for (const gap of ticks) {
        for (let tick = 0; tick < gap; tick++, now += 100) trySend("answer")
        const wait = limits.delay(now, GROUP, "send", "card")
        expect(wait).toBeLessThanOrEqual(11_000)
        now += wait
        expect(trySend("card")).toBeTruthy()
      }
      expect(mostWithin(sent, 60_000)).toBeLessThanOrEqual(20)
    }),
    { seed: 3, numRuns: 30 },
  )
})

it("gives answers 17 a minute, and never holds up an ordinary conversation", () => {
  expect(
    saturate(
      makeRateLimits(() => true),
      GROUP,
      "send",
      610_000,
    ).length,
  ).toBeGreaterThanOrEqual(168)
  const limits = makeRateLimits(() => true)
  for (let n = 0; n < 100; n++) {
    const now = START + Math.floor(n / 3) * 15_000
    expect(limits.delay(now, GROUP, "send", "answer")).toBe(0)
    limits.spend(now, GROUP, "send")
  }
})

it("keeps a DM, typing and all chats together within Telegram's limits", () => {
  const dm = saturate(
    makeRateLimits(() => true),
    5,
    "send",
    300_000,
  )
  expect([mostWithin(dm, 1), mostWithin(dm, 60_000)]).toEqual([5, 60])
  const typing = saturate(
    makeRateLimits(() => true),
    GROUP,
    "typing",
    300_000,
  )
  expect(mostWithin(typing, 5000)).toBeLessThanOrEqual(20)
  expect(mostWithin(typing, 30_000)).toBeLessThanOrEqual(40)
  const limits = makeRateLimits(() => true)
  for (let chat = 1; chat <= 30; chat++) limits.spend(START, chat, "send")
  expect(limits.delay(START, 31, "send", "card")).toBe(1000)
})

it("counts edits apart, and lets no 429 for typing hold back a card", () => {
  const limits = makeRateLimits(() => true)
  saturate(limits, GROUP, "edit", 1)
  limits.pause(START + 9000, GROUP, "typing")
  expect(limits.delay(START, GROUP, "send", "answer")).toBe(0)
  limits.pause(START + 35_000, GROUP, "edit")
  expect(limits.delay(START, GROUP, "send", "card")).toBe(35_000)
})

it("leaves room for answers and cards, however much progress and albums want", () => {
  const limits = makeRateLimits(() => true)
  const START = 1_000_000
  for (let now = START; now < START + 300_000; now += 100)
    for (const kind of ["send", "edit"]) {
      if (limits.delay(now, -1, kind, "progress") === 0) limits.spend(now, -1, kind)
      expect(limits.delay(now, -1, kind, "answer")).toBe(0)
    }
  for (let sent = 0; sent < 8; sent++) limits.spend(START, -2, "send")
  expect(limits.delay(START, -2, "send", "answer", 4)).toBe(0)
  expect(limits.delay(START, -2, "send", "answer", 10)).toBeGreaterThan(0)
})

it("keeps progress to what sends and edits together leave, and slows it for ten minutes after a 429", () => {
  const limits = makeRateLimits(() => true)
  const edits = (from, ms) => {
    const times = []
    for (let now = from; (now += limits.delay(now, GROUP, "edit", "progress")) < from + ms; times.push(now))
      limits.spend(now, GROUP, "edit")
    return Math.max(0, mostWithin(times, 60_000))
  }
  for (let sent = 0; sent < 8; sent++) limits.spend(START, GROUP, "send")
  expect(edits(START, 60_000)).toBe(0)
  expect(edits(START + 60_000, 240_000)).toBe(8)
  limits.pause(START + 301_000, GROUP, "send")
  expect(edits(START + 301_000, 590_000)).toBe(2)
  expect(edits(START + 910_000, 240_000)).toBe(8)
})

it("counts a chat's edits against its sends once Telegram has answered 429", () => {
  const limits = makeRateLimits(() => true)
  for (let edited = 0; edited < 17; edited++) limits.spend(START, GROUP, "edit")
  limits.pause(START + 1000, GROUP, "send")
  expect(limits.delay(START + 1000, GROUP, "send", "card")).toBe(0)
  expect(limits.delay(START + 1000, GROUP, "send", "answer")).toBeGreaterThan(0)
})
