// Removes the members' progress messages from the chat, also after an outage or a crash of the hub.
import { Channels } from "@c3/core/outbound/Channels"
import { Routes } from "@c3/core/routes/Routes"
import { makeWorkers, type Next } from "@c3/core/runtime/Workers"
import { Store } from "@c3/core/store/Store"
import { Duration, Effect, Either } from "effect"
import { Members } from "./Members.ts"
import { progressRepo, type Shown } from "./ProgressRepo.ts"

const RETRY_AFTER = Duration.seconds(10)

export const makeMemberProgress = Effect.gen(function* () {
  const [{ sql }, channels, routes] = yield* Effect.all([Store, Channels, Routes])
  const repo = progressRepo(sql)
  const stale = (yield* Members).all().length > 0 ? [...(yield* repo.all)] : []

  const removers = yield* makeWorkers<"members">(
    "Removing the progress of",
    Effect.fnUntraced(function* (): Effect.fn.Return<Next> {
      const [next] = stale
      if (!next) return "idle"
      const route = routes.all().find(({ id }) => id === next.route)
      const removing = route && channels.of(route).progress?.remove(route, next.messageId)
      const removal = yield* Effect.either(removing ?? Effect.void)
      if (Either.isLeft(removal) && ["later", "unknown"].includes(removal.left.kind)) return RETRY_AFTER
      yield* repo.remove(next)
      stale.shift()
      return "again"
    }),
  )
  const remove = (given: ReadonlyArray<Shown>): Effect.Effect<void> =>
    Effect.suspend(() => (stale.push(...given), removers.wake("members")))

  return {
    add: repo.add,
    remove,
    /** How many wait to be removed. */
    backlog: (): number => stale.length,
    /** Removes those that the last run left. */
    recover: Effect.suspend(() => (stale.length > 0 ? removers.wake("members") : Effect.void)),
  }
})
export type MemberProgress = Effect.Effect.Success<typeof makeMemberProgress>
