// Decides when a route's agent retries after a failure, and tells the route.
import { InboxRepo } from "@c3/core/inbound/InboxRepo"
import { Outbox } from "@c3/core/outbound/Outbox"
import { bold, type Button, type Content, say } from "@c3/core/ports/Content"
import type { InboxId, Message } from "@c3/core/ports/Message"
import type { RouteId } from "@c3/core/ports/Route"
import type { RunnerError } from "@c3/core/ports/Runner"
import { commandButton } from "@c3/core/runtime/Commands"
import { Config } from "@c3/core/runtime/Config"
import { shorten } from "@c3/util/Text"
import { clockTime } from "@c3/util/Zone"
import { Clock, Duration, Effect } from "effect"
import { Bindings } from "../Bindings.ts"

/** A session that dies younger than this has crashed fast. */
const FAST_CRASH = Duration.seconds(60)
const CRASHES_BEFORE_FRESH = 3
const MAX_CRASHES = 6
/** For a usage limit that names no reset time. */
const LIMIT_RETRY = Duration.minutes(15)

/** What keeps a route's agent from starting now. */
export interface Backoff {
  readonly crashes: number
  readonly notBefore: number
  /** It stopped with inbox rows up to this one waiting, and starts again only for a later one or when told to. */
  readonly stuckAt: InboxId | undefined
  /** Why it cannot run, for `/status`. */
  readonly reason?: string
}

export const NO_BACKOFF: Backoff = { crashes: 0, notBefore: 0, stuckAt: undefined }

export const fromC3 = (text: string, sentAt: number): Message => ({
  id: 0,
  sender: { id: 0, name: "c3", role: "agent" },
  text,
  sentAt,
})

/** Its buttons are removed once the agent receives a message again. */
export const retrySubject = (route: RouteId): string => `setback:${route}`

export const retryButton = (route: RouteId): Button =>
  commandButton("🔄 Try again", "/agents retry", { subject: retrySubject(route), version: "1" })

const resetOf = ({ resetsAt }: RunnerError, now: number): number | undefined =>
  resetsAt !== undefined && resetsAt > now ? resetsAt : undefined

export const limitNotice = (
  route: RouteId,
  agent: string,
  error: RunnerError,
  now: number,
  zone: string,
): Content => {
  const reset = resetOf(error, now)
  return {
    ...say(
      "⏸ ",
      bold(agent),
      ` has reached a usage limit: ${shorten(error.message, 500)}\nMessages stay queued, and `,
      reset === undefined ? "c3 tries again every 15 minutes." : `work resumes at ${clockTime(reset, zone)}.`,
    ),
    buttons: [[retryButton(route)]],
  }
}

export interface Failure {
  readonly agent: string
  readonly error: RunnerError
  readonly startedAt: number
  /** It ended a turn, whose last message has told the chat. */
  readonly inTurn: boolean
}

export const makeRecovery = Effect.gen(function* () {
  const config = yield* Config
  const outbox = yield* Outbox
  const inbox = yield* InboxRepo
  const bindings = yield* Bindings

  return Effect.fnUntraced(function* (
    route: RouteId,
    backoff: Backoff,
    failure: Failure,
  ): Effect.fn.Return<Backoff> {
    const { agent, error, startedAt, inTurn } = failure
    const now = yield* Clock.currentTimeMillis
    const tell = (content: Content): Effect.Effect<unknown> =>
      outbox.post(route, content, { priority: "answer", alert: true })
    const reason = shorten(error.message, 1500)

    const giveUp = Effect.gen(function* () {
      const newest = (yield* inbox.list(route, "queued")).at(-1)?.id
      const kept = newest === undefined ? "" : "\nYour message stays queued."
      if (!inTurn || newest !== undefined)
        yield* tell({
          ...say("⚠️ ", bold(agent), ` cannot run. ${reason}${kept}`),
          buttons: [[retryButton(route)]],
        })
      return { ...NO_BACKOFF, stuckAt: newest, reason }
    })
    const startFresh = Effect.fnUntraced(function* (old: string, why: string) {
      yield* bindings.save(route, agent, undefined)
      yield* tell(
        say("🆕 ", bold(agent), ` ${why}, so it starts a fresh one. The old one was ${old}.\n${reason}`),
      )
    })
    const old = bindings.savedAt(route)?.conversation

    if (error.reason === "usage-limit") {
      const announced = bindings.read(route).limitedUntil !== undefined
      const reset = resetOf(error, now)
      yield* bindings.change(route, () => ({ limitedUntil: reset ?? now + Duration.toMillis(LIMIT_RETRY) }))
      if (inTurn)
        yield* inbox.add(route, [fromC3("A usage limit cut your last turn short. Carry on with it.", now)])
      else if (!announced || reset !== undefined)
        yield* tell(limitNotice(route, agent, error, now, config.zone()))
      return backoff
    }
    if (error.reason === "missing" || error.reason === "logged-out") return yield* giveUp
    if (error.reason === "no-conversation" && old)
      return yield* Effect.as(startFresh(old, "cannot find its conversation"), backoff)
    const crashes = now - startedAt < Duration.toMillis(FAST_CRASH) || !inTurn ? backoff.crashes + 1 : 1
    yield* Effect.logWarning(`The agent ${agent} crashed: ${reason}`)
    if (crashes >= MAX_CRASHES || (crashes === CRASHES_BEFORE_FRESH && !old)) return yield* giveUp
    if (crashes === CRASHES_BEFORE_FRESH && old)
      yield* startFresh(old, "crashed three times on its conversation")
    return { ...backoff, crashes, notBefore: now + 1000 * 2 ** (crashes - 1) }
  })
})
