// The operating system as a service. By default it is the one that c3 runs on, so no program has to provide it.
import { Context, Effect, Layer } from "effect"
import { linux } from "./Linux.ts"
import { macOS } from "./MacOS.ts"
import { SYSTEM, type SystemName } from "./Platform.ts"
import type { SystemCalls } from "./Ports.ts"
import { windows } from "./Windows.ts"

const SYSTEMS: Record<SystemName, SystemCalls> = { linux, macOS, windows }

/** For code that runs outside Effect. */
export const thisSystem: SystemCalls = SYSTEMS[SYSTEM]

export class System extends Context.Reference<System>()("c3/util/System", {
  defaultValue: () => thisSystem,
}) {
  static readonly layer = (name: SystemName): Layer.Layer<System> => Layer.succeed(System, SYSTEMS[name])
}

/** A process's parent, grandparent and so on. */
export const ancestorPids = Effect.fnUntraced(function* (
  pid: number,
): Effect.fn.Return<ReadonlyArray<number>> {
  const parents = new Map((yield* (yield* System).processes).map((it) => [it.pid, it.parent]))
  const ancestors = new Set<number>()
  for (let at = parents.get(pid); at && !ancestors.has(at); at = parents.get(at)) ancestors.add(at)
  return [...ancestors]
})

export const commandLineOf = (pid: number): Effect.Effect<string> =>
  Effect.flatMap(System, (system) => system.commandLineOf(pid))
