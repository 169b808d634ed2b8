// The state of one route's delivery. Only `Delivery` changes it. The wait after a failed push is not here, since it
// belongs to the session: see `ReachState`.
import type { Deferred } from "effect"
import type { Batch, Session } from "../ports/Session.ts"
import type { SessionState } from "../ports/SessionState.ts"

/** One try at handing rows to a session, over the connection that it had then. */
export interface Attempt {
  readonly token: string
  readonly session: SessionState
  readonly port: Session | undefined
}

/** It lasts as long as its driver says, or until the session loses the route or the connection. */
export interface Push extends Attempt {
  readonly port: Session
  readonly abandoned: Deferred.Deferred<void>
}

export interface Fetch extends Attempt {
  readonly lapsesAt: number
}

/** What is in flight. Only a fetch may overtake, and only another fetch: anything else could change the order. */
export type Flight =
  | { readonly _tag: "Idle" }
  /** Intake has picked a batch, in a transaction that is still open. */
  | { readonly _tag: "Offering"; readonly push: Push }
  /** That transaction has committed, and the route's fiber pushes the batch next. */
  | { readonly _tag: "Offered"; readonly push: Push; readonly batch: Batch }
  | { readonly _tag: "Pushing"; readonly push: Push }
  /** The oldest first. */
  | { readonly _tag: "Reserved"; readonly fetches: ReadonlyArray<Fetch> }

export interface RouteState {
  flight: Flight
  /** New messages wait for more to come, which they can while earlier ones are in flight. */
  gathering?: { readonly began: number; readonly until: number; readonly amount: number } | undefined
  /** When the route's fiber wakes by itself to see whether the gathering is over. */
  checksAt?: number | undefined
  /** No new push begins. */
  isPaused?: boolean
}

export const IDLE: Flight = { _tag: "Idle" }

export const pushOf = (flight: Flight): Push | undefined => ("push" in flight ? flight.push : undefined)

export const fetchesOf = (flight: Flight): ReadonlyArray<Fetch> => ("fetches" in flight ? flight.fetches : [])

export const tokensOf = (flight: Flight): ReadonlyArray<string> =>
  "push" in flight ? [flight.push.token] : fetchesOf(flight).map(({ token }) => token)

/** The state once the attempts that match have ended. */
export const without = (flight: Flight, hasEnded: (attempt: Push | Fetch) => boolean): Flight => {
  if ("push" in flight) return hasEnded(flight.push) ? IDLE : flight
  const fetches = fetchesOf(flight).filter((fetch) => !hasEnded(fetch))
  return fetches.length > 0 ? { _tag: "Reserved", fetches } : IDLE
}
