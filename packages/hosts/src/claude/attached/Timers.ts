// Claude Code's own timers that a chat turn set. The turns that they start belong to the chat.
import { Schema } from "effect"
import type { Prompt, ToolOutcome } from "./Transcript.ts"

export const Timer = Schema.Union(
  Schema.Struct({ id: Schema.String, recurring: Schema.Boolean }),
  // A wake-up has no id. A session has one at most.
  Schema.Struct({ id: Schema.optional(Schema.Undefined), at: Schema.Number }),
)
export type Timer = typeof Timer.Type

/** The host rounds the time of a wake-up, and may fire it early. */
const EARLY_MS = 90_000

export const afterTool = (
  timers: ReadonlyArray<Timer>,
  tool: string,
  { id, recurring = false, scheduledFor }: ToolOutcome,
  fromChat: boolean,
): ReadonlyArray<Timer> => {
  const others = timers.filter((it) => it.id !== id)
  if (tool === "ScheduleWakeup" && scheduledFor !== undefined)
    return fromChat && scheduledFor > 0 ? [...others, { at: scheduledFor }] : others
  if (id === undefined) return timers
  if (tool === "CronCreate" && fromChat) return [...others, { id, recurring }]
  return tool === "CronDelete" ? others : timers
}

/** The timer that made this prompt, if it is one of these. */
export const firedBy = (timers: ReadonlyArray<Timer>, { by, timer, at }: Prompt): Timer | undefined =>
  by === "timer"
    ? (timers.find(({ id }) => id !== undefined && id === timer) ??
      timers.find((it) => "at" in it && at > it.at - EARLY_MS))
    : undefined

export const afterFiring = (timers: ReadonlyArray<Timer>, fired: Timer | undefined): ReadonlyArray<Timer> =>
  timers.filter((it) => it !== fired || ("recurring" in it && it.recurring))
