// One lock for each key, such as a machine or a route.
import { Effect } from "effect"

export const makeLocks = <Key>(): (<A, E, R>(
  key: Key,
  effect: Effect.Effect<A, E, R>,
) => Effect.Effect<A, E, R>) => {
  const locks = new Map<Key, Effect.Semaphore>()
  return (key, effect) => {
    const lock = locks.get(key) ?? Effect.unsafeMakeSemaphore(1)
    locks.set(key, lock)
    return lock.withPermits(1)(effect)
  }
}
