// Time zones: IANA names, and fixed offsets such as UTC+5:30, which Node 20 does not know.
// Effect's DateTime converts with the same results, but takes twice as long.
import { Either, String as Strings } from "effect"

export const MINUTE = 60_000
export const DAY = 24 * 60 * MINUTE

const OFFSET = /^(?:(?:utc|gmt) ?)?([+\-−–]) ?(\d\d?)(?::?([0-5]\d))?$/i

/** Minutes east of UTC, for `GMT+3`, `UTC+5:30` or `+0300`. `Etc/GMT+3` is an IANA name, and lies west. */
const fixedOffset = (zone: string): number | undefined => {
  const [, sign, hours, minutes = 0] = OFFSET.exec(zone) ?? []
  const offset = (sign === "+" ? 1 : -1) * (Number(hours) * 60 + Number(minutes))
  return offset >= -12 * 60 && offset <= 14 * 60 ? offset : undefined
}

const offsetName = (offset: number): string => {
  if (offset === 0) return "UTC"
  const [hours, minutes] = [Math.floor(Math.abs(offset) / 60), Math.abs(offset) % 60]
  return `UTC${offset < 0 ? "-" : "+"}${hours}${minutes === 0 ? "" : `:${String(minutes).padStart(2, "0")}`}`
}

/**
 * Fixes the letter case, but keeps a name such as Europe/Kyiv, for which Node would give an older one.
 * An offset becomes `UTC+3` or `UTC+5:30`. Only this module's functions take that form; `Intl` does not.
 */
export const zoneNamed = (name: string): string | undefined => {
  const offset = fixedOffset(name.trim())
  if (offset !== undefined) return offsetName(offset)
  // Node 22 would take offsets that no place has.
  if (/^\s*[+\-−]/.test(name)) return undefined
  const timeZone = name.trim().replace(/\s+/g, "_")
  const known = Either.getOrUndefined(
    Either.try(() => new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone),
  )
  if (known === undefined || known.toLowerCase() === timeZone.toLowerCase()) return known
  return timeZone.replace(/(?<=^|[/_])[a-z]+/g, Strings.capitalize)
}

/** A bad TZ variable leaves the machine without a name for its zone. */
const machineZone = (): string =>
  zoneNamed(new Intl.DateTimeFormat().resolvedOptions().timeZone || "UTC") ?? "UTC"

/** Intl takes long to name a zone, and a listing asks once for each line. */
let last: { readonly key: string; readonly zone: string } | undefined

export const zoneOf = ({ timezone }: { readonly timezone?: string | undefined }): string => {
  const key = JSON.stringify([timezone, process.env.TZ])
  if (last?.key !== key) last = { key, zone: (timezone && zoneNamed(timezone)) ?? machineZone() }
  return last.zone
}

const formats = new Map<string, Intl.DateTimeFormat>()

/** A Date whose UTC fields are the local time in that zone. */
export const wallClock = (at: number, zone: string): Date => {
  const offset = fixedOffset(zone)
  if (offset !== undefined) return new Date(at + offset * MINUTE)
  const format =
    formats.get(zone) ?? new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" })
  formats.set(zone, format)
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(at)) ?? []
  return new Date(at + (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE)
}

export const localDay = (at: number, zone: string): string => wallClock(at, zone).toISOString().slice(0, 10)

/** "Fri 1 Jan 2027 09:00". */
export const showTime = (at: number, zone: string): string =>
  wallClock(at, zone)
    .toUTCString()
    .replace(/, 0?/, " ")
    .replace(/:\d\d GMT$/, "")

/** For lists, as in `2027-01-04 08:00:00`. */
export const showTimestamp = (at: number, zone: string): string =>
  wallClock(at, zone).toISOString().slice(0, 19).replace("T", " ")

/** The inverse of `wallClock`. A time that occurs twice means the first; a skipped one moves forward by the gap. */
export const momentOf = (wall: number, zone: string): number => {
  const [before, after] = [wall - DAY, wall + DAY].map(
    (near) => wall - (wallClock(near, zone).getTime() - near),
  ) as [number, number]
  return [before, after].find((at) => wallClock(at, zone).getTime() === wall) ?? before
}

/** A time in the coming week. It names its zone, as the reader may be in another. */
export const clockTime = (at: number, zone: string): string => {
  const clock = { weekday: "short", hour: "2-digit", minute: "2-digit" } as const
  return fixedOffset(zone) === undefined
    ? new Date(at).toLocaleString("en-GB", { ...clock, timeZoneName: "short", timeZone: zone })
    : `${wallClock(at, zone).toLocaleString("en-GB", { ...clock, timeZone: "UTC" })} ${zone}`
}
