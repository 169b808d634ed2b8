// Limits how much of something each member may use in an hour.
import { Clock, Duration, Effect } from "effect"

const HOUR_MS = Duration.toMillis("1 hour")

/** The function that it returns spends from a machine's allowance, or returns false once that is used up. */
export const makeAllowance = (
  perHour: number,
): ((machine: string, amount?: number) => Effect.Effect<boolean>) => {
  const hours = new Map<string, { readonly began: number; readonly used: number }>()
  return (machine, amount = 1) =>
    Effect.map(Clock.currentTimeMillis, (now) => {
      for (const [name, { began }] of hours) if (Math.abs(now - began) >= HOUR_MS) hours.delete(name)
      const { began = now, used = 0 } = hours.get(machine) ?? {}
      if (used < perHour) hours.set(machine, { began, used: used + amount })
      return used < perHour
    })
}
