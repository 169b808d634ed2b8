// Finds the service that starts the broker at login, if there is one.
import { startLog } from "@c3/adapter/folders"
import { environmentToRecord } from "@c3/adapter/spawnDaemon"
import { nodeOf, Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import type { Service } from "@c3/util/system/Ports"
import { System } from "@c3/util/system/System"
import { Effect } from "effect"
import { existsSync } from "node:fs"
import { homedir, userInfo } from "node:os"
import { join } from "node:path"

/** The service as it would be installed from this shell. */
export const thisService: Effect.Effect<Service, never, Paths> = Effect.gen(function* () {
  const paths = yield* Paths
  return yield* (yield* System).service({
    node: nodeOf(paths),
    launcher: paths.launcher,
    env: {
      ...(environmentToRecord(process.env) as Record<string, string>),
      ...pinnedEnvironment(paths),
      C3_SERVICE: "1",
    },
    home: homedir(),
    configHome: process.env.XDG_CONFIG_HOME || join(homedir(), ".config"),
    state: paths.state,
    startLog: startLog(paths),
    user: {
      name: process.env.USER ?? process.env.USERNAME ?? userInfo().username,
      uid: process.getuid?.() ?? 0,
    },
    hasUsualFolders: !process.env.C3_HOME,
  })
})

/** Holds the launcher and Node that the service runs. It is per state folder, so another C3_HOME has no service. */
export const serviceRecord = (state: string): string => join(state, "installed", "service")

export const installedService: Effect.Effect<Service | undefined, never, Paths> = Effect.zipWith(
  Paths,
  thisService,
  ({ state }, service) => (existsSync(serviceRecord(state)) || service.isFromNix ? service : undefined),
)
