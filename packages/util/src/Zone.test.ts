import { expect, it } from "vitest"
import { clockTime, localDay, momentOf, showTime, zoneNamed } from "./Zone.ts"

it.each([
  ["GMT+3", "UTC+3"],
  ["utc+5:30", "UTC+5:30"],
  ["+03:00", "UTC+3"],
  ["+0545", "UTC+5:45"],
  ["UTC+530", "UTC+5:30"],
  [" GMT − 8 ", "UTC-8"],
  ["-0:30", "UTC-0:30"],
  ["GMT+0", "UTC"],
  ["etc/gmt+3", "Etc/GMT+3"],
  ["america/new york", "America/New_York"],
])("reads %s as %s", (typed, name) => {
  expect([zoneNamed(typed), zoneNamed(name)]).toEqual([name, name])
})

it.each(["UTC+15", "-13:00", "+3:60", "3", "GMT+", "Mars/Olympus"])("refuses %s", (typed) => {
  expect(zoneNamed(typed)).toBeUndefined()
})

it("tells the time at a fixed offset, and keeps the reversed sign of Etc/GMT", () => {
  const at = Date.UTC(2027, 0, 1, 20)
  expect(showTime(at, "UTC+3")).toBe("Fri 1 Jan 2027 23:00")
  expect(showTime(at, "Etc/GMT+3")).toBe("Fri 1 Jan 2027 17:00")
  expect(localDay(at, "UTC+5:30")).toBe("2027-01-02")
  expect(clockTime(at, "UTC+5:30")).toBe("Sat 01:30 UTC+5:30")
  expect(momentOf(Date.UTC(2027, 0, 2, 1, 30), "UTC+5:30")).toBe(at)
})
