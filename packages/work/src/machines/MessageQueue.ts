// Holds agents' messages for another machine, and passes them on in order until it has each one.
import type { RouteId } from "@c3/core/ports/Route"
import { Hooks } from "@c3/core/runtime/Hooks"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Store } from "@c3/core/store/Store"
import { Members } from "@c3/machines/hub/Members"
import { Member } from "@c3/machines/member/Member"
import { Membership } from "@c3/machines/member/Membership"
import { preview } from "@c3/util/Text"
import { Clock, Deferred, Duration, Effect, Option } from "effect"
import { AgentMessages, drop } from "../messaging/AgentMessages.ts"
import { messageRepo, type Waiting } from "./MessageRepo.ts"
import { type Outcome, PassMessage, type RelayedMessage, RETRY_AFTER } from "./Wire.ts"

/** What a member calls the next machine. No machine has this name. */
export const THE_HUB = "the hub"
const GIVE_UP_AFTER = Duration.hours(24)
const SEND_DEADLINE = Duration.seconds(30)
const MAX_WAITING = 200
const HELD: Outcome = { isHeld: true }

export const makeMessageQueue = Effect.gen(function* () {
  const [store, hooks, messages] = yield* Effect.all([Store, Hooks, AgentMessages])
  const [members, member, membership] = yield* Effect.all([Members, Member, Membership])
  const repo = messageRepo(store)
  /** Senders that still wait to hear what became of their message, by its id. */
  const listeners = new Map<string, Deferred.Deferred<Outcome>>()

  const isKnown = (machine: string): boolean =>
    !!(machine === THE_HUB ? membership.joined() : members.get(machine))
  const isLinked = (machine: string): boolean =>
    !!(machine === THE_HUB ? membership.link() : members.linkTo(machine))

  const finish = Effect.fnUntraced(function* ({ key, machine, route, message }: Waiting, outcome: Outcome) {
    const dropped = outcome.dropped === undefined ? undefined : preview(outcome.dropped, 300)
    const to = preview(machine === THE_HUB ? message.to : `${message.to}@${machine}`)
    // Only the hub is believed when it says that it has told the topic.
    const isTold = machine === THE_HUB && outcome.isAnnounced
    const announce = dropped === undefined || isTold ? Effect.void : messages.announceDrop(route, to, dropped)
    yield* store.transaction(Effect.zipRight(repo.remove(key), announce))
    const listener = listeners.get(key)
    if (listener) yield* Deferred.succeed(listener, { ...outcome, dropped, isAnnounced: true })
    return "again" as const
  })

  const workers = yield* makeWorkers(
    "Agents' messages for",
    Effect.fnUntraced(function* (machine: string): Effect.fn.Return<Next> {
      const row = yield* repo.oldest(machine)
      if (!row) return "idle"
      const left = row.expiresAt - (yield* Clock.currentTimeMillis)
      if (!isKnown(machine))
        return yield* finish(row, { dropped: `${machine} is no longer linked to this machine` })
      if (left <= 0) return yield* finish(row, { dropped: `${machine} did not confirm it within 24 hours` })
      if (!isLinked(machine)) return Duration.millis(left)
      const call =
        machine === THE_HUB
          ? member.request(PassMessage, row.message)
          : members.call(machine, PassMessage, row.message)
      // The receiver ignores an id that it has seen, so an unknown outcome is safe to retry.
      const outcome = yield* Effect.option(Effect.timeout(call, SEND_DEADLINE))
      return Option.isSome(outcome) ? yield* finish(row, outcome.value) : RETRY_AFTER
    }),
  )
  yield* hooks.on("machineChanged", ({ name }) => workers.wake(name))
  yield* hooks.on("membershipChanged", () => workers.wake(THE_HUB))

  return {
    resume: workers.wakeAll(Effect.map(repo.counts, (rows) => rows.map(({ machine }) => machine))),
    /** It joins the caller's transaction. */
    add: Effect.fnUntraced(function* (machine: string, route: RouteId, message: RelayedMessage) {
      const { total = 0 } = (yield* repo.counts).find((it) => it.machine === machine) ?? {}
      if (total >= MAX_WAITING) return yield* drop(`${MAX_WAITING} messages already wait for ${machine}`)
      const expiresAt = (yield* Clock.currentTimeMillis) + Duration.toMillis(GIVE_UP_AFTER)
      yield* repo.add({ key: message.id, machine, route, message, expiresAt })
      yield* store.afterCommit(workers.wake(machine))
    }, store.transaction),
    /** `add` returns the machine that it queued the message for, if any. This then waits a little for its answer. */
    outcomeOf: <E>(id: string, patience: Duration.Duration, add: Effect.Effect<string | undefined, E>) =>
      Effect.gen(function* (): Effect.fn.Return<Outcome, E> {
        const listener = yield* Deferred.make<Outcome>()
        listeners.set(id, listener)
        const machine = yield* add
        if (machine === undefined) return {}
        if (!isLinked(machine)) return HELD
        return Option.getOrElse(yield* Effect.timeoutOption(listener, patience), () => HELD)
      }).pipe(Effect.ensuring(Effect.sync(() => listeners.delete(id)))),
  }
})
