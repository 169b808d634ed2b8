// Wires OpenCode to c3, by adding c3's plugin to the settings of its terminal.
import { homeOf } from "@c3/util/system/Platform"
import { join } from "node:path"
import { fileInstaller } from "../../shared/FileInstaller.ts"
import { adapterLaunch, builtFileUrl } from "../../shared/Installer.ts"

const folderOf = (env: NodeJS.ProcessEnv): string =>
  join(env.XDG_CONFIG_HOME || join(homeOf(env), ".config"), "opencode")

export const openCodeInstaller = fileInstaller({
  host: "opencode",
  label: "OpenCode",
  program: "opencode",
  tested: "1.19.5",
  folder: folderOf,
  parts: (paths, env) => [
    {
      // OpenCode joins this list with the one in a tui.jsonc.
      path: join(folderOf(env), "tui.json"),
      keys: ["plugin"],
      as: "item",
      value: [builtFileUrl(paths, "opencode-terminal.mjs"), adapterLaunch(paths, ["--host", "opencode"])],
    },
  ],
  afterInstall: ["Start OpenCode again. Then send /attach in a topic, or tell its agent: attach to c3"],
})
