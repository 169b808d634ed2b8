// How core can reach a session, as a state machine. Only `Sessions` applies these transitions.
import { Data, Duration } from "effect"
import type { Reach, Session } from "../ports/Session.ts"
import { type Pushing, ReachState } from "../ports/SessionState.ts"

export type ReachEvent = Data.TaggedEnum<{
  Connected: { readonly port: Session }
  Disconnected: { readonly untilExit: boolean }
  /** The driver says how the session takes messages. */
  Reported: { readonly reach: Reach }
  PushFailed: { readonly reason: string }
  /** The wait after a failed push is over. */
  RetryDue: {}
  /** A push got its receipt, perhaps late. */
  PushConfirmed: {}
}>
export const ReachEvent = Data.taggedEnum<ReachEvent>()

export const FIRST_RETRY = Duration.seconds(60)
/** A host that gives no receipt may still have read the push, so the waits grow. */
const SLOWEST_RETRY = Duration.minutes(30)

const retryDelay = (failures: number): number =>
  Math.min(Duration.toMillis(FIRST_RETRY) * 2 ** (failures - 1), Duration.toMillis(SLOWEST_RETRY))

const ready = ({ port, transport }: Pushing, failures: number): ReachState =>
  ReachState.Ready({ port, transport, failures })

const reported = (port: Session, reach: Reach, now: number): ReachState => {
  if (reach.mode === "starting") return ReachState.Starting({ port, since: now })
  if (reach.mode === "pull") return ReachState.PullOnly({ port, reason: reach.reason })
  const pushing = { port, transport: reach.transport, failures: 0 }
  return reach.busy ? ReachState.Busy(pushing) : ReachState.Ready(pushing)
}

/** An event that does not apply to the state leaves it as it is. */
export const nextReach = (state: ReachState, event: ReachEvent, now: number): ReachState => {
  switch (event._tag) {
    case "Connected":
      return ReachState.Starting({ port: event.port, since: now })
    case "Disconnected":
      return ReachState.Away({ since: now, untilExit: event.untilExit })
    case "Reported":
      return state._tag === "Away" ? state : reported(state.port, event.reach, now)
    case "PushFailed": {
      if (state._tag !== "Ready" && state._tag !== "Busy") return state
      const { port, transport } = state
      const failures = state.failures + 1
      const retryAt = now + retryDelay(failures)
      return ReachState.BackingOff({
        port,
        transport,
        failures,
        reason: event.reason,
        failedAt: now,
        retryAt,
      })
    }
    case "RetryDue":
      return state._tag === "BackingOff" ? ready(state, state.failures) : state
    case "PushConfirmed":
      return state._tag === "BackingOff" || (state._tag === "Ready" && state.failures > 0)
        ? ready(state, 0)
        : state
  }
}
