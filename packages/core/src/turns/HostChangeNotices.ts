// Tells a topic, once a day, what a change in its host has stopped, and keeps the list for `c3 doctor`.
import { Clock, Context, Duration, Effect, FiberSet, Layer } from "effect"
import { Outbox } from "../outbound/Outbox.ts"
import { say } from "../ports/Content.ts"
import { describeChange, type Unreadable } from "../ports/HostChanges.ts"
import type { RouteId } from "../ports/Route.ts"
import { ListHostChanges } from "../runtime/HostChangeList.ts"
import { operation } from "../runtime/Operation.ts"
import { Sessions } from "../sessions/Sessions.ts"

const KEPT_MS = Duration.toMillis("1 day")

interface Noted {
  readonly change: Unreadable
  readonly at: number
  readonly told: Set<RouteId>
}

const make = Effect.gen(function* () {
  const [sessions, outbox] = yield* Effect.all([Sessions, Outbox])
  /** In memory only, since an update of c3 restarts the broker and may mend them all. */
  const noted = new Map<string, Noted>()
  const fork = yield* FiberSet.makeRuntime<never>()

  const affected = ({ host, conversation }: Unreadable): ReadonlyArray<RouteId> =>
    sessions
      .all()
      .filter((it) => it.info.host === host)
      // Core does not know a managed session's conversation, and all of them run the same program.
      .filter((it) => it.info.managed || (conversation ? it.conversation === conversation : it.running))
      .flatMap(({ route, info }) => route ?? info.reportsTo ?? [])

  const note = Effect.fnUntraced(function* (change: Unreadable, routes: ReadonlyArray<RouteId>) {
    const [key, now] = [`${change.host} ${change.part}`, yield* Clock.currentTimeMillis]
    const known = noted.get(key)
    const entry = known && now - known.at < KEPT_MS ? known : { change, at: now, told: new Set<RouteId>() }
    noted.set(key, entry)
    const untold = new Set(routes.filter((route) => !entry.told.has(route)))
    for (const route of untold) entry.told.add(route)
    if (entry !== known) yield* Effect.logWarning(describeChange(change))
    for (const route of untold)
      yield* outbox.post(route, say(`⚠️ ${describeChange(change)}`), { priority: "notice" })
  })

  return {
    report: (change: Unreadable): void => void fork(note(change, affected(change))),
    list: Effect.map(Clock.currentTimeMillis, (now) =>
      [...noted.values()].filter(({ at }) => now - at < KEPT_MS).map(({ change }) => change),
    ),
  }
})

export class HostChangeNotices extends Context.Tag("c3/core/HostChangeNotices")<
  HostChangeNotices,
  Effect.Effect.Success<typeof make>
>() {
  static readonly layer = Layer.scoped(HostChangeNotices, make)
}

export const listHostChanges = operation({
  ...ListHostChanges,
  run: () => Effect.flatMap(HostChangeNotices, ({ list }) => list),
})
