// The folders in which the person has worked lately, from open terminals, the hosts' own records and c3's.
import { Routes } from "@c3/core/routes/Routes"
import { LAST_ATTACHED_AT, LAST_CWD } from "@c3/core/routes/RouteSettings"
import { Paths } from "@c3/core/runtime/Paths"
import { Sessions } from "@c3/core/sessions/Sessions"
import { isInside } from "@c3/util/Containment"
import { isDirectory, realPath } from "@c3/util/Folders"
import { Duration, Effect } from "effect"
import { Agents } from "./Agents.ts"
import { Runners } from "./Runners.ts"

const HOST_WAIT = Duration.seconds(5)
/** Each is looked up on disk. */
const MAX_CHECKED = 200

interface RecentFolder {
  readonly path: string
  /** The installed runner whose host was last used there, if that is known. */
  readonly runner: string | undefined
}

/** The latest first. Only those that still exist, and none of c3's own, such as a task's worktree. */
export const recentFolders = Effect.fnUntraced(function* (most: number) {
  const [routes, sessions, agents, runners] = yield* Effect.all([Routes, Sessions, Agents, Runners])
  const state = realPath((yield* Paths).state)
  const installed = yield* runners.installed
  const ofHosts = yield* Effect.forEach(
    installed,
    (runner) =>
      Effect.scoped(
        Effect.flatMap(
          runners.program(runner, "/"),
          (it) => runner.recentFolders?.(it) ?? Effect.succeed([]),
        ),
      ).pipe(
        Effect.timeout(HOST_WAIT),
        Effect.match({
          onSuccess: (used) => used.map((it) => ({ ...it, runner: runner.name })),
          onFailure: () => [],
        }),
      ),
    { concurrency: "unbounded" },
  )
  const attached = routes.all().flatMap(({ id }) => {
    const path = routes.setting(id, LAST_CWD)
    return path ? { path, runner: undefined, usedAt: routes.setting(id, LAST_ATTACHED_AT) ?? 0 } : []
  })
  const terminals = sessions.all().filter(({ info }) => !info.managed)
  const candidates: ReadonlyArray<RecentFolder> = [
    ...terminals.map(({ info }) => ({
      path: info.cwd,
      runner: installed.find((it) => it.name === info.host)?.name,
    })),
    ...[...ofHosts.flat(), ...attached].toSorted((left, right) => right.usedAt - left.usedAt),
    ...agents.all().map(({ cwd }) => ({ path: cwd, runner: undefined })),
  ]
  const runnerOf = new Map<string, string | undefined>()
  for (const { path, runner } of candidates.slice(0, MAX_CHECKED)) {
    const real = isDirectory(path) ? realPath(path) : state
    if (!isInside(state, real)) runnerOf.set(real, runnerOf.get(real) ?? runner)
  }
  return [...runnerOf].slice(0, most).map(([path, runner]): RecentFolder => ({ path, runner }))
})
