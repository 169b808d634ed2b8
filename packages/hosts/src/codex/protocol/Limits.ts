// Reads the usage limits of a Codex account.
import type { PlanLimit } from "@c3/core/ports/Facts"
import type { Limits } from "./Protocol.ts"

const MINUTES_A_DAY = 24 * 60
const NAMED_DAYS: Readonly<Record<number, string>> = { 1: "daily", 7: "weekly", 30: "monthly" }

const windowName = (minutes: number): string => {
  const days = Math.round(minutes / MINUTES_A_DAY)
  return minutes < MINUTES_A_DAY ? `${Math.ceil(minutes / 60)}-hour` : (NAMED_DAYS[days] ?? `${days}-day`)
}

/** Undefined for the separate limits that some models have, and where the service names none. */
export const planLimits = (limits: Limits | undefined): ReadonlyArray<PlanLimit> | undefined => {
  if (!limits || (limits.limitId ?? "codex") !== "codex") return undefined
  const known = [limits.primary, limits.secondary].flatMap((it) =>
    it?.windowDurationMins
      ? {
          window: windowName(it.windowDurationMins),
          percent: it.usedPercent,
          ...(it.resetsAt && { resetsAt: it.resetsAt * 1000 }),
        }
      : [],
  )
  return known.length > 0 ? known : undefined
}

/** When the last of the used-up limits resets, in epoch milliseconds. */
export const resetOf = (...all: ReadonlyArray<Limits | undefined>): number | undefined => {
  const times = all
    .flatMap((it) => [it?.primary, it?.secondary])
    .flatMap((it) => (it?.resetsAt && it.usedPercent >= 100 ? it.resetsAt * 1000 : []))
  return times.length > 0 ? Math.max(...times) : undefined
}
