// Runs bodies that arrive together in one transaction, so that they share a sync.
import { afterPendingWork } from "@c3/util/EventLoop"
import { Deferred, Effect, FiberId } from "effect"
import { Store } from "./Store.ts"
import type { Transaction } from "./Transaction.ts"

type Body = Effect.Effect<void, never, Transaction>

export const makeGroupCommit = <Key>() =>
  Effect.map(Store, ({ transaction }) => {
    const waiting = new Map<Key, Deferred.Deferred<void>>()
    let open: { readonly bodies: Map<Key, Body>; readonly done: Deferred.Deferred<void> } | undefined

    const after = (key: Key, next: () => Effect.Effect<void>): Effect.Effect<void> =>
      Effect.suspend(() => {
        const earlier = waiting.get(key)
        return earlier ? Effect.zipRight(Effect.exit(earlier), after(key, next)) : next()
      })

    const lead = Effect.fnUntraced(function* ({ bodies, done }: NonNullable<typeof open>) {
      yield* afterPendingWork
      open = undefined
      const exit = yield* Effect.exit(transaction(Effect.all([...bodies.values()], { discard: true })))
      for (const key of bodies.keys()) waiting.delete(key)
      yield* Deferred.done(done, exit)
      yield* exit
    })

    const join = (key: Key, body: Body): Effect.Effect<void> => {
      const isFirst = open === undefined
      open ??= { bodies: new Map(), done: Deferred.unsafeMake(FiberId.none) }
      open.bodies.set(key, body)
      waiting.set(key, open.done)
      return isFirst ? lead(open) : open.done
    }

    return {
      /** Returns once the body is committed. It waits for an earlier one with this key, whose `afterCommit` it may need. */
      commit: (key: Key, body: Body) => Effect.uninterruptible(after(key, () => join(key, body))),
      /** Returns when this key has nothing waiting for its commit. */
      settled: (key: Key) => after(key, () => Effect.void),
    }
  })
