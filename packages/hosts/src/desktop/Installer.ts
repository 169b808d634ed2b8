// Wires Claude Desktop to c3.
import { homeOf } from "@c3/util/Files"
import { dirname, join, resolve } from "node:path"
import { fileInstaller, mcpServer } from "../shared/FileInstaller.ts"

export const desktopConfig = (env: NodeJS.ProcessEnv): string => {
  if (env.C3_DESKTOP_CONFIG) return resolve(env.C3_DESKTOP_CONFIG)
  const apps =
    process.platform === "darwin"
      ? join(homeOf(env), "Library", "Application Support")
      : env.XDG_CONFIG_HOME || join(homeOf(env), ".config")
  return join(apps, "Claude", "claude_desktop_config.json")
}

export const desktopInstaller = fileInstaller({
  host: "desktop",
  label: "Claude Desktop",
  folder: (env) => dirname(desktopConfig(env)),
  parts: (paths, env) => [mcpServer(desktopConfig(env), paths)],
  afterInstall: ['Quit Claude Desktop completely and start it again. Then tell it to "open the c3 inbox".'],
})
