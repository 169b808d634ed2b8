// Wires Claude Desktop to c3.
import { appSettingsFolder } from "@c3/util/system/Platform"
import { dirname, join, resolve } from "node:path"
import { fileInstaller, mcpServer } from "../shared/FileInstaller.ts"

export const desktopConfig = (env: NodeJS.ProcessEnv): string => {
  if (env.C3_DESKTOP_CONFIG) return resolve(env.C3_DESKTOP_CONFIG)
  return join(appSettingsFolder(env), "Claude", "claude_desktop_config.json")
}

export const desktopInstaller = fileInstaller({
  host: "desktop",
  label: "Claude Desktop",
  folder: (env) => dirname(desktopConfig(env)),
  parts: (paths, env) => [mcpServer(desktopConfig(env), paths)],
  afterInstall: ['Quit Claude Desktop completely and start it again. Then tell it to "open the c3 inbox".'],
})
