// Shows times in the browser's own zone.

const format = (options: Intl.DateTimeFormatOptions): ((at: number) => string) => {
  const formatter = new Intl.DateTimeFormat(undefined, options)
  return (at) => formatter.format(at)
}

export const clockOf = format({ timeStyle: "short" })
export const dayOf = format({ weekday: "long", day: "numeric", month: "long" })
const dayAndClockOf = format({
  weekday: "short",
  day: "numeric",
  month: "short",
  hour: "numeric",
  minute: "2-digit",
})

export const isSameDay = (one: number, other: number): boolean =>
  new Date(one).toDateString() === new Date(other).toDateString()

export const momentOf = (at: number): string => (isSameDay(at, Date.now()) ? clockOf(at) : dayAndClockOf(at))

/** Two names for one zone, or two zones whose clocks agree now, do not differ. */
export const differsFromHere = (timeZone: string): boolean => {
  const now = new Date()
  try {
    return now.toLocaleString("en", { timeZone }) !== now.toLocaleString("en")
  } catch {
    return true
  }
}
