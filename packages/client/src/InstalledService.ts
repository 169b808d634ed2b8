// Finds the service that starts the broker at login, if there is one.
import { startLog } from "@c3/adapter/folders"
import { environmentToRecord } from "@c3/adapter/spawnDaemon"
import { nodeOf, Paths, pinnedEnvironment } from "@c3/core/runtime/Paths"
import { Effect } from "effect"
import { existsSync, realpathSync } from "node:fs"
import { homedir, userInfo } from "node:os"
import { join } from "node:path"
import { defineService, type ServiceDefinition } from "./ServiceDefinitions.ts"

/** The service as it would be installed from this shell. */
export const thisService: Effect.Effect<ServiceDefinition, never, Paths> = Effect.map(Paths, (paths) =>
  defineService(process.platform, {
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
  }),
)

/** Holds the launcher and Node that the service runs. It is per state folder, so another C3_HOME has no service. */
export const serviceRecord = (state: string): string => join(state, "installed", "service")

/** Home Manager links the unit into the Nix store. Its broker uses the default folders. */
export const isFromNix = ({ files: [unit] }: ServiceDefinition): boolean =>
  !process.env.C3_HOME &&
  unit !== undefined &&
  existsSync(unit.path) &&
  realpathSync(unit.path).startsWith("/nix/store/")

export const installedService: Effect.Effect<ServiceDefinition | undefined, never, Paths> = Effect.zipWith(
  Paths,
  thisService,
  ({ state }, service) => (existsSync(serviceRecord(state)) || isFromNix(service) ? service : undefined),
)
