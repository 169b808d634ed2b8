// Wires OpenCode to c3, by adding c3's plugin to the settings of its terminal.
import { pinnedEnvironment } from "@c3/core/runtime/Paths"
import { homeOf } from "@c3/util/system/Platform"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { fileInstaller } from "../../shared/FileInstaller.ts"
import { adapterCommand } from "../../shared/Installer.ts"

const folderOf = (env: NodeJS.ProcessEnv): string =>
  join(env.XDG_CONFIG_HOME || join(homeOf(env), ".config"), "opencode")

export const openCodeInstaller = {
  ...fileInstaller({
    host: "opencode",
    label: "OpenCode",
    program: "opencode",
    folder: folderOf,
    parts: (paths, env) => [
      {
        // OpenCode joins this list with the one in a tui.jsonc.
        path: join(folderOf(env), "tui.json"),
        keys: ["plugin"],
        as: "item",
        value: [
          // The launcher's path outlasts an upgrade, where that of `dist` may not.
          pathToFileURL(join(paths.launcher, "../../dist/opencode-terminal.mjs")).href,
          { ...adapterCommand(paths, ["--host", "opencode"]), env: pinnedEnvironment(paths) },
        ],
      },
    ],
    afterInstall: ["Start OpenCode again. Then send /attach in a topic, or tell its agent: attach to c3"],
  }),
  tested: "1.19.5",
}
